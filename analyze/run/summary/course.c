#include "analyze/run/summary/course.h"

#include <gsl/gsl_statistics_double.h>
#include <inttypes.h>
#include <math.h>

#include "formats/base/text.h"

enum {
    BLOCKS = 200, /* a run is seen as at most this many blocks of steps */
    SAMPLES = 31, /* a block's level is the median of at most this many */
    NEIGHBOURS = 10,
    PERIODS = 10,
    STEPS_FOR_PERIODS = 200,
    STEPS_FOR_TRENDS = 10,
    WORST_STALLS = 5,
};

/* A finding must pass a least size, and also stand out from the noise by so many sigmas. */
static const double WARM_UP_EXCESS = 0.10;
static const double STALL_EXCESS = 0.5;
static const double OUTLIER_SIGMAS = 6;
static const double STALL_SHARE_TO_WARN = 0.02;
static const double TREND_SIZE = 0.03;
static const double TREND_SIGMAS = 4;
static const double SIGMAS_PER_MAD = 1.4826;

struct course {
    const struct sd_selection *scored;
    struct sd_step_stats *stats;
    size_t start; /* the first position after any warm-up */
    size_t blocks;
    double levels[BLOCKS];
    double noise; /* of one step, as a share of its level */
};

/* What a step took: the reciprocal of a rate. */
static double cost_of(const struct course *course, double value)
{
    return course->stats->direction == SD_HIGHER_IS_BETTER ? 1 / value : value;
}

static double cost_at(const struct course *course, size_t position)
{
    return cost_of(course, sd_selected(course->scored, position).value);
}

static double median_of(const double *values, size_t count)
{
    double copy[BLOCKS];
    memcpy(copy, values, count * sizeof *values);
    return gsl_stats_median(copy, 1, count);
}

static double level_between(const struct course *course, size_t from, size_t to)
{
    double costs[SAMPLES];
    size_t count = SD_MIN(to - from, SAMPLES);
    /* The jitter keeps a job's own period, such as every tenth step, from biasing the sample. */
    for (size_t i = 0; i < count; i++)
        costs[i] =
            cost_at(course, from + i * (to - from) / count + i * 7919 % ((to - from) / count));
    return median_of(costs, count);
}

/* From differences between neighbours, which a trend does not inflate. */
static double step_noise(const struct course *course)
{
    double changes[BLOCKS];
    size_t pairs = course->scored->count - 1;
    size_t count = SD_MIN(pairs, BLOCKS);
    for (size_t i = 0; i < count; i++) {
        size_t at = i * pairs / count;
        changes[i] = fabs(log(cost_at(course, at + 1) / cost_at(course, at)));
    }
    return median_of(changes, count) * SIGMAS_PER_MAD / M_SQRT2;
}

static double rounding_share(const struct course *course)
{
    return course->stats->resolution / course->stats->median;
}

static double outlier_factor(const struct course *course, double least_excess)
{
    double noise = fmin(OUTLIER_SIGMAS * course->noise, 1);
    return 1 + fmax(fmax(least_excess, noise), 2 * rounding_share(course));
}

static int64_t step_at(const struct course *course, size_t position)
{
    return sd_selected(course->scored, position).step;
}

static void find_warm_up(struct course *course, sd_warnings *warnings)
{
    size_t count = course->scored->count;
    size_t horizon = SD_MIN(count, 2 * (size_t)SAMPLES);
    double steady = level_between(course, horizon / 2, horizon);
    double limit = steady * outlier_factor(course, WARM_UP_EXCESS);
    size_t slow = 0;
    while (slow < horizon / 2 && cost_at(course, slow) > limit)
        slow++;
    /* A long, level stretch at the start is a shift, not a warm-up. */
    bool is_level = slow >= 5 && cost_at(course, 0) < cost_at(course, slow - 1) * limit / steady;
    if (slow == 0 || is_level)
        return;
    course->start = slow;
    sd_warn(warnings, "warm-up",
            "warm-up reaches into the scored steps: step %" PRId64 " took %.3g times as long as "
            "later ones; try --steps %" PRId64 "-%" PRId64,
            course->stats->first, cost_at(course, 0) / steady, step_at(course, slow),
            course->stats->last);
}

