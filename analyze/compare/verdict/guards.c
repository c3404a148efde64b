/* Checks that an arm did not buy its time with its loss, its work, or anything else guarded. */
#include <float.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "analyze/compare/verdict/judging.h"

/* The chance of a false alarm on each side, for the guards that nobody asked for. */
static const double FALSE_ALARM = 0.005;
/* A mean that is worse counts if it is this unlikely to come from stalls that both sides have. */
static const double MEAN_ALPHA = 0.1;
/* An arm that does this much more work than the control, in percent, gets a warning. */
static const double MORE_WORK_PCT = 5;

/* One guard's runs with finite values, and the first run of each side without. */
struct checking {
    struct sd_verdict *verdict;
    struct sd_arm *arm;
    const struct sd_metric *metric;
    char *subject; /* "p99_ttft_ms at concurrency=8" */
    sd_run_scores sides[SD_ROLES];
    const struct sd_measured_run *not_finite[SD_ROLES];
    struct sd_guard_check check;
};

struct moments {
    double count, mean, variance; /* the variance of one run is NAN */
};

static struct moments moments_of(const sd_run_scores *side, bool of_logarithms)
{
    double *values = sd_alloc(side->len, sizeof *values);
    for (size_t i = 0; i < side->len; i++)
        values[i] = of_logarithms ? log(fmax(side->at[i].measurement->value, DBL_MIN))
                                  : side->at[i].measurement->value;
    struct moments moments = {(double)side->len, gsl_stats_mean(values, 1, side->len),
                              side->len > 1 ? gsl_stats_variance(values, 1, side->len) : NAN};
    free(values);
    return moments;
}

/* How far two means differ by chance, given the variance of one run. NAN if that is unknown. */
static double chance_difference(struct moments control, struct moments treated, double variance,
                                double df)
{
    if (isnan(variance))
        return NAN;
    return gsl_cdf_tdist_Qinv(FALSE_ALARM, df) *
           sqrt(variance * (1 / control.count + 1 / treated.count));
}

static void rule_out(struct checking *checking, char *reason)
{
    checking->check.tripped = true;
    sd_rule_out(checking->arm, SD_RESULT_INVALID, reason);
}

/* Warns of the arm, and gives the same clause as its reason. Frees the clause. */
static void warn_of_doubt(struct checking *checking, const char *code, char *clause)
{
    if (!sd_is_ruled_out(checking->arm))
        sd_warn(&checking->verdict->warnings, code, "%s: %s", checking->arm->name, clause);
    sd_add_reason(checking->arm, clause);
}

/* How far chance moves the arm's mean from the control's over their rounds, in percent. */
static double noise_of_rounds(const struct checking *checking, double one_sided_alpha)
{
    return sd_noise_of_rounds(checking->verdict, checking->metric, checking->arm->number,
                              one_sided_alpha);
}

/* The arms train one model, so only a loss that is wrong in the arm's own steps can show. */
static void check_loss_in_run(struct checking *checking)
{
    struct sd_guard_check *check = &checking->check;
    double noise = noise_of_rounds(checking, FALSE_ALARM);
    check->threshold_pct = fmax(checking->metric->guard.limit, noise);
    if (isnan(noise) || !(fabs(check->change_pct) > check->threshold_pct)) {
        check->value = NAN; /* a check that passed would be taken for an all-clear, so hide it */
        return;
    }
    check->tripped = checking->arm->doubted = true;
    warn_of_doubt(checking, SD_WARN_LOSS_DIFFERS,
                  sd_format("the loss in its steps differs from that in the control's by %+.2f%%, "
                            "while noise explains at most %.2f%%, so it may compute something else",
                            check->change_pct, check->threshold_pct));
}

static void check_loss(struct checking *checking)
{
    struct sd_guard_check *check = &checking->check;
    double limit = checking->metric->guard.limit;
    if (checking->verdict->design.in_run) {
        check_loss_in_run(checking);
        return;
    }
    if (isinf(limit) || checking->sides[SD_CONTROL].len < 2)
        return;
    struct moments control = moments_of(&checking->sides[SD_CONTROL], true);
    struct moments treated = moments_of(&checking->sides[SD_TREATED], true);
    double noise = chance_difference(control, treated, control.variance, control.count - 1);
    check->threshold_pct = fmax(limit, 100 * noise);
    if (!(100 * fabs(treated.mean - control.mean) > check->threshold_pct))
        return;
    check->tripped = checking->arm->doubted = true;
    warn_of_doubt(checking, SD_WARN_LOSS_DIFFERS,
                  sd_format("its loss differs from the control's by %+.2f%%, while noise explains "
                            "at most %.2f%%; if that is intended, give --guard loss=LIMIT",
                            check->change_pct, check->threshold_pct));
}

/*
 * Work is mostly the same in every run, and then any shortfall beyond the limit is certain. Where
 * it varies, noise is judged by the controls alone or by both sides, whichever knows it better.
 */
