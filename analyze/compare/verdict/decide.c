/* From estimates to intervals and results, with one alpha for the whole report. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"

static const double LARGEST_LOGARITHM = 700;

enum {
    CELLS_NAMED = 4
};

static const char *const result_names[SD_RESULTS] = {
    "failed", "invalid", "not_engaged", "better", "worse", "same", "inconclusive",
};

const char *sd_result_name(enum sd_result result)
{
    return result_names[result];
}

static bool is_claim(enum sd_result result)
{
    return result == SD_RESULT_BETTER || result == SD_RESULT_WORSE;
}

bool sd_verdict_has_result(const struct sd_verdict *verdict, unsigned results)
{
    unsigned found = 0;
    SD_EACH (comparison, &verdict->comparisons)
        found |= 1U << comparison->result;
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        found |= 1U << verdict->arms.at[arm].result;
    SD_EACH (arm, &verdict->arms)
        SD_EACH (rate, &arm->rates)
            found |= is_claim(rate->result) ? 1U << rate->result : 0;
    return (found & results) != 0;
}

static bool is_tested(const struct sd_rate *rate)
{
    return rate->is_error && !isnan(rate->p_value);
}

/*
 * Alpha is shared by the tests that could make a claim. In a sequential sweep every arm keeps its
 * share whatever becomes of it, or an early result would depend on later waves.
 */
static size_t count_tests(const struct sd_verdict *verdict)
{
    size_t tests = 0, rate_tests = 0, metrics = 0;
    SD_EACH (metric, &verdict->measured->metrics)
        metrics += sd_is_tested_score(metric);
    SD_EACH (comparison, &verdict->comparisons)
        tests += !sd_is_ruled_out(&verdict->arms.at[comparison->arm]) &&
                 (comparison->rounds > 0 || !isnan(comparison->contrast.error));
    SD_EACH (arm, &verdict->arms)
        SD_EACH (rate, &arm->rates)
            rate_tests += is_tested(rate) && !sd_is_ruled_out(arm);
    if (verdict->design.sequential)
        tests = metrics * SD_MAX(verdict->arms.len - 1, (size_t)verdict->design.planned_arms);
    return SD_MAX(tests + rate_tests, 1);
}

static enum sd_result result_for_change(bool grew, bool higher_is_better)
{
    return grew == higher_is_better ? SD_RESULT_BETTER : SD_RESULT_WORSE;
}

static bool is_one_wave_a_side(const struct sd_comparison *comparison)
{
    return comparison->confounded && isnan(comparison->contrast.error);
}

static enum sd_result result_of(const struct sd_verdict *verdict,
                                const struct sd_comparison *comparison)
{
    const struct sd_confidence_interval *interval = &comparison->interval_pct;
    bool stands_out = verdict->rule == SD_RULE_SPREAD
                          ? fabs(comparison->change_pct) > comparison->control_spread_pct
                          : interval->low > 0 || interval->high < 0;
    if (stands_out && !is_one_wave_a_side(comparison))
        return result_for_change(comparison->change_pct > 0, comparison->higher_is_better);
    if (interval->low >= -verdict->margin_pct && interval->high <= verdict->margin_pct)
        return SD_RESULT_SAME;
    return SD_RESULT_INCONCLUSIVE;
}

/* With one degree of freedom and many tests, an end of an interval could overflow. */
static double pct_of(double logarithm)
{
    return 100 * expm1(logarithm > LARGEST_LOGARITHM ? LARGEST_LOGARITHM : logarithm);
}

/* Whether the change is no worse than the margin even at the bad end of this interval. */
static bool is_within_margin(const struct sd_verdict *verdict,
                             const struct sd_comparison *comparison, double half_width)
{
    double sign = comparison->higher_is_better ? -1 : 1;
    bool omits_own_stalls = false;
    SD_EACH (score, &comparison->scores[SD_TREATED])
        omits_own_stalls |= comparison->stalls_alone && score->set_aside;
    return !omits_own_stalls &&
           sign * pct_of(comparison->contrast.difference + sign * half_width) <=
               verdict->margin_pct;
}