static size_t block_start(const struct course *course, size_t block)
{
    return course->start + block * (course->scored->count - course->start) / course->blocks;
}

/* The slower of the levels before and after a block, so that the edge of a shift is no stall. */
static double level_around(const struct course *course, size_t block)
{
    size_t reach = SD_MIN(course->blocks, NEIGHBOURS + 1);
    size_t before = SD_MAX(block + 1, reach) - reach;
    size_t after = SD_MIN(block, course->blocks - reach);
    return fmax(median_of(course->levels + before, reach),
                median_of(course->levels + after, reach));
}

static void keep_if_worst(struct course *course, struct sd_point stall)
{
    struct sd_stalls *stalls = &course->stats->stalls;
    size_t at = stalls->worst.len;
    sd_push(&stalls->worst, stall);
    for (; at && cost_of(course, stalls->worst.at[at - 1].value) < cost_of(course, stall.value);
         at--)
        stalls->worst.at[at] = stalls->worst.at[at - 1];
    stalls->worst.at[at] = stall;
    stalls->worst.len = SD_MIN(stalls->worst.len, WORST_STALLS);
}

struct block_findings {
    double worst;
    int64_t stalls;
};

static void find_stalls(struct course *course, struct block_findings *findings)
{
    struct sd_stalls *stalls = &course->stats->stalls;
    double factor = outlier_factor(course, STALL_EXCESS);
    double total = 0;
    double lost = 0;
    struct sd_chunk chunk = {course->scored, course->start};
    size_t i = 0;
    for (size_t block = 0; block < course->blocks; block++) {
        double level = level_around(course, block);
        for (size_t left = block_start(course, block + 1) - block_start(course, block); left--;
             i++) {
            if (i == chunk.len && sd_next_chunk(&chunk))
                i = 0;
            double cost = cost_of(course, chunk.at[i].value);
            total += cost;
            findings[block].worst = SD_MAX(findings[block].worst, cost);
            if (cost > level * factor) {
                lost += cost - level;
                findings[block].stalls++;
                keep_if_worst(course, chunk.at[i]);
            }
        }
        stalls->count += findings[block].stalls;
    }
    stalls->lost_share = lost / total;
}

static void warn_of_stalls(const struct course *course, sd_warnings *warnings)
{
    const struct sd_stalls *stalls = &course->stats->stalls;
    if (stalls->lost_share >= STALL_SHARE_TO_WARN)
        sd_warn(warnings, "stalls",
                "%" PRId64 " of %" PRId64 " scored steps stalled, losing %.0f%% of the time; step "
                "%" PRId64 " took %.3g times the median",
                stalls->count, course->stats->count, 100 * stalls->lost_share,
                stalls->worst.at->step,
                cost_of(course, stalls->worst.at->value) / cost_of(course, course->stats->median));
}

static void fill_periods(struct course *course, const struct block_findings *findings)
{
    const struct sd_selection *scored = course->scored;
    for (size_t i = 0; i < PERIODS; i++) {
        size_t from = i * course->blocks / PERIODS;
        size_t to = (i + 1) * course->blocks / PERIODS;
        struct sd_period period = {step_at(course, block_start(course, from)),
                                   step_at(course, block_start(course, to) - 1)};
        struct sd_selection part =
            sd_selection_part(scored, block_start(course, from), block_start(course, to));
        period.median = sd_selection_median(&part);
        sd_selection_free(&part);
        for (size_t block = from; block < to; block++) {
            period.worst = fmax(period.worst, findings[block].worst);
            period.stalls += findings[block].stalls;
        }
        period.worst = cost_of(course, period.worst);
        sd_push(&course->stats->periods, period);
    }
}

