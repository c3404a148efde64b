#include "analyze/stats/inference.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#include "analyze/stats/max_t.h"

static const double POWER = 0.8;
/*
 * The look after wave k gets 0.6 / k of alpha, which adds up to 0.96 by the twelfth wave. From
 * there the shares fall with the cube of k. They add up to 0.28 more, but a late look sees nearly
 * the same runs as the one before and spends far less than its share; `make calibrate` checks the
 * total.
 */
static const double LOOK_SHARE = 0.6, LAST_FULL_LOOK = 12;
static const double CLEARING_SHARE = 0.25, LAST_FULL_CLEARING = 20;
/* Taking the larger of two estimates of the noise widens an interval by about this much. */
static const double GUARD_COST = 1.15;

enum {
    RUNS_THAT_SHOW_NOISE = 3,
    MOST_RUNS_NEEDED = 1000000,
};

double sd_df_cap(double fewest_runs)
{
    return fmax(1, 2 * fewest_runs - 3.5);
}

static double fading(double wave, double last_full)
{
    return wave > last_full ? pow(last_full / wave, 3) : 1;
}

/* The part of alpha that one test may spend (Bonferroni). */
static double share_of(struct sd_risk risk, double wave)
{
    double look = LOOK_SHARE / fmin(wave, LAST_FULL_LOOK) * fading(wave, LAST_FULL_LOOK);
    return (risk.sequential ? look : 1) / (double)risk.tests;
}

static double critical_t(struct sd_risk risk, double wave, double df)
{
    return gsl_cdf_tdist_Qinv(risk.alpha * share_of(risk, wave) / 2, df);
}

static double detectable_t(struct sd_risk risk, double wave, double df)
{
    return critical_t(risk, wave, df) + gsl_cdf_tdist_Pinv(POWER, df);
}

static bool is_too_early(struct sd_risk risk, size_t wave)
{
    return risk.sequential && wave < SD_FIRST_LOOK;
}

double sd_adjusted_p(double p_value, struct sd_risk risk, size_t wave)
{
    if (isnan(p_value) || is_too_early(risk, wave))
        return NAN;
    return fmin(1, p_value / share_of(risk, (double)wave));
}

/* Tests that share their noise pool their parts of alpha, and are judged by the largest t. */
static void apply_max_t(const struct sd_contrast *contrast, struct sd_risk risk,
                        struct sd_inference *inference)
{
    struct sd_max_t family = {(double)contrast->sharers, contrast->df};
    double share = share_of(risk, (double)contrast->look) * family.tests;
    struct sd_thresholds thresholds = sd_max_t_thresholds(family, risk.alpha * share);
    inference->half_width = thresholds.critical * contrast->error;
    inference->detectable =
        thresholds.detectable * contrast->error * (contrast->is_guarded ? GUARD_COST : 1);
    if (!contrast->skewed_side)
        inference->skewed_half_width = inference->half_width;
    if (!(contrast->difference * contrast->skewed_side > 0))
        inference->p_value =
            fmin(1, sd_max_t_tail(family, fabs(contrast->difference) / contrast->error) / share);
}

struct sd_inference sd_infer(const struct sd_contrast *contrast, struct sd_risk risk)
{
    double wave = (double)contrast->look, df = contrast->df;
    if (isnan(contrast->error) || is_too_early(risk, contrast->look))
        return (struct sd_inference){NAN, NAN, NAN, NAN};
    double tail = gsl_cdf_tdist_Q(fabs(contrast->difference) / contrast->error, df);
    struct sd_inference inference = {
        .half_width = critical_t(risk, wave, df) * contrast->error,
        .p_value = sd_adjusted_p(2 * tail, risk, contrast->look),
        .detectable = detectable_t(risk, wave, df) * contrast->error,
    };
    inference.skewed_half_width = inference.half_width;
    if (contrast->sharers > 0)
        apply_max_t(contrast, risk, &inference);
    return inference;
}

double sd_one_sided_width(const struct sd_contrast *contrast, struct sd_risk risk)
{
    risk.alpha *= 2;
    return sd_infer(contrast, risk).half_width;
}

double sd_clearing_width(const struct sd_contrast *contrast, double alpha)
{
    double share = CLEARING_SHARE * fading((double)contrast->look, LAST_FULL_CLEARING);
    return contrast->look < SD_FIRST_LOOK
               ? NAN
               : sd_one_sided_width(contrast, (struct sd_risk){alpha * share, 1});
}

static bool would_settle(const struct sd_contrast *contrast, struct sd_risk risk, double margin,
                         double runs)
{
    double size = fabs(contrast->difference);
    bool paired = risk.sequential || contrast->shared_waves > 1;
    double df = paired ? fmax(1, runs - 1 - !isnan(contrast->order_effect)) : sd_df_cap(runs);
    bool is_pooled = contrast->sharers > 1 && runs <= SD_MOST_POOLED_RUNS;
    df = (is_pooled ? (double)contrast->sharers * (runs - 1) : df) + contrast->prior_df;
    double detectable = detectable_t(risk, runs, df) * contrast->pair_sd / sqrt(runs) *
                        (is_pooled ? GUARD_COST : 1);
    return detectable <= fmax(size, margin - size);
}

int64_t sd_runs_needed(const struct sd_contrast *contrast, struct sd_risk risk, double margin)
{
    int64_t too_few = (int64_t)SD_MIN(contrast->runs[SD_CONTROL], contrast->runs[SD_TREATED]);
    if (risk.sequential)
        too_few = SD_MAX(too_few, SD_FIRST_LOOK - 1);
    if (isnan(contrast->pair_sd))
        return SD_MAX(too_few + 1, RUNS_THAT_SHOW_NOISE);
    int64_t enough = too_few + 1;
    while (enough < MOST_RUNS_NEEDED && !would_settle(contrast, risk, margin, (double)enough)) {
        too_few = enough;
        enough = SD_MIN(2 * enough, MOST_RUNS_NEEDED);
    }
    while (enough - too_few > 1) {
        int64_t middle = (too_few + enough) / 2;
        if (would_settle(contrast, risk, margin, (double)middle))
            enough = middle;
        else
            too_few = middle;
    }
    return enough;
}
