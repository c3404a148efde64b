#include "analyze/stats/noise.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "formats/base/macros.h"

/* A job changes over the months, so a long history is not trusted more than this. */
static const double MOST_HISTORY_DF = 20;
/* A jump between runs is a stall or a new level, if it is this large and this many medians. */
static const double LEAST_JUMP = 0.05, JUMP_IN_MEDIANS = 9;

enum {
    MOST_PASSES = 200
};

double sd_median(sd_reals *values)
{
    return values->len ? gsl_stats_median(values->at, 1, values->len) : NAN;
}

struct sd_noise sd_blend_noise(struct sd_noise a, struct sd_noise b)
{
    if (!(a.df > 0) || !(b.df > 0))
        return a.df > 0 ? a : b;
    return (struct sd_noise){(a.variance * a.df + b.variance * b.df) / (a.df + b.df), a.df + b.df};
}

bool sd_noise_exceeds(struct sd_noise found, struct sd_noise expected, double alpha)
{
    return found.df > 0 && expected.df > 0 && found.variance > expected.variance &&
           !(gsl_cdf_fdist_Q(fmin(found.variance / expected.variance, 1e30), found.df,
                             expected.df) >= alpha);
}

double sd_pseudo_error(sd_reals *values)
{
    SD_EACH (value, values)
        *value = fabs(*value);
    double limit = 3.75 * sd_median(values);
    sd_reals kept = {values->at};
    SD_EACH (value, values)
        if (*value <= limit)
            kept.at[kept.len++] = *value;
    return 1.5 * sd_median(&kept);
}

struct sd_noise sd_noise_of_series(const sd_reals *series)
{
    sd_reals jumps = {0};
    for (size_t i = 1; i < series->len; i++)
        sd_push(&jumps, fabs(series->at[i] - series->at[i - 1]));
    double limit = fmax(LEAST_JUMP, JUMP_IN_MEDIANS * sd_median(&jumps)), squares = 0, count = 0;
    SD_EACH (jump, &jumps) {
        squares += *jump <= limit ? *jump * *jump : 0;
        count += *jump <= limit;
    }
    sd_vec_free(&jumps);
    /* Neighbouring differences share a run, so each is worth two thirds of a degree of freedom. */
    return (struct sd_noise){squares / count / 2, fmin(MOST_HISTORY_DF, floor(2 * count / 3))};
}

/* Sums over the runs of one side or of one wave. */
struct level {
    double runs, value, order;
};

/* Subtracts each level's mean from its runs. Returns the largest change. */
static double centre(sd_pooled_runs *runs, bool by_wave, struct level *levels, size_t count)
{
    memset(levels, 0, count * sizeof *levels);
    SD_EACH (run, runs) {
        struct level *level = &levels[by_wave ? run->wave : run->side];
        *level =
            (struct level){level->runs + 1, level->value + run->value, level->order + run->order};
    }
    double largest = 0;
    SD_EACH (run, runs) {
        const struct level *level = &levels[by_wave ? run->wave : run->side];
        run->value -= level->value / level->runs;
        run->order -= level->order / level->runs;
        largest = fmax(largest, (fabs(level->value) + fabs(level->order)) / level->runs);
    }
    return largest;
}

/* Returns false if the sides and waves already explain the order. */
static bool remove_order(sd_pooled_runs *runs)
{
    double squares = 0, products = 0;
    SD_EACH (run, runs) {
        squares += run->order * run->order;
        products += run->order * run->value;
    }
    if (squares < 1e-6)
        return false;
    SD_EACH (run, runs)
        run->value -= products / squares * run->order;
    return true;
}

/*
 * Many control runs with little noise must not make a few runs of the arms look precise. Where the
 * control has more runs than any arm, it may raise the estimate, but adds no confidence in it.
 */
static struct sd_noise weigh_sides(const sd_pooled_runs *runs, const struct level *sides,
                                   size_t count, double df)
{
    double arms = 0, largest = 0, control = sides[0].runs - 1, squares = 0, arm_squares = 0;
    for (size_t i = 1; i < count; i++) {
        arms += fmax(sides[i].runs - 1, 0);
        largest = fmax(largest, sides[i].runs - 1);
    }
    SD_EACH (run, runs) {
        squares += run->value * run->value;
        arm_squares += run->side ? run->value * run->value : 0;
    }
    struct sd_noise noise = {squares / df, df};
    if (control > largest) {
        noise.df *= arms / (arms + control);
        noise.variance = fmax(noise.variance, arm_squares / noise.df);
    }
    return noise.df >= 1 ? noise : (struct sd_noise){0};
}

/* Centring by wave and by side in turn converges to least squares; in one pass, if balanced. */
struct sd_noise sd_pool_noise(sd_pooled_runs *runs, bool fits_order)
{
    size_t waves = 1, sides = 1;
    SD_EACH (run, runs) {
        waves = SD_MAX(waves, run->wave + 1);
        sides = SD_MAX(sides, run->side + 1);
    }
    struct level *levels = sd_alloc(waves + sides, sizeof *levels);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double moved = centre(runs, true, levels + sides, waves);
        if (fmax(moved, centre(runs, false, levels, sides)) < 1e-10)
            break;
    }
    double df = (double)runs->len + 1 - (fits_order && remove_order(runs));
    for (size_t i = 0; i < waves + sides; i++)
        df -= levels[i].runs > 0;
    struct sd_noise noise = weigh_sides(runs, levels, sides, df);
    free(levels);
    return noise;
}
