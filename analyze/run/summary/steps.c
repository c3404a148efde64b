#include "analyze/run/summary/steps.h"

#include <inttypes.h>
#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analyze/run/summary/steadiness.h"

enum {
    CHART_POINTS = 1000,
    LOSS_POINTS = 2048,
    USUAL_SKIP = 5,
    STEPS_FOR_USUAL_SKIP = 10,
};

static const double COARSE_ROUNDING = 0.005;
/* The standard error of a median, in standard errors of the mean, for normal noise. */
static const double MEDIAN_SE_FACTOR = 1.2533;

static void fill_statistics(const struct sd_selection *scored, struct sd_step_stats *stats)
{
    static const double shares[2][3] = {{0.5, 0.9, 0.99}, {0.5, 0.1, 0.01}};
    bool is_rate = stats->direction == SD_HIGHER_IS_BETTER;
    double quantiles[3];
    sd_selection_quantiles(scored, NAN, quantiles, shares[is_rate], 3);
    double count = (double)scored->count, median = quantiles[0], min = median, max = median;
    double sum = 0; /* of distances from the median, which keeps the sums exact enough */
    double squares = 0, reciprocals = 0;
    for (struct sd_chunk chunk = {scored}; sd_next_chunk(&chunk);) {
        for (const struct sd_point *point = chunk.at; point < chunk.at + chunk.len; point++) {
            min = SD_MIN(min, point->value);
            max = SD_MAX(max, point->value);
            sum += point->value - median;
            squares += (point->value - median) * (point->value - median);
            reciprocals += is_rate ? 1 / point->value : 0;
        }
        stats->fingerprint =
            XXH3_64bits_withSeed(chunk.at, chunk.len * sizeof *chunk.at, stats->fingerprint);
    }
    stats->count = (int64_t)scored->count;
    stats->first = sd_selected(scored, 0).step;
    stats->last = sd_selected(scored, scored->count - 1).step;
    stats->median = median;
    stats->p90 = quantiles[1];
    stats->p99 = quantiles[2];
    stats->mean = median + sum / count;
    stats->pace = is_rate && min > 0 ? count / reciprocals : stats->mean;
    sd_selection_quantiles(scored, median, &stats->mad, *shares, 1);
    stats->min = min;
    stats->max = max;
    stats->stdev = count > 1 ? sqrt(fmax(0, squares - sum * sum / count) / (count - 1)) : NAN;
    stats->median_se = MEDIAN_SE_FACTOR * stats->stdev / sqrt(count);
    stats->resolution = scored->series->resolution;
    stats->coarse = stats->resolution > COARSE_ROUNDING * fabs(median) * (1 + 1e-9);
}

static void choose_score(enum sd_statistic asked, struct sd_step_stats *stats)
{
    const double scores[] = {stats->coarse ? stats->mean : stats->median, stats->pace,
                             stats->median, stats->p90, stats->p99};
    stats->score = scores[asked];
    stats->scored_by = asked ? asked : stats->coarse ? SD_MEAN : SD_MEDIAN;
}

/*
 * Samples the steps evenly. The worst stalls replace their nearest samples, so they stay visible.
 */
static void fill_chart(const struct sd_selection *all, struct sd_step_stats *stats)
{
    size_t count = SD_MIN(all->count, CHART_POINTS);
    for (size_t i = 0; i < count; i++)
        sd_push(&stats->points, sd_selected(all, i ? i * (all->count - 1) / (count - 1) : 0));
    for (size_t i = stats->stalls.worst.len; i-- > 0;) {
        struct sd_point stall = stats->stalls.worst.at[i];
        SD_EACH (point, &stats->points) {
            if (point->step >= stall.step) {
                *point = stall;
                break;
            }
        }
    }
}

static struct sd_selection select_after(const struct sd_series *series,
                                        const struct sd_scoring *scoring, int64_t skip)
{
    struct sd_selection scored =
        sd_select_steps(series, scoring->has_range ? scoring->first : INT64_MIN,
                        scoring->has_range ? scoring->last : INT64_MAX, skip);
    if (scoring->has_disturbed)
        sd_selection_drop(&scored, scoring->first_disturbed, scoring->last_disturbed);
    return scored;
}

