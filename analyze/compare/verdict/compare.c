/* One arm against the control on one question: the estimate, and every run as a dot. */
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "analyze/compare/verdict/judging.h"
#include "analyze/stats/fit.h"
#include "analyze/stats/stalls.h"

/* No score is taken to be more exact than this, even if it shows no rounding. */
static const double LEAST_ROUNDING = 1e-7;

double sd_median_of(sd_values *values)
{
    return values->len ? gsl_stats_median(values->at, 1, values->len) : NAN;
}

/* Observations are logarithms that grow as the score gets worse. */
static double sign_of(const struct sd_comparison *comparison)
{
    return comparison->higher_is_better ? -1 : 1;
}

static void gather_dots(const struct sd_verdict *verdict, const struct sd_question *question,
                        size_t arm, size_t last_wave, sd_dots *dots)
{
    SD_EACH (run, &verdict->arms.at[arm].members)
        if (question->measures[*run].value > 0 && verdict->runs.at[*run].wave_number <= last_wave)
            sd_push(dots, (struct sd_dot){*run, question->measures[*run].value, NAN, false});
}

/* An arm that a sequential sweep has dropped keeps the word that it had then. */
static size_t last_wave_of(const struct sd_verdict *verdict, const sd_dots *dots)
{
    size_t last = 0;
    SD_EACH (dot, dots)
        last = SD_MAX(last, verdict->runs.at[dot->run].wave_number);
    return verdict->sequential && dots->len > 0 ? last : SIZE_MAX;
}

static sd_dots *dots_of(struct sd_comparison *comparison, int role)
{
    return role == SD_CONTROL ? &comparison->control_dots : &comparison->dots;
}

static void observe(const struct sd_verdict *verdict, const struct sd_question *question,
                    struct sd_comparison *comparison, sd_observations *observations)
{
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (dot, dots_of(comparison, role)) {
            const struct sd_measure *measure = &question->measures[dot->run];
            const struct sd_judged_run *run = &verdict->runs.at[dot->run];
            sd_push(observations,
                    (struct sd_observation){
                        .value = sign_of(comparison) * log(measure->value),
                        .role = (enum sd_role)role,
                        .wave = run->wave_number,
                        .order = (double)run->order,
                        .own_error = fmax(measure->own_error / measure->value, 0),
                        .rounding = fmax(measure->resolution / measure->value, LEAST_ROUNDING),
                    });
        }
    }
}

/* The controls of one wave, or of all. */
struct baseline {
    double log_sum, runs;
    bool has_treated;
};

static double pct_from(double score, const struct baseline *baseline)
{
    return 100 * expm1(log(score) - baseline->log_sum / baseline->runs);
}

/* Places the dots, and scores the control in the waves where the arm met it. */
static void place_dots(const struct sd_verdict *verdict, struct sd_comparison *comparison,
                       size_t wave_limit)
{
    struct baseline all = {0}, *waves = sd_alloc(wave_limit, sizeof *waves);
    SD_EACH (dot, &comparison->control_dots) {
        struct baseline *wave = &waves[verdict->runs.at[dot->run].wave_number];
        if (dot->set_aside)
            continue;
        wave->log_sum += log(dot->score);
        wave->runs++;
        all.log_sum += log(dot->score);
        all.runs++;
    }
    SD_EACH (dot, &comparison->dots) {
        struct baseline *wave = &waves[verdict->runs.at[dot->run].wave_number];
        dot->change_pct = pct_from(dot->score, wave->runs > 0 ? wave : &all);
        wave->has_treated |= !dot->set_aside;
    }
    sd_values met = {0};
    struct sd_confidence_interval *band = &comparison->control_band_pct;
    SD_EACH (dot, &comparison->control_dots) {
        dot->change_pct = pct_from(dot->score, &all);
        if (dot->set_aside)
            continue;
        *band = (struct sd_confidence_interval){fmin(band->low, dot->change_pct),
                                                fmax(band->high, dot->change_pct)};
        if (waves[verdict->runs.at[dot->run].wave_number].has_treated)
            sd_push(&met, dot->score);
    }
    if (met.len > 0)
        comparison->control_score = sd_median_of(&met);
    sd_vec_free(&met);
    free(waves);
}