static void check_work(struct checking *checking)
{
    struct sd_guard_check *check = &checking->check;
    const struct sd_guard *guard = &checking->metric->guard;
    struct moments control = moments_of(&checking->sides[SD_CONTROL], false);
    struct moments treated = moments_of(&checking->sides[SD_TREATED], false);
    double df = control.count + treated.count - 2;
    double pooled =
        (control.variance * (control.count - 1) + treated.variance * (treated.count - 1)) / df;
    double noise = fmin(chance_difference(control, treated, control.variance, control.count - 1),
                        chance_difference(control, treated, pooled, df));
    check->threshold_pct =
        fmax(guard->limit, checking->verdict->design.in_run ? noise_of_rounds(checking, FALSE_ALARM)
                                                            : 100 * noise / control.mean);
    if (-check->change_pct > check->threshold_pct)
        rule_out(checking,
                 sd_format("it does less work than the control: %s is %.6g against %.6g%s%s%s",
                           checking->subject, check->value, check->control_value,
                           guard->fair_metric ? "; --metric '" : "",
                           guard->fair_metric ? guard->fair_metric : "",
                           guard->fair_metric ? "' would compare them fairly" : ""));
    else if (check->change_pct > fmax(check->threshold_pct, MORE_WORK_PCT))
        sd_warn(&checking->verdict->warnings, SD_WARN_MORE_WORK,
                "%s does more work than the control, so their scores may not be comparable: %s is "
                "%.6g against %.6g",
                checking->arm->name, checking->subject, check->value, check->control_value);
}

static void observe(const struct sd_run_score *score, int role, double value, double rounding,
                    sd_observations *observations)
{
    sd_push(observations,
            (struct sd_observation){value, (enum sd_role)role, score->run->block,
                                    .rounding = rounding, .set_aside = score->set_aside});
}

static struct sd_contrast contrast_of_values(const struct checking *checking)
{
    sd_observations observations = {0};
    for (int role = 0; role < SD_ROLES; role++)
        SD_EACH (score, &checking->sides[role])
            observe(score, role, score->measurement->value, score->measurement->rounding,
                    &observations);
    struct sd_contrast contrast = sd_contrast_in(checking->verdict, &observations);
    sd_vec_free(&observations);
    return contrast;
}

/* Where it is not known which way is better, a change either way counts as worse. */
static void check_limit(struct checking *checking)
{
    const struct sd_verdict *verdict = checking->verdict;
    const struct sd_metric *metric = checking->metric;
    struct sd_guard_check *check = &checking->check;
    struct sd_contrast contrast = contrast_of_values(checking);
    double percent = fabs(check->control_value) / 100;
    double limit = metric->guard.limit * (metric->guard.is_absolute ? 1 : percent);
    double noise = sd_one_sided_width(
        &contrast, (struct sd_risk){verdict->alpha / 2, 1, verdict->design.sequential});
    if (verdict->design.in_run)
        noise = percent * noise_of_rounds(checking, verdict->alpha / 2);
    double worsening = metric->better == SD_HIGHER_IS_BETTER  ? -contrast.difference
                       : metric->better == SD_LOWER_IS_BETTER ? contrast.difference
                                                              : fabs(contrast.difference);
    check->change_pct = contrast.difference / percent;
    check->threshold_pct = isnan(noise) ? NAN : fmax(limit, noise) / percent;
    if (!(worsening > limit))
        return;
    char *change = percent > 0 ? sd_format("its %s changed by %+.2f%%, beyond the %.3g%% that "
                                           "--guard allows",
                                           checking->subject, check->change_pct, limit / percent)
                               : sd_format("its %s is %.6g, where the control's is 0",
                                           checking->subject, check->value);
    if (worsening > noise) {
        rule_out(checking, change);
        return;
    }
    checking->arm->guard_open = true;
    warn_of_doubt(checking, SD_WARN_GUARD_UNDECIDED,
                  sd_format("%s, but with the runs so far that could still be noise", change));
    free(change);
}

static void check_finite(struct checking *checking)
{
    const struct sd_measured_run *control = checking->not_finite[SD_CONTROL];
    const struct sd_measured_run *treated = checking->not_finite[SD_TREATED];
    if (control)
        sd_warn(&checking->verdict->warnings, SD_WARN_CONTROL_NOT_FINITE,
                "the control's %s is NaN or infinite in %s, so the control is not a sound baseline",
                checking->subject, control->label);
    if (!treated)
        return;
    char *reason = sd_format("its %s is NaN or infinite in %s", checking->subject, treated->label);
    checking->arm->doubted = true;
    if (control)
        sd_add_reason(checking->arm, reason);
    else
        rule_out(checking, reason);
}

static struct checking begin_check(struct sd_verdict *verdict, struct sd_arm *arm,
                                   const struct sd_metric *metric)
{
    struct checking checking = {verdict, arm, metric,
                                sd_format("%s%s%s", metric->name, metric->cell ? " at " : "",
                                          metric->cell ? metric->cell : ""),
                                .check = {metric, NAN, NAN, NAN, NAN}};
    struct sd_guard_check *check = &checking.check;
    sd_gather_sides(verdict, metric, arm->number, checking.sides);
    for (int role = 0; role < SD_ROLES; role++) {
        sd_run_scores *side = &checking.sides[role];
        size_t kept = 0;
        SD_EACH (score, side) {
            if (isfinite(score->measurement->value))
                side->at[kept++] = *score;
            else if (!checking.not_finite[role])
                checking.not_finite[role] = score->run;
        }
        side->len = kept;
        if (kept > 0)
            *(role == SD_CONTROL ? &check->control_value : &check->value) =
                moments_of(side, false).mean;
    }
    check->change_pct = 100 * (check->value - check->control_value) / fabs(check->control_value);
    return checking;
}