/* A model of the logarithms of the levels: two plateaus that meet at `split`, or else a line. */
struct trend {
    size_t split;
    double before, after;
    double misfit; /* mean absolute residual */
    double noise;  /* robust standard deviation of the residuals */
};

static struct trend measured(struct trend trend, const double *logs, size_t count)
{
    double residuals[BLOCKS];
    for (size_t i = 0; i < count; i++) {
        double progress = trend.split ? i >= trend.split : (double)i / (double)(count - 1);
        residuals[i] = fabs(logs[i] - trend.before - progress * (trend.after - trend.before));
        trend.misfit += residuals[i] / (double)count;
    }
    trend.noise = SIGMAS_PER_MAD * median_of(residuals, count);
    return trend;
}

/* Tukey's resistant line, through the medians of the outer thirds. */
static struct trend fit_line(const double *logs, size_t count)
{
    size_t third = (count + 1) / 3;
    double left = median_of(logs, third);
    double right = median_of(logs + count - third, third);
    double overhang = (right - left) / (double)(count - third) * (double)(third - 1) / 2;
    return measured((struct trend){0, left - overhang, right + overhang}, logs, count);
}

static struct trend fit_shift(const double *logs, size_t count)
{
    struct trend best = {.misfit = INFINITY};
    size_t shortest = SD_MAX(4, count / 20);
    for (size_t split = shortest; split + shortest <= count; split++) {
        struct trend trend = {split, median_of(logs, split),
                              median_of(logs + split, count - split)};
        trend = measured(trend, logs, count);
        if (trend.misfit < best.misfit)
            best = trend;
    }
    return best;
}

static void find_trend(const struct course *course, sd_warnings *warnings)
{
    double logs[BLOCKS];
    for (size_t i = 0; i < course->blocks; i++)
        logs[i] = log(course->levels[i]);
    struct trend line = fit_line(logs, course->blocks);
    struct trend shift = fit_shift(logs, course->blocks);
    struct trend trend = shift.misfit < line.misfit ? shift : line;
    /* The best of many fits to a few noisy steps looks closer than it is. */
    double noise = fmax(trend.noise, course->blocks < BLOCKS ? course->noise : 0);
    double sigmas = TREND_SIGMAS * (1 + STEPS_FOR_TRENDS / (double)course->blocks / 2);
    double least = fmax(fmax(TREND_SIZE, sigmas * noise), 2.5 * rounding_share(course));
    if (fabs(trend.after - trend.before) < least)
        return;
    double change = 100 * (cost_of(course, exp(trend.after - trend.before)) - 1);
    if (trend.split)
        sd_warn(warnings, "shift",
                "%s shifts by %+.1f%% near step %" PRId64
                " and stays there; --steps can score one side",
                course->stats->metric, change, step_at(course, block_start(course, trend.split)));
    else
        sd_warn(
            warnings, "drift",
            "%s drifts by %+.1f%% over the scored steps; compare it only with the same steps of "
            "another run",
            course->stats->metric, change);
}

void sd_follow_course(const struct sd_selection *scored, struct sd_step_stats *stats,
                      sd_warnings *warnings)
{
    if (scored->count < 3 || stats->direction == SD_DIRECTION_UNKNOWN || !(stats->min > 0))
        return;
    struct course course = {scored, stats};
    course.noise = step_noise(&course);
    find_warm_up(&course, warnings);
    course.blocks = SD_MIN(scored->count - course.start, BLOCKS);
    for (size_t i = 0; i < course.blocks; i++)
        course.levels[i] =
            level_between(&course, block_start(&course, i), block_start(&course, i + 1));
    struct block_findings findings[BLOCKS] = {0};
    find_stalls(&course, findings);
    warn_of_stalls(&course, warnings);
    if (scored->count >= STEPS_FOR_PERIODS)
        fill_periods(&course, findings);
    if (course.blocks >= STEPS_FOR_TRENDS)
        find_trend(&course, warnings);
}
