/* One arm against the control on one metric: the estimate, and the score of every run. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "analyze/compare/verdict/judging.h"
#include "analyze/stats/fit.h"
#include "analyze/stats/stalls.h"

/* No score is taken to be more exact than this, even if it shows no rounding. */
static const double LEAST_ROUNDING = 1e-7;

typedef SD_VEC(double) values;

/* Frees the values. Returns NAN if there are none. */
static double take_median(values *list)
{
    double median = list->len ? gsl_stats_median(list->at, 1, list->len) : NAN;
    sd_vec_free(list);
    return median;
}

static double median_of(struct sd_arm_measurements side)
{
    values list = {0};
    SD_EACH (measurement, &side)
        sd_push(&list, measurement->value);
    return take_median(&list);
}

void sd_gather_shown(const struct sd_measurements *all, size_t arm, uint32_t cell_number,
                     sd_shown_figures *figures)
{
    if (cell_number >= all->shown.len)
        return;
    SD_EACH (number, &all->shown.at[cell_number]) {
        const struct sd_metric *metric = &all->metrics.at[*number];
        if (sd_measurements_of(metric, arm).len > 0)
            sd_push(figures,
                    (struct sd_shown){metric->name, metric->unit,
                                      median_of(sd_measurements_of(metric, arm)),
                                      median_of(sd_measurements_of(metric, SD_CONTROL_ARM))});
    }
}

/* Returns the sign that makes a logarithm of the score grow as the score gets worse. */
static double sign_of(const struct sd_comparison *comparison)
{
    return comparison->higher_is_better ? -1 : 1;
}

static void gather_scores(const struct sd_measurements *all, struct sd_arm_measurements side,
                          size_t last_block, sd_run_scores *scores)
{
    SD_EACH (measurement, &side) {
        const struct sd_measured_run *run = &all->runs.at[measurement->run];
        if (run->block <= last_block)
            sd_push(scores, (struct sd_run_score){run, measurement, NAN});
    }
}

/* An arm that a sequential sweep has dropped keeps the result that it had then. */
void sd_gather_sides(const struct sd_verdict *verdict, const struct sd_metric *metric, size_t arm,
                     sd_run_scores sides[SD_ROLES])
{
    gather_scores(verdict->measured, sd_measurements_of(metric, arm), SIZE_MAX, &sides[SD_TREATED]);
    size_t last_block = verdict->design.sequential ? 0 : SIZE_MAX;
    SD_EACH (score, &sides[SD_TREATED])
        last_block = SD_MAX(last_block, score->run->block);
    gather_scores(verdict->measured, sd_measurements_of(metric, SD_CONTROL_ARM), last_block,
                  &sides[SD_CONTROL]);
}

static void observe(const struct sd_verdict *verdict, const struct sd_comparison *comparison,
                    sd_observations *observations)
{
    /* Fitting the order from the few controls of other waves would cost a single run most of its
     * power. */
    bool uses_order = !verdict->steady || comparison->scores[SD_TREATED].len > 1;
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (score, &comparison->scores[role]) {
            const struct sd_measurement *measured = score->measurement;
            sd_push(observations,
                    (struct sd_observation){
                        .value = sign_of(comparison) * log(measured->value),
                        .role = (enum sd_role)role,
                        .wave = sd_wave_of(verdict, score->run),
                        .order = uses_order ? (double)score->run->order : 0,
                        .own_error = fmax(measured->own_error / measured->value, 0),
                        .rounding = fmax(measured->rounding / measured->value, LEAST_ROUNDING),
                    });
        }
    }
}

/* The controls of one wave, or of all. */
struct baseline {
    double log_sum, runs;
    bool has_treated;
};

static double pct_from(const struct sd_run_score *score, const struct baseline *baseline)
{
    return 100 * expm1(log(score->measurement->value) - baseline->log_sum / baseline->runs);
}

/* Gives each run its change, and scores the control in the waves that the arm was in. */
static void relate_to_controls(const struct sd_verdict *verdict, struct sd_comparison *comparison,
                               size_t wave_limit)
{
    struct baseline all = {0}, *waves = sd_alloc(wave_limit, sizeof *waves);
    SD_EACH (score, &comparison->scores[SD_CONTROL]) {
        struct baseline *wave = &waves[sd_wave_of(verdict, score->run)];
        if (score->set_aside)
            continue;
        wave->log_sum += log(score->measurement->value);
        wave->runs++;
        all.log_sum += log(score->measurement->value);
        all.runs++;
    }
    SD_EACH (score, &comparison->scores[SD_TREATED]) {
        struct baseline *wave = &waves[sd_wave_of(verdict, score->run)];
        score->change_pct = pct_from(score, wave->runs > 0 ? wave : &all);
        wave->has_treated |= !score->set_aside;
    }
    values met = {0};
    struct sd_confidence_interval *band = &comparison->control_band_pct;
    SD_EACH (score, &comparison->scores[SD_CONTROL]) {
        score->change_pct = pct_from(score, &all);
        if (score->set_aside)
            continue;
        *band = (struct sd_confidence_interval){fmin(band->low, score->change_pct),
                                                fmax(band->high, score->change_pct)};
        if (waves[sd_wave_of(verdict, score->run)].has_treated)
            sd_push(&met, score->measurement->value);
    }
    if (met.len > 0)
        comparison->control_score = take_median(&met);
    free(waves);
}

