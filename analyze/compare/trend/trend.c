#include "analyze/compare/trend/trend.h"

#include <math.h>

#include "analyze/stats/change_points.h"

/* A run this many standard deviations from its level is an outlier. */
static const double WILD_DEVIATIONS = 6;

enum {
    /* A change is placed to within about this many runs. */
    NEARBY_RUNS = 2,
    DIFFED_RUNS = 5,
};

/* The runs that have a score. */
struct series {
    struct sd_job_trend *trend;
    sd_reals costs;
    sd_run_numbers runs;
    double sign;
};

static const struct sd_measured_run *run_at(const struct series *series, size_t place)
{
    return &series->trend->measured->runs.at[series->runs.at[place]];
}

static struct sd_comparability step_to(const struct series *series, size_t place)
{
    const struct sd_summary *pair[] = {run_at(series, place - 1)->summary,
                                       run_at(series, place)->summary};
    struct sd_comparability step;
    sd_check_comparable((struct sd_side){pair, 1}, (struct sd_side){pair + 1, 1}, &step);
    return step;
}

/* A value that changes in most runs, such as a path in the command, explains no one change. */
static bool changes_often(const struct sd_comparability *steps, size_t count, const char *name)
{
    size_t times = 0;
    for (size_t i = 0; i < count; i++)
        SD_EACH (difference, &steps[i].differences)
            times += sd_same(difference->name, name);
    return times > 2;
}

static void list_facts(const struct series *series, size_t place, struct sd_level_change *change)
{
    struct sd_comparability steps[2 * DIFFED_RUNS + 1];
    size_t first = place > DIFFED_RUNS ? place - DIFFED_RUNS : 1, count = 0;
    for (; first + count <= place + DIFFED_RUNS && first + count < series->runs.len; count++)
        steps[count] = step_to(series, first + count);
    for (size_t i = 0; i < count; i++) {
        if (first + i + NEARBY_RUNS < place || first + i > place + NEARBY_RUNS)
            continue;
        SD_EACH (found, &steps[i].differences)
            if (!changes_often(steps, count, found->name))
                sd_push(&change->facts,
                        (struct sd_shifted_fact){
                            {sd_strdup(found->name), sd_strdup(found->base), sd_strdup(found->new)},
                            run_at(series, first + i)});
    }
    for (size_t i = 0; i < count; i++)
        sd_comparability_free(&steps[i]);
}

static bool is_near(const struct series *series, size_t place, double level)
{
    return 100 * fabs(series->costs.at[place] - level) <=
           WILD_DEVIATIONS * series->trend->noise_pct;
}

/* Compares the runs just before and after a change, within `begin` to `end`, without outliers. */
static struct sd_diff *diff_across(const struct series *series, size_t begin,
                                   const struct sd_change_point *point, size_t end)
{
    const struct sd_summary *before[DIFFED_RUNS] = {run_at(series, point->index - 1)->summary};
    const struct sd_summary *after[DIFFED_RUNS] = {run_at(series, point->index)->summary};
    struct sd_side base = {before}, new = {after};
    for (size_t place = point->index; place-- > begin && base.count < DIFFED_RUNS;)
        if (is_near(series, place, point->before))
            before[base.count++] = run_at(series, place)->summary;
    for (size_t place = point->index; place < end && new.count < DIFFED_RUNS; place++)
        if (is_near(series, place, point->after))
            after[new.count++] = run_at(series, place)->summary;
    base.count = SD_MAX(base.count, 1);
    new.count = SD_MAX(new.count, 1);
    struct sd_diff *diff = sd_alloc(1, sizeof *diff);
    sd_diff_sides(base, new, "after", &(sd_expectations){0}, diff);
    return diff;
}

static void describe_changes(const struct series *series, const sd_change_points *points)
{
    for (size_t i = 0; i < points->len; i++) {
        const struct sd_change_point *point = &points->at[i];
        struct sd_level_change change = {
            .index = series->runs.at[point->index],
            .previous = series->runs.at[point->index - 1],
            .before = exp(series->sign * point->before),
            .after = exp(series->sign * point->after),
            .change_pct = 100 * expm1(series->sign * (point->after - point->before)),
            .p_value = point->p_value,
            .is_worse = point->after > point->before,
        };
        if (run_at(series, point->index)->summary) {
            list_facts(series, point->index, &change);
            change.diff = diff_across(series, i ? point[-1].index : 0, point,
                                      i + 1 < points->len ? point[1].index : series->runs.len);
        }
        sd_push(&series->trend->changes, change);
    }
}