static struct sd_selection select_scored(const struct sd_selection *all,
                                         const struct sd_scoring *scoring, bool is_window)
{
    if (scoring->has_range || scoring->has_skip || is_window)
        return select_after(all->series, scoring, scoring->has_skip ? scoring->skip : 0);
    /* If the job restarted so often that no step would be left, skip fewer. */
    for (int64_t skip = all->count >= STEPS_FOR_USUAL_SKIP ? USUAL_SKIP : 1;; skip = skip > 1) {
        struct sd_selection scored = select_after(all->series, scoring, skip);
        if (scored.count || !skip)
            return scored;
        sd_selection_free(&scored);
    }
}

static int refuse_empty(const struct sd_selection *all, const struct sd_scoring *scoring,
                        struct sd_error *err)
{
    if (scoring->has_disturbed)
        return sd_fail(err,
                       "no step is left to score: the run has steps %" PRId64 " to %" PRId64
                       ", and --ops slowed steps %" PRId64 " to %" PRId64
                       ", which are never scored",
                       sd_selected(all, 0).step, sd_selected(all, all->count - 1).step,
                       scoring->first_disturbed, scoring->last_disturbed);
    char *option = scoring->has_range
                       ? sd_format("--steps %" PRId64 "-%" PRId64, scoring->first, scoring->last)
                       : sd_format("--skip %" PRId64, scoring->skip);
    sd_error_set(err, "%s leaves no step to score: the run has %zu, from %" PRId64 " to %" PRId64,
                 option, all->count, sd_selected(all, 0).step,
                 sd_selected(all, all->count - 1).step);
    free(option);
    return -1;
}

static void warn_of_restarts(const struct sd_series *series, sd_warnings *warnings)
{
    if (series->restarts.len)
        sd_warn(warnings, SD_WARN_RESTART,
                "the job restarted %zu time%s, last at step %" PRId64
                "; a repeated step counts once, with its latest value",
                series->restarts.len, sd_plural((long long)series->restarts.len),
                sd_series_at(series, *sd_last(&series->restarts)).step);
}

static void warn_of_origin(const struct sd_series *series, sd_warnings *warnings)
{
    if (series->derived_from)
        sd_warn(warnings, SD_WARN_DERIVED_STEPS,
                "the log does not give %s for each step, so it is derived from %s; --metric or "
                "--pattern can choose another figure",
                series->metric, series->derived_from);
    if (series->not_finite)
        sd_warn(warnings, SD_WARN_LINES_LEFT_OUT,
                "%s is NaN or infinite in %" PRId64 " step%s, first in step %" PRId64
                ", and the score leaves that out",
                series->metric, series->not_finite, sd_plural(series->not_finite),
                series->first_not_finite);
    if (series->not_positive)
        sd_warn(warnings, SD_WARN_LINES_LEFT_OUT,
                "%s is zero or less in %" PRId64
                " step%s, which cannot be a measurement and is left out",
                series->metric, series->not_positive, sd_plural(series->not_positive));
    if (series->conflicts)
        sd_warn(warnings, SD_WARN_REPEATED_STEPS,
                "%" PRId64 " row%s another value of %s for a step, as micro-steps or unlabelled "
                "ranks would; the %s value of each step is used",
                series->conflicts, series->conflicts == 1 ? " gives" : "s give", series->metric,
                series->direction ? "worst" : "last");
}

int sd_score_series(const struct sd_series *series, const struct sd_scoring *scoring,
                    bool is_window, struct sd_step_stats *stats, sd_warnings *warnings,
                    struct sd_error *err)
{
    *stats = (struct sd_step_stats){
        .metric = sd_strdup(series->metric),
        .unit = series->unit,
        .direction = scoring->direction ? scoring->direction : series->direction,
        .restarts = (int64_t)series->restarts.len,
    };
    if (sd_series_length(series) == 0)
        return 0;
    struct sd_selection all = sd_select_steps(series, INT64_MIN, INT64_MAX, 0);
    struct sd_selection scored = select_scored(&all, scoring, is_window);
    int rc = scored.count ? 0 : refuse_empty(&all, scoring, err);
    if (rc == 0) {
        fill_statistics(&scored, stats);
        choose_score(scoring->statistic, stats);
        stats->left_out = (int64_t)(all.count - scored.count);
        warn_of_origin(series, warnings);
        warn_of_restarts(series, warnings);
        if (scored.count < 3 && !scoring->has_range && !scoring->has_skip && !is_window)
            sd_warn(warnings, SD_WARN_FEW_STEPS,
                    "the score rests on %zu step%s, which may be warm-up", scored.count,
                    sd_plural(stats->count));
        sd_check_steadiness(&scored, stats, warnings);
        fill_chart(&all, stats);
    }
    sd_selection_free(&scored);
    sd_selection_free(&all);
    return rc;
}

