/*
 * Judges arms that took turns inside their runs. With one or two runs the rounds are the evidence,
 * and the verdict is about those runs. With more, each run gives one estimate, and the runs are.
 */
#include <float.h>
#include <math.h>

#include "analyze/compare/verdict/judging.h"

/* A mean that is worse counts only if chance explains it less often than this. */
static const double MEAN_ALPHA = 0.025;
static const double LEAST_ERROR = 1e-9;

/* An arm and the control in one run. */
struct pair {
    const struct sd_measurement *sides[SD_ROLES];
    const struct sd_measured_run *runs[SD_ROLES];
};

typedef SD_VEC(struct pair) pairs;

static bool has_round(const struct pair *pair, size_t round)
{
    return !isnan(pair->sides[SD_CONTROL]->by_round[round] +
                  pair->sides[SD_TREATED]->by_round[round]);
}

static size_t count_rounds(const struct pair *pair)
{
    size_t count = 0;
    for (size_t round = 0; round < pair->runs[SD_CONTROL]->rounds.len; round++)
        count += has_round(pair, round);
    return count;
}

/* Lists the runs in which both sides were measured in some round. */
static pairs pair_up(const struct sd_verdict *verdict, const struct sd_metric *metric, size_t arm)
{
    const struct sd_measured_run *runs = verdict->measured->runs.at;
    struct sd_arm_measurements controls = sd_measurements_of(metric, SD_CONTROL_ARM);
    struct sd_arm_measurements treated = sd_measurements_of(metric, arm);
    pairs list = {0};
    size_t next = 0;
    SD_EACH (own, &treated) {
        while (next < controls.len && runs[controls.at[next].run].block < runs[own->run].block)
            next++;
        if (next == controls.len)
            break;
        struct pair pair = {{&controls.at[next], own},
                            {&runs[controls.at[next].run], &runs[own->run]}};
        if (pair.runs[SD_CONTROL]->block == pair.runs[SD_TREATED]->block && count_rounds(&pair) > 0)
            sd_push(&list, pair);
    }
    return list;
}

enum scale {
    LOGARITHMS,  /* of the blocks' scores, for a test of ranks */
    SHARES,      /* differences as a share of the control's mean, which add up to a change in it */
    RECIPROCALS, /* likewise for the time that a rate stands for, with the sign of the rate */
};

static void add_differences(const struct pair *pair, enum scale scale, sd_reals *differences)
{
    const double *control = pair->sides[SD_CONTROL]->by_round;
    const double *own = pair->sides[SD_TREATED]->by_round;
    size_t first = differences->len;
    double base = 0;
    for (size_t i = 0; i < pair->runs[SD_CONTROL]->rounds.len; i++) {
        if (!has_round(pair, i))
            continue;
        base += scale == RECIPROCALS ? 1 / control[i] : control[i];
        sd_push(differences, scale == LOGARITHMS ? log(own[i]) - log(control[i])
                             : scale == SHARES   ? own[i] - control[i]
                                                 : 1 / control[i] - 1 / own[i]);
    }
    base = fmax(fabs(base) / (double)(differences->len - first), DBL_MIN);
    for (size_t i = first; i < differences->len && scale != LOGARITHMS; i++)
        differences->at[i] /= base;
}

static double logarithm_of(double difference, enum scale scale)
{
    if (scale == LOGARITHMS || isnan(difference))
        return difference;
    double sign = scale == SHARES ? 1 : -1;
    return sign * log(fmax(1 + sign * difference, DBL_EPSILON));
}

/* Returns the shift of the metric's logarithm. */
static struct sd_shift test_rounds(const struct pair *first, size_t count, enum scale scale,
                                   struct sd_risk risk)
{
    sd_reals differences = {0};
    for (size_t i = 0; i < count; i++)
        add_differences(&first[i], scale, &differences);
    struct sd_shift shift = scale == LOGARITHMS ? sd_signed_rank_test(&differences, risk)
                                                : sd_mean_test(&differences, LEAST_ERROR, risk);
    if ((int64_t)differences.len < sd_fewest_rounds(risk))
        shift = (struct sd_shift){shift.estimate, NAN, NAN, NAN, NAN};
    sd_vec_free(&differences);
    shift.estimate = logarithm_of(shift.estimate, scale);
    shift.low = logarithm_of(shift.low, scale);
    shift.high = logarithm_of(shift.high, scale);
    return shift;
}

