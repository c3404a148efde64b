#include "analyze/run/summary/steadiness.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/stats/trend.h"

enum {
    BLOCKS = SD_MOST_TREND_VALUES, /* a run is seen as at most this many blocks of steps */
    SAMPLES = 31,                  /* a block's level is the median of at most this many */
    NEIGHBOURS = 10,
    PERIODS = 10,
    STEPS_FOR_PERIODS = 200,
    STEPS_FOR_TRENDS = 10,
    WORST_STALLS = 5,
};

/* A finding must exceed a minimum size, and a number of standard deviations of the noise. */
static const double WARM_UP_EXCESS = 0.10;
static const double STALL_EXCESS = 0.5;
static const double OUTLIER_SIGMAS = 6;
static const double STALL_SHARE_TO_WARN = 0.02;
static const double TREND_SIZE = 0.03;
static const double TREND_SIGMAS = 4;

struct step_blocks {
    const struct sd_selection *scored;
    struct sd_step_stats *stats;
    size_t start; /* the first position after any warm-up */
    size_t blocks;
    double levels[BLOCKS];
    double noise; /* of one step, as a share of its level */
};

/* Returns a value that rises as a step gets slower: its time, or the reciprocal of its rate. */
static double cost_of(const struct step_blocks *run, double value)
{
    return run->stats->direction == SD_HIGHER_IS_BETTER ? 1 / value : value;
}

static double cost_at(const struct step_blocks *run, size_t position)
{
    return cost_of(run, sd_selected(run->scored, position).value);
}

static double level_between(const struct step_blocks *run, size_t from, size_t to)
{
    double costs[SAMPLES];
    size_t count = SD_MIN(to - from, SAMPLES);
    /* The jitter keeps a job's own period, such as every tenth step, from biasing the sample. */
    for (size_t i = 0; i < count; i++)
        costs[i] = cost_at(run, from + i * (to - from) / count + i * 7919 % ((to - from) / count));
    return sd_median_of_few(costs, count);
}

/* Estimates the noise from differences between neighbours, which a trend does not inflate. */
static double step_noise(const struct step_blocks *run)
{
    double changes[BLOCKS];
    size_t pairs = run->scored->count - 1;
    size_t count = SD_MIN(pairs, BLOCKS);
    for (size_t i = 0; i < count; i++) {
        size_t at = i * pairs / count;
        changes[i] = fabs(log(cost_at(run, at + 1) / cost_at(run, at)));
    }
    return sd_median_of_few(changes, count) * SD_SIGMAS_PER_MAD / M_SQRT2;
}

static double rounding_share(const struct step_blocks *run)
{
    return run->stats->resolution / run->stats->median;
}

static double outlier_factor(const struct step_blocks *run, double least_excess)
{
    double noise = fmin(OUTLIER_SIGMAS * run->noise, 1);
    return 1 + fmax(fmax(least_excess, noise), 2 * rounding_share(run));
}

static int64_t step_at(const struct step_blocks *run, size_t position)
{
    return sd_selected(run->scored, position).step;
}

static void find_warm_up(struct step_blocks *run, sd_warnings *warnings)
{
    size_t count = run->scored->count;
    size_t horizon = SD_MIN(count, 2 * (size_t)SAMPLES);
    double steady = level_between(run, horizon / 2, horizon);
    double limit = steady * outlier_factor(run, WARM_UP_EXCESS);
    size_t slow = 0;
    while (slow < horizon / 2 && cost_at(run, slow) > limit)
        slow++;
    /* A long, level period at the start is a shift, not a warm-up. */
    bool is_level = slow >= 5 && cost_at(run, 0) < cost_at(run, slow - 1) * limit / steady;
    if (slow == 0 || is_level)
        return;
    run->start = slow;
    sd_warn(warnings, SD_WARN_WARM_UP,
            "warm-up reaches into the scored steps: step %" PRId64 " took %.3g times as long as "
            "later ones; try --steps %" PRId64 "-%" PRId64,
            run->stats->first, cost_at(run, 0) / steady, step_at(run, slow), run->stats->last);
}

static size_t block_start(const struct step_blocks *run, size_t block)
{
    return run->start + block * (run->scored->count - run->start) / SD_MAX(run->blocks, 1);
}

/*
 * Returns the slower of the levels before and after a block, so that the edge of a shift is not
 * taken for a stall.
 */
static double level_around(const struct step_blocks *run, size_t block)
{
    size_t reach = SD_MIN(run->blocks, NEIGHBOURS + 1);
    size_t before = SD_MAX(block + 1, reach) - reach;
    size_t after = SD_MIN(block, run->blocks - reach);
    return fmax(sd_median_of_few(run->levels + before, reach),
                sd_median_of_few(run->levels + after, reach));
}

static void keep_if_worst(struct step_blocks *run, struct sd_point stall)
{
    struct sd_stalls *stalls = &run->stats->stalls;
    size_t at = stalls->worst.len;
    sd_push(&stalls->worst, stall);
    for (; at && cost_of(run, stalls->worst.at[at - 1].value) < cost_of(run, stall.value); at--)
        stalls->worst.at[at] = stalls->worst.at[at - 1];
    stalls->worst.at[at] = stall;
    stalls->worst.len = SD_MIN(stalls->worst.len, WORST_STALLS);
}

