/*
 * One linear model covers every design, and each side keeps its own variance. Without waves this
 * is Welch's test, and with one run a side in each wave it is the paired t-test.
 */
#include "analyze/stats/contrast.h"

#include <float.h>
#include <math.h>

#include "analyze/stats/fit.h"
#include "analyze/stats/inference.h"

enum {
    SPARE_DF_FOR_ORDER = 2,
    /* With this many degrees of freedom within waves, the drift between them is left out. */
    AMPLE_DF = 4,
};

/* The runs of one side in one wave. */
struct group {
    double runs;
    struct sd_observation sum;
};

struct layout {
    size_t wave_limit;
    struct group (*groups)[SD_ROLES];
    size_t waves[SD_ROLES], shared_waves;
    size_t runs[SD_ROLES], shared_runs[SD_ROLES];
    bool ordered; /* every run's order is known */
};

static struct layout lay_out(const sd_observations *observations)
{
    struct layout layout = {.wave_limit = sd_wave_limit(observations), .ordered = true};
    layout.groups = sd_alloc(layout.wave_limit, sizeof *layout.groups);
    SD_EACH (run, observations) {
        if (run->set_aside)
            continue;
        struct group *group = &layout.groups[run->wave][run->role];
        layout.waves[run->role] += group->runs++ == 0;
        layout.runs[run->role]++;
        layout.ordered &= run->order > 0;
        group->sum.value += run->value;
        group->sum.order += run->order;
        group->sum.own_error += run->own_error * run->own_error;
        group->sum.rounding += run->rounding;
    }
    for (size_t wave = 0; wave < layout.wave_limit; wave++) {
        const struct group *groups = layout.groups[wave];
        if (groups[SD_CONTROL].runs == 0 || groups[SD_TREATED].runs == 0)
            continue;
        layout.shared_waves++;
        for (int role = 0; role < SD_ROLES; role++)
            layout.shared_runs[role] += (size_t)groups[role].runs;
    }
    return layout;
}

/*
 * Unless both sides repeat within waves, residuals mix their noise, and only the differences of
 * the waves' means have a variance that can be trusted. Sides that never share a wave are
 * confounded with the waves, whose drift only the waves' means can show.
 */
static bool waves_are_the_units(const struct layout *layout)
{
    size_t waves = layout->shared_waves;
    if (waves == 0)
        return true;
    size_t fewest = SD_MIN(layout->shared_runs[SD_CONTROL], layout->shared_runs[SD_TREATED]);
    return waves > 1 && fewest < 2 * waves - 1;
}

static void take_means(const struct layout *layout, sd_observations *means)
{
    for (size_t wave = 0; wave < layout->wave_limit; wave++) {
        for (int role = 0; role < SD_ROLES; role++) {
            const struct group *group = &layout->groups[wave][role];
            if (group->runs == 0)
                continue;
            sd_push(means, (struct sd_observation){
                               .value = group->sum.value / group->runs,
                               .role = (enum sd_role)role,
                               .wave = wave,
                               .order = group->sum.order / group->runs,
                               .own_error = sqrt(group->sum.own_error) / group->runs,
                               .rounding = group->sum.rounding / group->runs,
                               .averaged = group->runs,
                           });
        }
    }
}

static void fit_design(const sd_observations *units, const struct layout *layout,
                       struct sd_fit *fit)
{
    unsigned terms = layout->shared_waves > 0 ? SD_FIT_WAVES : SD_FIT_FLAT;
    if (layout->shared_waves > 0 && layout->ordered && sd_fit(units, terms | SD_FIT_ORDER, fit) &&
        fit->df >= SPARE_DF_FOR_ORDER)
        return;
    sd_fit(units, terms, fit);
}

/*
 * With one shared wave no residual mixes the sides, so all of a side's runs tell of its noise.
 * Where few of them share a wave, their scatter across waves stands in: it holds the drift as
 * well, so it errs on the safe side.
 */
static struct sd_scatter noise_of(const sd_observations *units, const struct sd_fit *fit,
                                  enum sd_role role)
{
    struct sd_scatter within = sd_scatter_of(units, fit, role, fit->shared_waves > 1);
    if (fit->shared_waves > 1 || within.df >= AMPLE_DF)
        return within;
    struct sd_fit flat = {0};
    sd_fit(units, SD_FIT_FLAT, &flat);
    struct sd_scatter across = sd_scatter_of(units, &flat, role, false);
    sd_vec_free(&flat.rows);
    bool spans_waves = across.df - within.df > 1 - SD_NO_FREEDOM + !isnan(fit->order_effect);
    return spans_waves && across.df > 2 * within.df - SD_NO_FREEDOM ? across : within;
}

/* What one side adds to the variance of the difference. */
struct side_variance {
    struct sd_scatter noise;
    double run_variance, variance;
    double run_weight, least; /* as in the contrast */
    bool limited_by_steps;
};