static double rounding_of(const pairs *list)
{
    double rounding = 0;
    SD_EACH (pair, list)
        rounding =
            fmax(rounding, pair->sides[SD_CONTROL]->rounding / pair->sides[SD_CONTROL]->value);
    return rounding;
}

/* Coarsely rounded steps can all be equal, and that shows nothing finer than the rounding. */
static struct sd_shift allow_for_rounding(struct sd_shift shift, double rounding)
{
    if (!(shift.high - shift.low < rounding))
        return shift;
    double low = shift.estimate - rounding / 2, high = shift.estimate + rounding / 2;
    shift.low = shift.low > 0 && low <= 0 ? shift.low : fmin(shift.low, low);
    shift.high = shift.high < 0 && high >= 0 ? shift.high : fmax(shift.high, high);
    shift.detectable = fmax(shift.detectable, rounding);
    return shift;
}

static struct sd_shift test_pairs(const struct sd_verdict *verdict, const pairs *list,
                                  enum scale scale, struct sd_risk risk)
{
    struct sd_shift shift;
    if (verdict->is_of_this_run) {
        shift = test_rounds(list->at, list->len, scale, risk);
    } else {
        sd_reals estimates = {0};
        SD_EACH (pair, list)
            sd_push(&estimates, test_rounds(pair, 1, scale, risk).estimate);
        shift = sd_mean_test(&estimates, LEAST_ERROR, risk);
        sd_vec_free(&estimates);
    }
    return scale == LOGARITHMS ? allow_for_rounding(shift, rounding_of(list)) : shift;
}

static enum scale scale_of_means(const struct sd_metric *metric)
{
    return metric->better == SD_HIGHER_IS_BETTER ? RECIPROCALS : SHARES;
}

static enum scale scale_of_scores(const struct sd_verdict *verdict, const struct sd_metric *metric)
{
    return verdict->measured->scored_by == SD_MEAN ? scale_of_means(metric) : LOGARITHMS;
}

/* Runs that each keep one order, but not the same, are no better than one that does. */
static bool has_patterned_order(const pairs *list, int64_t fewest_rounds)
{
    SD_VEC(bool) arm_was_first = {0};
    bool is_patterned = false;
    SD_EACH (pair, list) {
        size_t first = arm_was_first.len;
        for (size_t i = 0; i < pair->runs[SD_CONTROL]->rounds.len; i++)
            if (has_round(pair, i))
                sd_push(&arm_was_first, pair->runs[SD_TREATED]->rounds.at[i] <
                                            pair->runs[SD_CONTROL]->rounds.at[i]);
        size_t own = arm_was_first.len - first;
        is_patterned |= (int64_t)own >= 2 * fewest_rounds &&
                        sd_order_has_pattern(arm_was_first.at + first, own);
    }
    is_patterned |= (int64_t)arm_was_first.len >= fewest_rounds &&
                    sd_order_has_pattern(arm_was_first.at, arm_was_first.len);
    sd_vec_free(&arm_was_first);
    return is_patterned;
}

void sd_estimate_rounds(const struct sd_verdict *verdict, struct sd_comparison *comparison)
{
    struct sd_risk risk = {verdict->alpha, 1};
    pairs list = pair_up(verdict, comparison->source, comparison->arm);
    enum scale scale = scale_of_scores(verdict, comparison->source);
    comparison->contrast.difference = test_pairs(verdict, &list, scale, risk).estimate;
    comparison->change_pct = 100 * expm1(comparison->contrast.difference) + 0.0;
    SD_EACH (pair, &list) {
        add_differences(pair, LOGARITHMS, &comparison->round_changes_pct);
        SD_EACH (score, &comparison->scores[SD_TREATED])
            if (score->run == pair->runs[SD_TREATED])
                score->change_pct = list.len == 1
                                        ? comparison->change_pct
                                        : 100 * expm1(test_rounds(pair, 1, scale, risk).estimate);
    }
    SD_EACH (change, &comparison->round_changes_pct)
        *change = 100 * expm1(*change);
    comparison->rounds = (int64_t)comparison->round_changes_pct.len;
    comparison->has_patterned_order =
        !verdict->design.is_randomized &&
        has_patterned_order(&list, sd_fewest_rounds((struct sd_risk){SD_USUAL_ALPHA, 1}));
    sd_vec_free(&list);
}