/* Finds the median and the spread of the runs that are not set aside. */
static void score_side(const sd_run_scores *scores, double *median, double *spread_pct)
{
    values kept = {0};
    SD_EACH (score, scores)
        if (!score->set_aside)
            sd_push(&kept, score->measurement->value);
    double range = kept.len > 1
                       ? gsl_stats_max(kept.at, 1, kept.len) - gsl_stats_min(kept.at, 1, kept.len)
                       : NAN;
    *median = take_median(&kept);
    *spread_pct = 100 * range / *median;
}

struct sd_contrast sd_contrast_in(const struct sd_verdict *verdict,
                                  const sd_observations *observations)
{
    struct sd_contrast contrast = sd_contrast_of(observations);
    if (verdict->measured->blocks == 0 || verdict->steady)
        contrast.look = SD_MIN(contrast.runs[SD_CONTROL], contrast.runs[SD_TREATED]);
    return contrast;
}

/*
 * Stalls that strike one arm again and again are probably its own doing. They then count, unless
 * the arm is clearly worse even without them, which their scatter would only hide.
 */
static void fit_without_stalls(const struct sd_verdict *verdict, sd_observations *observations,
                               struct sd_comparison *comparison)
{
    struct sd_contrast *contrast = &comparison->contrast;
    sd_set_aside_stalls(observations);
    *contrast = sd_contrast_in(verdict, observations);
    comparison->stalls_alone = sd_only_treated_stall(observations);
    bool stalls_count = comparison->stalls_alone && !(contrast->difference > 2 * contrast->error);
    struct sd_observation *observation = observations->at;
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (score, &comparison->scores[role]) {
            score->stalled = observation->set_aside;
            score->set_aside = observation->set_aside = score->stalled && !stalls_count;
            observation++;
        }
    }
    if (stalls_count)
        *contrast = sd_contrast_in(verdict, observations);
}

static void estimate(const struct sd_verdict *verdict, struct sd_comparison *comparison)
{
    struct sd_contrast *contrast = &comparison->contrast;
    sd_observations observations = {0};
    observe(verdict, comparison, &observations);
    fit_without_stalls(verdict, &observations, comparison);
    score_side(&comparison->scores[SD_TREATED], &comparison->score, &comparison->spread_pct);
    score_side(&comparison->scores[SD_CONTROL], &comparison->control_score,
               &comparison->control_spread_pct);
    relate_to_controls(verdict, comparison, sd_wave_limit(&observations));
    sd_vec_free(&observations);

    /* From here on, a difference is one of the metric itself. */
    contrast->difference *= sign_of(comparison);
    comparison->runs = (int64_t)comparison->scores[SD_TREATED].len;
    comparison->control_runs = (int64_t)comparison->scores[SD_CONTROL].len;
    comparison->change_pct = 100 * expm1(contrast->difference) + 0.0;
    comparison->order_effect_pct = 100 * expm1(sign_of(comparison) * contrast->order_effect);
    comparison->within_waves =
        !verdict->steady && verdict->measured->blocks > 1 && contrast->shared_waves > 0;
    comparison->confounded = contrast->shared_waves == 0;
    comparison->has_beats_spread = !isnan(comparison->control_spread_pct);
    comparison->beats_spread =
        -sign_of(comparison) * comparison->change_pct > comparison->control_spread_pct;
}

static void estimate_in_run(const struct sd_verdict *verdict, struct sd_comparison *comparison)
{
    double spread_pct;
    score_side(&comparison->scores[SD_TREATED], &comparison->score, &spread_pct);
    score_side(&comparison->scores[SD_CONTROL], &comparison->control_score, &spread_pct);
    SD_EACH (score, &comparison->scores[SD_CONTROL])
        score->change_pct = 0;
    sd_estimate_rounds(verdict, comparison);
}