struct block_findings {
    double worst;
    int64_t stalls;
};

static void find_stalls(struct step_blocks *run, struct block_findings *findings)
{
    struct sd_stalls *stalls = &run->stats->stalls;
    double factor = outlier_factor(run, STALL_EXCESS);
    double total = 0;
    double lost = 0;
    struct sd_chunk chunk = {run->scored, run->start};
    size_t i = 0;
    for (size_t block = 0; block < run->blocks; block++) {
        double level = level_around(run, block);
        for (size_t left = block_start(run, block + 1) - block_start(run, block); left--; i++) {
            if (i == chunk.len && sd_next_chunk(&chunk))
                i = 0;
            double cost = cost_of(run, chunk.at[i].value);
            total += cost;
            findings[block].worst = SD_MAX(findings[block].worst, cost);
            if (cost > level * factor) {
                lost += cost - level;
                findings[block].stalls++;
                keep_if_worst(run, chunk.at[i]);
            }
        }
        stalls->count += findings[block].stalls;
    }
    stalls->lost_share = lost / total;
}

static void warn_of_stalls(const struct step_blocks *run, sd_warnings *warnings)
{
    const struct sd_stalls *stalls = &run->stats->stalls;
    if (stalls->lost_share >= STALL_SHARE_TO_WARN)
        sd_warn(warnings, SD_WARN_STALLS,
                "%" PRId64 " of %" PRId64 " scored steps stalled, losing %.0f%% of the time; step "
                "%" PRId64 " took %.3g times the median",
                stalls->count, run->stats->count, 100 * stalls->lost_share, stalls->worst.at->step,
                cost_of(run, stalls->worst.at->value) / cost_of(run, run->stats->median));
}

static void fill_periods(struct step_blocks *run, const struct block_findings *findings)
{
    const struct sd_selection *scored = run->scored;
    for (size_t i = 0; i < PERIODS; i++) {
        size_t from = i * run->blocks / PERIODS;
        size_t to = (i + 1) * run->blocks / PERIODS;
        struct sd_period period = {step_at(run, block_start(run, from)),
                                   step_at(run, block_start(run, to) - 1)};
        struct sd_selection part =
            sd_selection_part(scored, block_start(run, from), block_start(run, to));
        period.median = sd_selection_median(&part);
        sd_selection_free(&part);
        for (size_t block = from; block < to; block++) {
            period.worst = fmax(period.worst, findings[block].worst);
            period.stalls += findings[block].stalls;
        }
        period.worst = cost_of(run, period.worst);
        sd_push(&run->stats->periods, period);
    }
}

static void find_trend(const struct step_blocks *run, sd_warnings *warnings)
{
    double logs[BLOCKS];
    for (size_t i = 0; i < run->blocks; i++)
        logs[i] = log(run->levels[i]);
    struct sd_trend trend = sd_fit_trend(logs, run->blocks);
    /* The best of many fits to a few noisy steps underestimates the noise. */
    double noise = fmax(trend.noise, run->blocks < BLOCKS ? run->noise : 0);
    double sigmas = TREND_SIGMAS * (1 + STEPS_FOR_TRENDS / (double)run->blocks / 2);
    double least = fmax(fmax(TREND_SIZE, sigmas * noise), 2.5 * rounding_share(run));
    if (fabs(trend.after - trend.before) < least)
        return;
    double change = 100 * (cost_of(run, exp(trend.after - trend.before)) - 1);
    if (trend.change_point)
        sd_warn(warnings, SD_WARN_SHIFT,
                "%s shifts by %+.1f%% near step %" PRId64
                " and stays there; use --steps to score only the steps before or after that",
                run->stats->metric, change, step_at(run, block_start(run, trend.change_point)));
    else
        sd_warn(
            warnings, SD_WARN_DRIFT,
            "%s drifts by %+.1f%% over the scored steps; compare it only with the same steps of "
            "another run",
            run->stats->metric, change);
}

void sd_check_steadiness(const struct sd_selection *scored, struct sd_step_stats *stats,
                         sd_warnings *warnings)
{
    if (scored->count < 3 || stats->direction == SD_DIRECTION_UNKNOWN || !(stats->min > 0))
        return;
    struct step_blocks run = {scored, stats};
    run.noise = step_noise(&run);
    find_warm_up(&run, warnings);
    run.blocks = SD_MIN(scored->count - run.start, BLOCKS);
    for (size_t i = 0; i < run.blocks; i++)
        run.levels[i] = level_between(&run, block_start(&run, i), block_start(&run, i + 1));
    struct block_findings findings[BLOCKS] = {0};
    find_stalls(&run, findings);
    warn_of_stalls(&run, warnings);
    if (scored->count >= STEPS_FOR_PERIODS)
        fill_periods(&run, findings);
    if (run.blocks >= STEPS_FOR_TRENDS)
        find_trend(&run, warnings);
}