struct sd_shift sd_test_rounds(const struct sd_verdict *verdict,
                               const struct sd_comparison *comparison, struct sd_risk risk)
{
    if (!comparison->source || comparison->has_patterned_order)
        return (struct sd_shift){comparison->contrast.difference, NAN, NAN, NAN, NAN};
    pairs list = pair_up(verdict, comparison->source, comparison->arm);
    struct sd_shift shift =
        test_pairs(verdict, &list, scale_of_scores(verdict, comparison->source), risk);
    sd_vec_free(&list);
    return shift;
}

void sd_count_rounds_needed(const struct sd_verdict *verdict, struct sd_shift shift,
                            struct sd_risk risk, struct sd_comparison *comparison)
{
    const struct sd_measurements *all = verdict->measured;
    double margin = log1p(verdict->margin_pct / 100);
    if (comparison->has_patterned_order || !comparison->source)
        return;
    if (!verdict->is_of_this_run) {
        size_t runs = (size_t)comparison->runs;
        struct sd_contrast contrast = {.difference = shift.estimate,
                                       .pair_sd = sd_deviation_behind(shift, runs, risk),
                                       .runs = {runs, runs},
                                       .shared_waves = runs,
                                       .order_effect = NAN};
        comparison->runs_needed = sd_runs_needed(&contrast, risk, margin);
        return;
    }
    comparison->rounds_needed =
        isnan(shift.low) ? sd_fewest_rounds(risk)
                         : sd_differences_needed(shift, (size_t)comparison->rounds, margin);
    comparison->steps_needed = all->warm_up_steps + comparison->rounds_needed * all->round_steps;
}

char *sd_why_rounds_decide_nothing(struct sd_verdict *verdict,
                                   const struct sd_comparison *comparison)
{
    if (comparison->has_patterned_order) {
        sd_warn(&verdict->warnings, SD_WARN_ORDER_NOT_RANDOM,
                "%s and the control take turns in a fixed pattern, so anything periodic in the job "
                "could be mistaken for an effect; shuffle the arms afresh in every round",
                comparison->name);
        return sd_strdup("its turns follow a fixed pattern, and only a random order allows a test");
    }
    if (!verdict->is_of_this_run && isnan(comparison->interval_pct.low))
        return sd_strdup("it took part in only one of the runs; judge that run by itself");
    if (comparison->rounds_needed == SD_UNKNOWN || !isnan(comparison->interval_pct.low))
        return NULL;
    sd_warn(&verdict->warnings, SD_WARN_FEW_ROUNDS,
            "a verdict takes at least %lld rounds, so the job must run for %lld steps or more",
            (long long)comparison->rounds_needed, (long long)comparison->steps_needed);
    return sd_format("it has only %lld round%s, and a verdict takes at least %lld, or %lld steps",
                     (long long)comparison->rounds, sd_plural(comparison->rounds),
                     (long long)comparison->rounds_needed, (long long)comparison->steps_needed);
}

double sd_noise_of_rounds(const struct sd_verdict *verdict, const struct sd_metric *metric,
                          size_t arm, double one_sided_alpha)
{
    pairs list = pair_up(verdict, metric, arm);
    sd_reals differences = {0};
    SD_EACH (pair, &list)
        add_differences(pair, SHARES, &differences);
    struct sd_shift shift =
        sd_mean_test(&differences, LEAST_ERROR, (struct sd_risk){2 * one_sided_alpha, 1});
    sd_vec_free(&differences);
    sd_vec_free(&list);
    return 100 * (shift.high - shift.estimate);
}

bool sd_compare_means_of_rounds(const struct sd_verdict *verdict, const struct sd_metric *means,
                                struct sd_comparison *medians)
{
    pairs list = pair_up(verdict, means, medians->arm);
    enum scale scale = scale_of_means(means);
    struct sd_shift shown = test_pairs(verdict, &list, scale, (struct sd_risk){verdict->alpha, 1});
    struct sd_shift bound =
        test_rounds(list.at, list.len, scale, (struct sd_risk){2 * MEAN_ALPHA, 1});
    sd_vec_free(&list);
    medians->mean_change_pct = 100 * expm1(shown.estimate) + 0.0;
    if (!medians->has_patterned_order)
        medians->mean_interval_pct =
            (struct sd_confidence_interval){100 * expm1(shown.low), 100 * expm1(shown.high)};
    double median = medians->contrast.difference;
    return medians->higher_is_better ? bound.high < median : bound.low > median;
}