static struct sd_comparison blank_comparison(const struct sd_verdict *verdict,
                                             const struct sd_arm *arm,
                                             const struct sd_metric *metric)
{
    return (struct sd_comparison){
        .arm = arm->number,
        .name = arm->name,
        .metric = metric->name,
        .unit = metric->unit,
        .higher_is_better = metric->better == SD_HIGHER_IS_BETTER,
        .runs = arm->runs,
        .control_runs = verdict->arms.at[SD_CONTROL_ARM].runs,
        .score = NAN,
        .control_score = NAN,
        .spread_pct = NAN,
        .control_spread_pct = NAN,
        .contrast = {.difference = NAN, .error = NAN, .df = NAN, .pair_sd = NAN},
        .result = SD_RESULT_INCONCLUSIVE,
        .change_pct = NAN,
        .runs_needed = SD_UNKNOWN,
        .rounds = verdict->design.in_run ? 0 : SD_UNKNOWN,
        .rounds_needed = SD_UNKNOWN,
        .steps_needed = SD_UNKNOWN,
        .mean_change_pct = NAN,
        .mean_interval_pct = {NAN, NAN},
        .order_effect_pct = NAN,
        .control_band_pct = {NAN, NAN},
    };
}

/* Adds nothing, and returns false, unless both sides measured the metric. */
static bool compare(struct sd_verdict *verdict, const struct sd_arm *arm,
                    const struct sd_metric *metric)
{
    struct sd_comparison comparison = blank_comparison(verdict, arm, metric);
    sd_gather_sides(verdict, metric, arm->number, comparison.scores);
    if (comparison.scores[SD_TREATED].len == 0 || comparison.scores[SD_CONTROL].len == 0) {
        for (int role = 0; role < SD_ROLES; role++)
            sd_vec_free(&comparison.scores[role]);
        return false;
    }
    comparison.source = metric;
    comparison.cell = metric->cell;
    (verdict->design.in_run ? estimate_in_run : estimate)(verdict, &comparison);
    if (metric->cell)
        sd_gather_shown(verdict->measured, arm->number, metric->cell_number, &comparison.shown);
    sd_push(&verdict->comparisons, comparison);
    return true;
}

static void compare_arm(struct sd_verdict *verdict, struct sd_arm *arm)
{
    static const struct sd_metric errors = {.name = "errors", .unit = "1/h"};
    const struct sd_measurements *all = verdict->measured;
    const char *first_missing = NULL;
    size_t missing = 0;
    arm->first_comparison = verdict->comparisons.len;
    SD_EACH (metric, &all->metrics) {
        if (!sd_is_tested_score(metric) || compare(verdict, arm, metric))
            continue;
        arm->missing_cells += sd_measurements_of(metric, SD_CONTROL_ARM).len > 0;
        if (missing++ == 0)
            first_missing = metric->cell ? metric->cell : "the steps";
    }
    if (verdict->comparisons.len == arm->first_comparison) {
        /* Every arm has an entry in a report, even if nothing could be compared. */
        sd_push(&verdict->comparisons,
                blank_comparison(verdict, arm, sd_has_scores(all) ? all->metrics.at : &errors));
        if (sd_has_scores(all) && (verdict->has_cells || !verdict->design.sequential))
            sd_rule_out(arm, SD_RESULT_INVALID,
                        sd_strdup("it has no metric or cell in common with the control"));
    } else if (missing > 0) {
        sd_warn(&verdict->warnings, SD_WARN_UNMATCHED_CELLS,
                "%s and the control cannot be compared in %zu cell%s, such as %s", arm->name,
                missing, sd_plural((long long)missing), first_missing);
    }
    arm->comparison_count = verdict->comparisons.len - arm->first_comparison;
}

/* Scores the control over all its runs, but for those that some comparison has set aside. */
static void score_control(struct sd_verdict *verdict)
{
    const struct sd_measurements *all = verdict->measured;
    sd_run_scores scores = {0};
    gather_scores(all, sd_measurements_of(all->metrics.at, SD_CONTROL_ARM), SIZE_MAX, &scores);
    bool *set_aside = sd_alloc(all->runs.len, sizeof *set_aside);
    SD_EACH (comparison, &verdict->comparisons)
        SD_EACH (score, &comparison->scores[SD_CONTROL])
            set_aside[score->measurement->run] |= score->set_aside;
    SD_EACH (score, &scores)
        score->set_aside = set_aside[score->measurement->run];
    score_side(&scores, &verdict->control_score, &verdict->control_spread_pct);
    /* In-run arms are compared within their runs, so the spread between runs does not apply. */
    if (verdict->design.in_run)
        verdict->control_spread_pct = NAN;
    SD_EACH (comparison, &verdict->comparisons) {
        if (comparison->scores[SD_CONTROL].len > 0)
            continue;
        comparison->control_score = verdict->control_score;
        comparison->control_spread_pct = verdict->control_spread_pct;
    }
    free(set_aside);
    sd_vec_free(&scores);
}

void sd_compare_arms(struct sd_verdict *verdict)
{
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        compare_arm(verdict, &verdict->arms.at[arm]);
    if (!verdict->has_cells && sd_has_scores(verdict->measured))
        score_control(verdict);
}