static void decide_in_run(const struct sd_verdict *verdict, struct sd_risk risk,
                          struct sd_comparison *comparison)
{
    struct sd_shift shift = sd_test_rounds(verdict, comparison, risk);
    struct sd_confidence_interval *interval = &comparison->interval_pct;
    *interval = (struct sd_confidence_interval){pct_of(shift.low), pct_of(shift.high)};
    comparison->p_value = shift.p_value;
    comparison->detectable_pct = pct_of(shift.detectable);
    const struct sd_arm *arm = &verdict->arms.at[comparison->arm];
    comparison->result = sd_is_ruled_out(arm) ? arm->result : result_of(verdict, comparison);
    comparison->no_worse =
        (comparison->higher_is_better ? -interval->low : interval->high) <= verdict->margin_pct;
    if (verdict->measured->scored_by == SD_MEAN) {
        comparison->mean_change_pct = comparison->change_pct;
        comparison->mean_interval_pct = *interval;
    }
    if (comparison->result == SD_RESULT_INCONCLUSIVE)
        sd_count_rounds_needed(verdict, shift, risk, comparison);
}

static void decide_comparison(const struct sd_verdict *verdict, struct sd_risk risk,
                              struct sd_comparison *comparison)
{
    const struct sd_contrast *contrast = &comparison->contrast;
    struct sd_inference inference = sd_infer(contrast, risk);
    double below = contrast->skewed_side > 0 ? inference.skewed_half_width : inference.half_width;
    double above = contrast->skewed_side < 0 ? inference.skewed_half_width : inference.half_width;
    comparison->interval_pct.low = pct_of(contrast->difference - below);
    comparison->interval_pct.high = pct_of(contrast->difference + above);
    comparison->p_value = inference.p_value;
    comparison->detectable_pct = pct_of(inference.detectable);
    const struct sd_arm *arm = &verdict->arms.at[comparison->arm];
    comparison->result = sd_is_ruled_out(arm) ? arm->result : result_of(verdict, comparison);
    comparison->no_worse = is_within_margin(verdict, comparison, inference.half_width);
    if (comparison->result == SD_RESULT_INCONCLUSIVE && !is_one_wave_a_side(comparison))
        comparison->runs_needed = sd_runs_needed(contrast, risk, log1p(verdict->margin_pct / 100));
}

static void decide_rates(const struct sd_verdict *verdict, struct sd_risk risk, struct sd_arm *arm)
{
    SD_EACH (rate, &arm->rates) {
        if (!is_tested(rate))
            continue;
        rate->p_value = sd_adjusted_p(rate->p_value, risk, (size_t)arm->runs);
        if (rate->p_value < verdict->alpha && !sd_is_ruled_out(arm))
            rate->result = result_for_change(rate->rate > rate->control_rate, false);
    }
}

/* An arm is worse if any comparison is; else better if any is; else inconclusive if any is. */
static enum sd_result overall_result(const struct sd_arm *arm)
{
    unsigned results = 0;
    for (int result = 0; result < SD_RESULTS; result++)
        results |= arm->results[result] > 0 ? 1U << result : 0;
    SD_EACH (rate, &arm->rates)
        results |= is_claim(rate->result) ? 1U << rate->result : 0;
    static const enum sd_result ranking[] = {SD_RESULT_WORSE, SD_RESULT_BETTER,
                                             SD_RESULT_INCONCLUSIVE};
    for (size_t i = 0; i < SD_COUNT(ranking); i++)
        if (results & 1U << ranking[i])
            return ranking[i];
    return SD_RESULT_SAME;
}

static char *why_inconclusive(const struct sd_verdict *verdict,
                              const struct sd_comparison *comparison)
{
    const struct sd_contrast *contrast = &comparison->contrast;
    if (isnan(comparison->change_pct))
        return NULL;
    if (verdict->design.sequential && contrast->look < SD_FIRST_LOOK)
        return sd_strdup("a sweep that stops once it has a verdict needs at least three waves");
    if (is_one_wave_a_side(comparison))
        return sd_strdup("it ran in one wave and the control in another, so its effect cannot be "
                         "separated from drift between the waves");
    if (sd_last(&comparison->scores[SD_TREATED])->run->is_rerun)
        return sd_strdup("its first run seemed worse, but a rerun did not confirm that");
    if (comparison->stalls_alone)
        return sd_strdup(
            "two or more of its runs were far slower than the rest, and none of the control's was");
    if (isnan(contrast->error))
        return sd_strdup(
            "one run of each cannot show how much runs vary; make more runs, or give --noise");
    if (contrast->limited_by_steps)
        return sd_strdup("its only run has steps that vary too much, so run it again");
    return NULL;
}

