#include "analyze/run/summary/steps.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/run/summary/course.h"

enum {
    CHART_POINTS = 1000,
    USUAL_SKIP = 5,
    STEPS_FOR_USUAL_SKIP = 10,
};

static const double COARSE_ROUNDING = 0.005;
/* The standard error of a median, in standard errors of the mean, for normal noise. */
static const double MEDIAN_SE_FACTOR = 1.2533;

static uint64_t mixed(uint64_t hash, struct sd_point point)
{
    uint64_t bits;
    memcpy(&bits, &point.value, sizeof bits);
    hash = (hash ^ bits) * 0x9e3779b97f4a7c15U + (uint64_t)point.step;
    return hash ^ hash >> 32;
}

static void fill_statistics(const struct sd_selection *scored, struct sd_step_stats *stats)
{
    double count = (double)scored->count;
    double median = sd_selection_median(scored);
    double min = median;
    double max = median;
    double sum = 0; /* of distances from the median, which keeps the sums exact enough */
    double squares = 0;
    uint64_t fingerprint = 0;
    for (struct sd_chunk chunk = {scored}; sd_next_chunk(&chunk);) {
        for (const struct sd_point *point = chunk.at; point < chunk.at + chunk.len; point++) {
            min = SD_MIN(min, point->value);
            max = SD_MAX(max, point->value);
            sum += point->value - median;
            squares += (point->value - median) * (point->value - median);
            fingerprint = mixed(fingerprint, *point);
        }
    }
    stats->count = (int64_t)scored->count;
    stats->first = sd_selected(scored, 0).step;
    stats->last = sd_selected(scored, scored->count - 1).step;
    stats->median = median;
    stats->mean = median + sum / count;
    stats->mad = sd_selection_mad(scored, median);
    stats->min = min;
    stats->max = max;
    stats->stdev = count > 1 ? sqrt(fmax(0, squares - sum * sum / count) / (count - 1)) : NAN;
    stats->median_se = MEDIAN_SE_FACTOR * stats->stdev / sqrt(count);
    stats->resolution = scored->series->resolution;
    stats->coarse = stats->resolution > COARSE_ROUNDING * fabs(median) * (1 + 1e-9);
    stats->score = stats->coarse ? stats->mean : median;
    stats->fingerprint = fingerprint;
}

/* An even sample, in which the worst stalls take the place of their nearest points. */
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

static struct sd_selection select_scored(const struct sd_selection *all,
                                         const struct sd_scoring *scoring, bool is_window)
{
    if (scoring->has_range)
        return sd_select_steps(all->series, scoring->first, scoring->last,
                               scoring->has_skip ? scoring->skip : 0);
    if (scoring->has_skip || is_window)
        return sd_select_steps(all->series, INT64_MIN, INT64_MAX,
                               scoring->has_skip ? scoring->skip : 0);
    /* Where launches are so short that nothing would be left, skip less. */
    for (int64_t skip = all->count >= STEPS_FOR_USUAL_SKIP ? USUAL_SKIP : 1;; skip = skip > 1) {
        struct sd_selection scored = sd_select_steps(all->series, INT64_MIN, INT64_MAX, skip);
        if (scored.count)
            return scored;
        sd_selection_free(&scored);
    }
}

static int refuse_empty(const struct sd_selection *all, const struct sd_scoring *scoring,
                        struct sd_error *err)
{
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
        sd_warn(warnings, "restart",
                "the job restarted %zu time%s, last at step %" PRId64
                "; a repeated step counts once, with its latest value",
                series->restarts.len, sd_plural((long long)series->restarts.len),
                sd_series_at(series, *sd_last(&series->restarts)).step);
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
        stats->left_out = (int64_t)(all.count - scored.count);
        warn_of_restarts(series, warnings);
        if (scored.count < 3 && !scoring->has_range && !scoring->has_skip && !is_window)
            sd_warn(warnings, "few-steps", "the score rests on %zu step%s, which may be warm-up",
                    scored.count, sd_plural(stats->count));
        sd_follow_course(&scored, stats, warnings);
        fill_chart(&all, stats);
    }
    sd_selection_free(&scored);
    sd_selection_free(&all);
    return rc;
}

int sd_score_log(const struct sd_log *log, const struct sd_scoring *scoring, bool is_window,
                 struct sd_step_stats *stats, sd_warnings *warnings, struct sd_error *err)
{
    *stats = (struct sd_step_stats){0};
    if (log->series.len &&
        sd_score_series(log->series.at, scoring, is_window, stats, warnings, err) < 0)
        return -1;
    for (size_t i = 1; stats->count && i < log->series.len; i++) {
        const struct sd_series *series = &log->series.at[i];
        struct sd_selection same_steps = sd_select_steps(series, stats->first, stats->last, 0);
        if (same_steps.count)
            sd_push(&stats->shown, (struct sd_shown_figure){series->shown_as, series->unit,
                                                            sd_selection_median(&same_steps)});
        sd_selection_free(&same_steps);
    }
    return 0;
}