static void end_check(struct checking *checking)
{
    if (checking->check.tripped || !isnan(checking->check.value - checking->check.control_value))
        sd_push(&checking->arm->guards, checking->check);
    for (int role = 0; role < SD_ROLES; role++)
        sd_vec_free(&checking->sides[role]);
    free(checking->subject);
}

static bool guards_arm(const struct sd_metric *metric, const struct sd_arm *arm)
{
    return metric->use == SD_USE_GUARD && arm->runs > 0 &&
           (!metric->guard.only_arm || metric->guard.only_arm == arm->number);
}

void sd_check_guards(struct sd_verdict *verdict, struct sd_arm *arm)
{
    static void (*const rules[])(struct checking *) = {
        [SD_GUARD_LIMIT] = check_limit, [SD_GUARD_WORK] = check_work, [SD_GUARD_LOSS] = check_loss};
    SD_EACH (metric, &verdict->measured->metrics) {
        if (!guards_arm(metric, arm) || metric->guard.rule == SD_GUARD_MEAN)
            continue;
        struct checking checking = begin_check(verdict, arm, metric);
        check_finite(&checking);
        if (checking.sides[SD_CONTROL].len > 0 && checking.sides[SD_TREATED].len > 0) {
            rules[metric->guard.rule](&checking);
        } else if (metric->guard.rule == SD_GUARD_LIMIT && !checking.check.tripped) {
            arm->doubted = true;
            warn_of_doubt(&checking, SD_WARN_GUARD_UNCHECKED,
                          sd_format("it has no %s to compare with the control's, as --guard asks",
                                    checking.subject));
        }
        end_check(&checking);
    }
}

/* Contrasts the logarithms of the runs' means, less those of their medians if `as_gap`. */
static struct sd_contrast contrast_of_means(const struct checking *checking,
                                            const struct sd_comparison *medians, bool as_gap)
{
    sd_observations observations = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        for (size_t i = 0; i < medians->scores[role].len; i++) {
            const struct sd_run_score *median = &medians->scores[role].at[i];
            double mean = checking->sides[role].at[i].measurement->value;
            observe(median, role, log(mean / (as_gap ? median->measurement->value : 1)), 0,
                    &observations);
        }
    }
    struct sd_contrast contrast = sd_contrast_in(checking->verdict, &observations);
    sd_vec_free(&observations);
    return contrast;
}

/*
 * A median cannot see a cost that falls on a few steps. The gap between a run's mean and its median
 * tells a cost that the arm always pays from one chance stall.
 */
static void check_mean(struct checking *checking, struct sd_comparison *medians)
{
    struct sd_guard_check *check = &checking->check;
    double sign = medians->higher_is_better ? -1 : 1;
    bool is_beyond_noise;
    if (checking->verdict->design.in_run) {
        is_beyond_noise = sd_compare_means_of_rounds(checking->verdict, checking->metric, medians);
        check->change_pct = medians->mean_change_pct;
    } else {
        struct sd_contrast gap = contrast_of_means(checking, medians, true);
        check->change_pct = 100 * expm1(contrast_of_means(checking, medians, false).difference);
        is_beyond_noise =
            sign * gap.difference > sd_one_sided_width(&gap, (struct sd_risk){MEAN_ALPHA, 1});
    }
    bool is_better = medians->result == SD_RESULT_BETTER;
    double allowed = is_better ? 0 : checking->verdict->margin_pct;
    if ((!is_better && !medians->no_worse) || !is_beyond_noise ||
        !(sign * check->change_pct > allowed))
        return;
    check->tripped = checking->arm->doubted = true;
    medians->result = is_better ? SD_RESULT_INCONCLUSIVE : medians->result;
    warn_of_doubt(
        checking, SD_WARN_WORSE_BY_MEAN,
        sd_format("the median of its steps changed by %+.2f%% but their mean by %+.2f%%, "
                  "so some steps are much slower; use --score mean to judge by total time",
                  medians->change_pct, check->change_pct));
}

void sd_check_mean(struct sd_verdict *verdict, struct sd_arm *arm)
{
    struct sd_comparison *medians = &verdict->comparisons.at[arm->first_comparison];
    if (sd_is_ruled_out(arm) || medians->cell || medians->scores[SD_TREATED].len == 0)
        return;
    SD_EACH (metric, &verdict->measured->metrics) {
        if (!guards_arm(metric, arm) || metric->guard.rule != SD_GUARD_MEAN)
            continue;
        struct checking checking = begin_check(verdict, arm, metric);
        check_mean(&checking, medians);
        end_check(&checking);
    }
}