static void weigh(const sd_observations *units, const struct sd_fit *fit, enum sd_role role,
                  struct side_variance *side)
{
    double weights = 0, rounding = 0, own_error = 0, lowest = INFINITY, highest = -INFINITY;
    size_t compared = 0;
    for (size_t i = 0; i < SD_MIN(fit->rows.len, units->len); i++) {
        const struct sd_observation *run = &units->at[i];
        if (run->role != role)
            continue;
        weights += fit->rows.at[i].weight * fit->rows.at[i].weight;
        side->run_weight += pow(fit->rows.at[i].weight, 2) / fmax(run->averaged, 1);
        if (!fit->rows.at[i].compared)
            continue;
        compared++;
        rounding = fmax(rounding, run->rounding);
        own_error = run->own_error;
        lowest = fmin(lowest, run->value);
        highest = fmax(highest, run->value);
    }
    double rounding_variance = fmax(rounding * rounding / 12, DBL_EPSILON * DBL_EPSILON);
    side->run_variance = fmax(side->run_variance, rounding_variance);
    side->least = rounding_variance * weights;
    /* Equal scores were all rounded the same way, so that error does not average out. */
    if (lowest == highest)
        side->least = fmax(side->least, rounding_variance);
    side->variance = fmax(side->run_variance * weights, side->least);
    if (compared == 1) {
        side->limited_by_steps = own_error * own_error > side->variance;
        side->least = fmax(side->least, own_error * own_error);
        side->variance = fmax(side->variance, side->least);
    }
}

/* Satterthwaite's approximation, unless one side borrowed its noise from the other. */
static double degrees_of_freedom(const struct side_variance sides[SD_ROLES])
{
    double variance = 0, instability = 0;
    for (int role = 0; role < SD_ROLES; role++) {
        if (sides[role].noise.df <= SD_NO_FREEDOM)
            return fmax(1, sides[!role].noise.df);
        variance += sides[role].variance;
        instability += sides[role].variance * sides[role].variance / sides[role].noise.df;
    }
    size_t fewest = SD_MIN(sides[SD_CONTROL].noise.runs, sides[SD_TREATED].noise.runs);
    return fmax(1, fmin(variance * variance / instability, sd_df_cap((double)fewest)));
}

static void estimate_error(const sd_observations *units, const struct sd_fit *fit,
                           struct sd_contrast *contrast)
{
    struct side_variance sides[SD_ROLES] = {{.noise = noise_of(units, fit, SD_CONTROL)},
                                            {.noise = noise_of(units, fit, SD_TREATED)}};
    bool is_known = true;
    for (int role = 0; role < SD_ROLES; role++) {
        struct side_variance *side = &sides[role];
        bool borrows = side->noise.df <= SD_NO_FREEDOM;
        side->run_variance = sd_scatter_variance(borrows ? sides[!role].noise : side->noise);
        is_known &= !isnan(side->run_variance);
        weigh(units, fit, (enum sd_role)role, side);
        contrast->sides[role].weight = side->run_weight;
        contrast->sides[role].least = side->least;
    }
    if (!is_known)
        return;
    const struct side_variance *control = &sides[SD_CONTROL], *treated = &sides[SD_TREATED];
    contrast->error = sqrt(control->variance + treated->variance);
    contrast->pair_sd = sqrt(control->run_variance + treated->run_variance);
    contrast->control_variance = control->run_variance;
    contrast->df = degrees_of_freedom(sides);
    contrast->limited_by_steps = control->limited_by_steps || treated->limited_by_steps;
}

struct sd_contrast sd_contrast_of(const sd_observations *observations)
{
    struct layout layout = lay_out(observations);
    sd_observations means = {0};
    const sd_observations *units = observations;
    if (waves_are_the_units(&layout)) {
        take_means(&layout, &means);
        units = &means;
    }
    struct sd_fit fit = {0};
    fit_design(units, &layout, &fit);
    struct sd_contrast contrast = {
        .difference = fit.difference,
        .error = NAN,
        .df = NAN,
        .pair_sd = NAN,
        .control_variance = NAN,
        .shared_waves = layout.shared_waves,
        .look = layout.shared_waves ? layout.shared_waves
                                    : SD_MIN(layout.waves[SD_CONTROL], layout.waves[SD_TREATED]),
        .order_effect = fit.order_effect,
    };
    memcpy(contrast.runs, layout.shared_waves ? layout.shared_runs : layout.runs,
           sizeof contrast.runs);
    estimate_error(units, &fit, &contrast);
    sd_vec_free(&fit.rows);
    sd_vec_free(&means);
    free(layout.groups);
    return contrast;
}

void sd_set_noise(struct sd_contrast *contrast, double variance, double df)
{
    double sum = 0;
    for (int role = 0; role < SD_ROLES; role++)
        sum += fmax(variance * contrast->sides[role].weight, contrast->sides[role].least);
    contrast->error = sqrt(sum);
    contrast->pair_sd = sqrt(2 * variance);
    contrast->df = df;
}