static void apply_gate(const struct series *series, const sd_change_points *points, bool is_asked)
{
    struct sd_job_trend *trend = series->trend;
    const struct sd_level_change *last = points->len ? sd_last(&trend->changes) : NULL;
    bool is_beyond = last && last->is_worse && fabs(last->change_pct) > trend->margin_pct;
    trend->passes_gate = !is_beyond || !sd_last_rise_is_confirmed(&series->costs, points);
    if (!is_beyond || !is_asked)
        return;
    const char *label = trend->measured->runs.at[last->index].label;
    if (trend->passes_gate)
        sd_warn(&trend->warnings, SD_WARN_TREND_UNCONFIRMED,
                "the job seems %.1f%% worse since %s, but --gate needs more runs to be sure, "
                "because it is checked again after every run",
                fabs(last->change_pct), label);
    else
        sd_warn(&trend->warnings, SD_WARN_GATE_FAILED,
                "the job has been %.1f%% worse since %s, and the margin is %g%%",
                fabs(last->change_pct), label, trend->margin_pct);
}

static void describe_latest(const struct series *series, const sd_change_points *points)
{
    struct sd_job_trend *trend = series->trend;
    sd_reals level = {0};
    for (size_t i = points->len ? sd_last(points)->index : 0; i < series->costs.len; i++)
        sd_push(&level, series->costs.at[i]);
    double median = sd_median(&level), excess = *sd_last(&series->costs) - median;
    sd_vec_free(&level);
    trend->level = exp(series->sign * median);
    trend->noise_pct = 100 * sqrt(sd_noise_of_series(&series->costs).variance);
    if (100 * excess > fmax(WILD_DEVIATIONS * trend->noise_pct, trend->margin_pct))
        sd_warn(
            &trend->warnings, SD_WARN_LATEST_RUN_SLOW,
            "the latest run, %s, is worse than the runs before it (%+.1f%%); it takes %d runs to "
            "tell a lasting change from an outlier",
            run_at(series, series->runs.len - 1)->label, 100 * expm1(series->sign * excess),
            SD_SHORTEST_LEVEL);
}

static struct series list_scores(struct sd_job_trend *trend)
{
    struct sd_run_costs found = sd_cost_runs(trend->measured);
    struct series series = {trend, .sign = found.sign};
    for (size_t run = 0; run < found.costs.len; run++) {
        sd_push(&trend->scores, exp(found.sign * found.costs.at[run]));
        if (isnan(found.costs.at[run]))
            continue;
        sd_push(&series.costs, found.costs.at[run]);
        sd_push(&series.runs, run);
    }
    trend->metrics = found.metrics;
    trend->metric = found.metrics == 1 ? found.first->name : "geometric mean";
    trend->unit = found.metrics == 1 ? found.first->unit : "";
    trend->higher_is_better = found.sign < 0;
    trend->scored_runs = series.runs.len;
    sd_vec_free(&found.costs);
    return series;
}

static void warn_of_gaps(struct sd_job_trend *trend)
{
    size_t missing = trend->scores.len - trend->scored_runs, last = trend->scores.len;
    if (missing == 0)
        return;
    while (!isnan(trend->scores.at[--last]))
        continue;
    const struct sd_measured_run *run = &trend->measured->runs.at[last];
    sd_warn(&trend->warnings, SD_WARN_FAILED_RUN,
            "%zu run%s no score and %s left out; the last is %s: %s", missing,
            missing == 1 ? " has" : "s have", missing == 1 ? "is" : "are", run->label,
            run->failure ? run->failure : "it lacks some of the results");
}

int sd_find_trend(const struct sd_measurements *measured, const struct sd_policy *policy,
                  struct sd_job_trend *trend, struct sd_error *err)
{
    *trend = (struct sd_job_trend){measured, .alpha = sd_alpha_of(policy),
                                   .margin_pct = sd_margin_of(policy)};
    sd_warn_all(&trend->warnings, NULL, &measured->warnings);
    struct series series = list_scores(trend);
    sd_change_points points = {0};
    int rc = 0;
    if (series.runs.len < SD_SHORTEST_SERIES) {
        rc = sd_fail(err,
                     "it has %zu scored run%s, too few to tell a change from noise; a trend needs "
                     "at least %d",
                     series.runs.len, sd_plural((long long)series.runs.len), SD_SHORTEST_SERIES);
    } else {
        warn_of_gaps(trend);
        sd_find_change_points(&series.costs, trend->alpha, &points);
        describe_latest(&series, &points);
        describe_changes(&series, &points);
        apply_gate(&series, &points, policy->gate);
    }
    sd_vec_free(&points);
    sd_vec_free(&series.costs);
    sd_vec_free(&series.runs);
    return rc;
}

void sd_job_trend_free(struct sd_job_trend *trend)
{
    SD_EACH (change, &trend->changes) {
        SD_EACH (fact, &change->facts)
            sd_difference_free(&fact->difference);
        sd_vec_free(&change->facts);
        if (change->diff)
            sd_diff_free(change->diff);
        free(change->diff);
    }
    sd_vec_free(&trend->changes);
    sd_vec_free(&trend->scores);
    sd_warnings_free(&trend->warnings);
}