/* The median and the spread of the dots that are not set aside. */
static void score_dots(const sd_dots *dots, double *score, double *spread_pct)
{
    sd_values scores = {0};
    double lowest = INFINITY, highest = 0;
    SD_EACH (dot, dots) {
        if (dot->set_aside)
            continue;
        sd_push(&scores, dot->score);
        lowest = fmin(lowest, dot->score);
        highest = fmax(highest, dot->score);
    }
    *score = sd_median_of(&scores);
    *spread_pct = scores.len > 1 ? 100 * (highest - lowest) / *score : NAN;
    sd_vec_free(&scores);
}

static void score_sides(struct sd_comparison *comparison)
{
    comparison->runs = (int64_t)comparison->dots.len;
    comparison->control_runs = (int64_t)comparison->control_dots.len;
    score_dots(&comparison->dots, &comparison->score, &comparison->spread_pct);
    score_dots(&comparison->control_dots, &comparison->control_score,
               &comparison->control_spread_pct);
}

static struct sd_contrast estimate(const struct sd_verdict *verdict,
                                   const struct sd_question *question,
                                   struct sd_comparison *comparison)
{
    sd_observations observations = {0};
    observe(verdict, question, comparison, &observations);
    sd_set_aside_stalls(&observations);
    const struct sd_observation *observation = observations.at;
    for (int role = 0; role < SD_ROLES; role++)
        SD_EACH (dot, dots_of(comparison, role))
            dot->set_aside = observation++->set_aside;
    struct sd_contrast contrast = sd_contrast_of(&observations);
    score_sides(comparison);
    place_dots(verdict, comparison, sd_wave_limit(&observations));
    sd_vec_free(&observations);

    /* From here on, a difference is one of the metric itself. */
    contrast.difference *= sign_of(comparison);
    comparison->change_pct = 100 * expm1(contrast.difference) + 0.0;
    comparison->order_effect_pct = 100 * expm1(sign_of(comparison) * contrast.order_effect);
    comparison->within_waves = verdict->waves > 1 && contrast.shared_waves > 0;
    comparison->has_beats_spread = !isnan(comparison->control_spread_pct);
    comparison->beats_spread =
        -sign_of(comparison) * comparison->change_pct > comparison->control_spread_pct;
    return contrast;
}

static double median_over(const struct sd_question *question, const sd_dots *dots)
{
    sd_values values = {0};
    SD_EACH (dot, dots)
        if (question->measures[dot->run].value > 0)
            sd_push(&values, question->measures[dot->run].value);
    double median = sd_median_of(&values);
    sd_vec_free(&values);
    return median;
}

static void add_shown(const struct sd_judging *judging, const struct sd_question *tested,
                      struct sd_comparison *comparison)
{
    SD_EACH (question, &judging->questions)
        if (!question->tested && question->cell_number == tested->cell_number)
            sd_push(&comparison->shown,
                    (struct sd_shown){question->metric, question->unit,
                                      median_over(question, &comparison->dots),
                                      median_over(question, &comparison->control_dots)});
}

static const struct sd_contrast no_contrast = {
    .difference = NAN, .error = NAN, .df = NAN, .pair_sd = NAN, .order_effect = NAN};

static struct sd_comparison blank_comparison(const struct sd_verdict *verdict, size_t arm,
                                             const struct sd_question *question)
{
    return (struct sd_comparison){
        .arm = arm,
        .name = verdict->arms.at[arm].name,
        .cell = question->cell,
        .metric = question->metric,
        .unit = question->unit,
        .higher_is_better = question->higher_is_better,
        .runs = verdict->arms.at[arm].runs,
        .control_runs = verdict->arms.at[SD_CONTROL_ARM].runs,
        .score = NAN,
        .control_score = NAN,
        .spread_pct = NAN,
        .control_spread_pct = NAN,
        .word = SD_WORD_INCONCLUSIVE,
        .change_pct = NAN,
        .interval_pct = {NAN, NAN},
        .p_value = NAN,
        .detectable_pct = NAN,
        .runs_needed = SD_UNKNOWN,
        .order_effect_pct = NAN,
        .control_band_pct = {NAN, NAN},
    };
}