static void show(const struct sd_series *series, double median, struct sd_step_stats *stats)
{
    SD_EACH (figure, &stats->shown)
        if (sd_same(figure->label, series->shown_as))
            return;
    sd_push(&stats->shown, (struct sd_shown_figure){series->shown_as, series->unit, median});
}

static void take_loss(const struct sd_selection *steps, struct sd_loss *loss)
{
    const struct sd_series *series = steps->series;
    *loss =
        (struct sd_loss){sd_strdup(series->metric), series->not_finite, series->first_not_finite};
    struct sd_series sample = {.sample_mask = series->sample_mask};
    for (struct sd_chunk chunk = {steps}; sd_next_chunk(&chunk);) {
        for (size_t i = 0; i < chunk.len; i++) {
            if (!(sd_step_hash(chunk.at[i].step) & sample.sample_mask))
                sd_series_add(&sample, chunk.at[i]);
            if (sample.points.len > LOSS_POINTS)
                sd_series_thin(&sample);
        }
    }
    SD_EACH (point, &sample.points)
        sd_push(&loss->points, *point);
    sd_series_free(&sample);
}

/* Makes a series the `best` of its role and unit, if it is preferred or, on a tie, longer. */
static bool is_preferred(const struct sd_series *series, const struct sd_series **best)
{
    int64_t values = (int64_t)sd_series_length(series) + series->not_finite;
    if (*best && (series->preference != (*best)->preference
                      ? series->preference < (*best)->preference
                      : values <= (int64_t)sd_series_length(*best) + (*best)->not_finite))
        return false;
    *best = series;
    return true;
}

struct preferred {
    const struct sd_series *loss, *batch_size, *batch_tokens;
};

static void score_other(const struct sd_series *series, struct preferred *preferred,
                        struct sd_step_stats *stats)
{
    struct sd_selection steps = sd_select_steps(series, stats->first, stats->last, 0);
    bool is_of_scored_steps = stats->count && steps.count;
    if (!is_of_scored_steps) {
        sd_selection_free(&steps);
        steps = sd_select_steps(series, INT64_MIN, INT64_MAX, 0);
    }
    double sum = 0, median = steps.count ? sd_selection_median(&steps) : NAN;
    for (struct sd_chunk chunk = {&steps}; sd_next_chunk(&chunk);)
        for (size_t i = 0; i < chunk.len; i++)
            sum += chunk.at[i].value;
    double mean = steps.count ? sum / (double)steps.count : NAN;
    sd_push(&stats->series, (struct sd_series_score){sd_strdup(series->metric), series->unit,
                                                     series->role, series->direction, median, mean,
                                                     series->resolution, series->not_finite});
    if (series->shown_as && is_of_scored_steps)
        show(series, median, stats);
    if (series->role == SD_VALUE_SKIPPED && is_of_scored_steps)
        stats->skipped_steps = (int64_t)fmin(fmax((double)stats->skipped_steps, sum), 1e18);
    bool is_tokens = sd_same(series->unit, "tokens");
    if (series->role == SD_VALUE_BATCH &&
        is_preferred(series, is_tokens ? &preferred->batch_tokens : &preferred->batch_size))
        *(is_tokens ? &stats->batch_tokens : &stats->batch_size) = mean;
    sd_selection_free(&steps);
}

void sd_score_other_series(const struct sd_log *log, struct sd_step_stats *stats)
{
    struct preferred preferred = {0};
    stats->batch_size = stats->batch_tokens = NAN;
    SD_EACH (series, &log->series) {
        sd_push(&stats->series,
                (struct sd_series_score){sd_strdup(series->metric), series->unit, series->role,
                                         stats->direction, stats->median, stats->mean,
                                         series->resolution, series->not_finite});
        preferred.loss = series->role == SD_VALUE_LOSS ? series : NULL;
        break;
    }
    SD_EACH (series, &log->other_series) {
        score_other(series, &preferred, stats);
        if (series->role == SD_VALUE_LOSS)
            is_preferred(series, &preferred.loss);
    }
    if (!preferred.loss)
        return;
    /* One score may stand for the whole run, as the Trainer's closing figure does. */
    struct sd_selection steps =
        sd_select_steps(preferred.loss, stats->count > 1 ? stats->first : INT64_MIN,
                        stats->count > 1 ? stats->last : INT64_MAX, 0);
    take_loss(&steps, &stats->loss);
    sd_selection_free(&steps);
}