/* Where the runs have only counts, an arm's one comparison sums up its rates of errors. */
static void sum_up_errors(const struct sd_arm *arm, struct sd_comparison *comparison)
{
    comparison->score = comparison->control_score = 0;
    SD_EACH (rate, &arm->rates) {
        comparison->unit = rate->per_hour ? "1/h" : "1/run";
        if (!rate->is_error)
            continue;
        comparison->score += rate->rate;
        comparison->control_score += rate->control_rate;
        comparison->p_value = fmin(comparison->p_value, rate->p_value);
    }
    comparison->result = arm->result;
    comparison->no_worse = arm->result == SD_RESULT_BETTER;
}

/* A sweep that stopped at the first win would hide a smaller loss in another cell. */
static void hold_until_no_regression(const struct sd_verdict *verdict, struct sd_arm *arm)
{
    struct sd_text open = {0};
    size_t count = 0;
    for (size_t i = 0; i < arm->comparison_count; i++) {
        const struct sd_comparison *cell = &verdict->comparisons.at[arm->first_comparison + i];
        double width = sd_clearing_width(&cell->contrast, verdict->alpha);
        if (cell->result == SD_RESULT_BETTER || cell->no_worse ||
            is_within_margin(verdict, cell, width) || count++ >= CELLS_NAMED)
            continue;
        sd_text_printf(&open, "%s%s%s%s", open.len ? ", " : "", cell->metric,
                       cell->cell ? " at " : "", cell->cell ? cell->cell : "");
    }
    if (count > CELLS_NAMED)
        sd_text_printf(&open, " and %zu more", count - CELLS_NAMED);
    if (count == 0 && arm->missing_cells > 0)
        sd_text_puts(&open, "the cells that it lacks");
    if (open.len > 0) {
        arm->result = SD_RESULT_INCONCLUSIVE;
        sd_add_reason(arm, sd_format("a regression of more than %g%% is not ruled out in %s",
                                     verdict->margin_pct, open.at));
    }
    free(open.at);
}

static void decide_arm(struct sd_verdict *verdict, struct sd_risk risk, struct sd_arm *arm)
{
    struct sd_comparison *comparisons = &verdict->comparisons.at[arm->first_comparison];
    double gain = 0;
    for (size_t i = 0; i < arm->comparison_count; i++) {
        (verdict->design.in_run ? decide_in_run : decide_comparison)(verdict, risk,
                                                                     &comparisons[i]);
        gain += comparisons[i].contrast.difference * (comparisons[i].higher_is_better ? 1 : -1);
    }
    sd_check_mean(verdict, arm);
    for (size_t i = 0; i < arm->comparison_count; i++)
        arm->results[comparisons[i].result]++;
    decide_rates(verdict, risk, arm);
    arm->change_pct = arm->comparison_count == 1 ? comparisons->change_pct : NAN;
    arm->mean_gain_pct = 100 * expm1(gain / (double)arm->comparison_count);
    if (sd_is_ruled_out(arm))
        return;
    arm->result = overall_result(arm);
    if (arm->result == SD_RESULT_INCONCLUSIVE)
        sd_add_reason(arm, verdict->design.in_run
                               ? sd_why_rounds_decide_nothing(verdict, comparisons)
                               : why_inconclusive(verdict, comparisons));
    if (!sd_has_scores(verdict->measured)) {
        arm->results[comparisons->result] = 0;
        arm->results[arm->result] = 1;
        comparisons->runs_needed = SD_UNKNOWN;
        sum_up_errors(arm, comparisons);
    } else if (arm->result == SD_RESULT_BETTER && verdict->design.sequential) {
        hold_until_no_regression(verdict, arm);
    }
}

void sd_decide(struct sd_verdict *verdict)
{
    struct sd_risk risk = {verdict->alpha, count_tests(verdict), verdict->design.sequential};
    verdict->tests = (int64_t)risk.tests;
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        decide_arm(verdict, risk, &verdict->arms.at[arm]);
}