/* Adds nothing, and returns false, unless both sides answer the question. */
static bool compare(struct sd_judging *judging, size_t arm, const struct sd_question *question)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_comparison comparison = blank_comparison(verdict, arm, question);
    gather_dots(verdict, question, arm, SIZE_MAX, &comparison.dots);
    gather_dots(verdict, question, SD_CONTROL_ARM, last_wave_of(verdict, &comparison.dots),
                &comparison.control_dots);
    if (comparison.dots.len == 0 || comparison.control_dots.len == 0) {
        sd_vec_free(&comparison.dots);
        sd_vec_free(&comparison.control_dots);
        return false;
    }
    sd_push(&judging->contrasts, estimate(verdict, question, &comparison));
    add_shown(judging, question, &comparison);
    sd_push(&verdict->comparisons, comparison);
    return true;
}

/* Every arm has an entry in a report, even if nothing could be compared. */
static void add_placeholder(struct sd_judging *judging, size_t arm)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_question question = {.metric = "errors", .unit = "1/h"};
    if (judging->questions.len > 0) {
        question = judging->questions.at[0];
        question.cell = NULL;
    }
    struct sd_comparison comparison = blank_comparison(verdict, arm, &question);
    sd_push(&verdict->comparisons, comparison);
    sd_push(&judging->contrasts, no_contrast);
}

static void compare_arm(struct sd_judging *judging, size_t number)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_arm *arm = &verdict->arms.at[number];
    const char *first_missing = NULL;
    size_t missing = 0;
    arm->first_comparison = verdict->comparisons.len;
    SD_EACH (question, &judging->questions)
        if (question->tested && !compare(judging, number, question) && missing++ == 0)
            first_missing = question->cell ? question->cell : "the steps";
    if (verdict->comparisons.len == arm->first_comparison) {
        add_placeholder(judging, number);
        if (judging->questions.len > 0 && (verdict->has_cells || !verdict->sequential))
            sd_rule_out(arm, SD_WORD_INVALID,
                        sd_strdup("it has no result in common with the control"));
    } else if (missing > 0) {
        sd_warn(&verdict->warnings, "unmatched-cells",
                "%s and the control cannot be compared in %zu cell%s, such as %s", arm->name,
                missing, sd_plural((long long)missing), first_missing);
    }
    arm->comparison_count = verdict->comparisons.len - arm->first_comparison;
}

/* Over all its runs, but for those that some comparison has set aside. */
static void score_control(struct sd_judging *judging)
{
    struct sd_verdict *verdict = judging->verdict;
    sd_dots dots = {0};
    gather_dots(verdict, &judging->questions.at[0], SD_CONTROL_ARM, SIZE_MAX, &dots);
    bool *set_aside = sd_alloc(verdict->runs.len, sizeof *set_aside);
    SD_EACH (comparison, &verdict->comparisons)
        SD_EACH (dot, &comparison->control_dots)
            set_aside[dot->run] |= dot->set_aside;
    SD_EACH (dot, &dots)
        dot->set_aside = set_aside[dot->run];
    score_dots(&dots, &verdict->control_score, &verdict->control_spread_pct);
    SD_EACH (comparison, &verdict->comparisons) {
        if (comparison->control_dots.len > 0)
            continue;
        comparison->control_score = verdict->control_score;
        comparison->control_spread_pct = verdict->control_spread_pct;
    }
    free(set_aside);
    sd_vec_free(&dots);
}

void sd_compare_arms(struct sd_judging *judging)
{
    for (size_t arm = SD_CONTROL_ARM + 1; arm < judging->verdict->arms.len; arm++)
        compare_arm(judging, arm);
    if (!judging->verdict->has_cells && judging->questions.len > 0)
        score_control(judging);
}
