#include "analyze/stats/screening.h"

#include <gsl/gsl_linalg.h>
#include <gsl/gsl_randist.h>
#include <math.h>

#include "analyze/stats/noise.h"
#include "formats/base/macros.h"

/* Keeps the equations solvable where an effect is not determined, which then shows as a huge
 * variance. */
static const double RIDGE = 1e-7, UNDETERMINED = 100;
/* Of an effect, in variances of a run. Sixteen orthogonal runs give 0.25. */
static const double MOST_VARIANCE = 0.7;
static const double AMPLE_DF = 4;

enum {
    FEWEST_ROWS = 16,
    MOST_ROWS = 64,
    MOST_TERMS = SD_MOST_SCREENED + MOST_ROWS / SD_SCREEN_WAVE_RUNS,
    SHUFFLES = 2000,
};

struct solution {
    double sizes[MOST_TERMS], variances[MOST_TERMS];
    struct sd_noise residual;
};

static double term_of(const struct sd_screen_row *row, size_t settings, size_t term)
{
    return term < settings ? (row->on & sd_setting(term)) != 0 : row->wave == term - settings;
}

/* Least squares with a term for each setting and then one for each wave. */
static struct solution solve(const sd_screen_design *rows, size_t settings)
{
    size_t terms = settings + 1;
    SD_EACH (row, rows)
        terms = SD_MAX(terms, settings + row->wave + 1);
    double products[MOST_TERMS * MOST_TERMS] = {0}, sums[MOST_TERMS] = {0};
    for (size_t i = 0; i < terms; i++) {
        products[i * terms + i] = RIDGE;
        SD_EACH (row, rows) {
            if (term_of(row, settings, i) == 0)
                continue;
            sums[i] += row->value - rows->at[0].value;
            for (size_t j = 0; j < terms; j++)
                products[i * terms + j] += term_of(row, settings, j);
        }
    }
    gsl_matrix_view inverse = gsl_matrix_view_array(products, terms, terms);
    gsl_linalg_cholesky_decomp1(&inverse.matrix);
    gsl_linalg_cholesky_invert(&inverse.matrix);
    struct solution solution = {.residual.df = (double)rows->len};
    for (size_t i = 0; i < terms; i++) {
        solution.variances[i] = products[i * terms + i];
        solution.residual.df -= 1 - RIDGE * solution.variances[i];
        for (size_t j = 0; j < terms; j++)
            solution.sizes[i] += products[i * terms + j] * sums[j];
    }
    solution.residual.df = round(solution.residual.df);
    SD_EACH (row, rows) {
        double residual = row->value - rows->at[0].value;
        for (size_t i = 0; i < terms; i++)
            residual -= solution.sizes[i] * term_of(row, settings, i);
        solution.residual.variance += residual * residual / fmax(solution.residual.df, 1);
    }
    return solution;
}

size_t sd_screen_rows(size_t settings)
{
    if (settings < 2 || settings > SD_MOST_SCREENED)
        return 0;
    return settings <= FEWEST_ROWS - FEWEST_ROWS / SD_SCREEN_WAVE_RUNS ? FEWEST_ROWS
                                                                       : 2 * FEWEST_ROWS;
}

/*
 * The columns of a Hadamard matrix, but for every fourth: those tell the waves apart. Columns with
 * an odd number of bits come first, since no two of them interact like a third.
 */
static void lay_out_orthogonal(size_t settings, size_t count, sd_screen_design *design)
{
    design->len = 0;
    for (unsigned row = 0; row < count; row++) {
        sd_settings on = 0;
        size_t setting = 0;
        for (int parity = 1; parity >= 0; parity--)
            for (unsigned column = 1; column < count && setting < settings; column++)
                if (column % SD_SCREEN_WAVE_RUNS && __builtin_parity(column) == parity)
                    on |= (sd_settings)__builtin_parity(row & column) << setting++;
        sd_push(design, (struct sd_screen_row){on, row / SD_SCREEN_WAVE_RUNS});
    }
}

/* Draws anew, for each row but the first, which of the settings that exclude others are on. */
static void deal_exclusive(size_t settings, const sd_settings *excludes, gsl_rng *random,
                           sd_screen_design *design)
{
    size_t order[SD_MOST_SCREENED], count = 0;
    sd_settings exclusive = 0;
    for (size_t j = 0; j < settings; j++) {
        exclusive |= excludes[j] ? sd_setting(j) : 0;
        order[count] = j;
        count += excludes[j] != 0;
    }
    for (size_t row = 1; row < design->len; row++) {
        sd_settings *on = &design->at[row].on;
        *on &= ~exclusive;
        gsl_ran_shuffle(random, order, count, sizeof *order);
        for (size_t i = 0; i < count; i++) {
            /* These odds leave a group all off in about a third of the rows. */
            double rivals = __builtin_popcount(excludes[order[i]]);
            if (!(*on & excludes[order[i]]) && gsl_rng_uniform(random) < 1 / (rivals + 1.5))
                *on |= sd_setting(order[i]);
        }
    }
}

static double worst_variance(const sd_screen_design *design, size_t settings)
{
    struct solution solution = solve(design, settings);
    double worst = 0;
    for (size_t j = 0; j < settings; j++)
        worst = fmax(worst, solution.variances[j]);
    return worst;
}

/* Keeps the best of many random designs. Returns the largest variance of an effect in it. */
static double search(size_t settings, const sd_settings *excludes, sd_screen_design *design)
{
    struct sd_screen_row best[MOST_ROWS];
    double least = INFINITY;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(random, 1);
    for (int i = 0; i < SHUFFLES; i++) {
        deal_exclusive(settings, excludes, random, design);
        /* Rounding must not choose among equals, or another machine could not resume. */
        double variance = worst_variance(design, settings);
        if (i == 0 || variance < least * (1 - 1e-4)) {
            least = variance;
            memcpy(best, design->at, design->len * sizeof *best);
        }
    }
    gsl_rng_free(random);
    memcpy(design->at, best, design->len * sizeof *best);
    return least;
}

void sd_design_screen(size_t settings, const sd_settings *excludes, sd_screen_design *design)
{
    sd_settings any = 0;
    for (size_t j = 0; j < settings; j++)
        any |= excludes[j];
    for (size_t count = sd_screen_rows(settings); count && count <= MOST_ROWS; count *= 2) {
        lay_out_orthogonal(settings, count, design);
        if (!any || search(settings, excludes, design) <= MOST_VARIANCE)
            return;
    }
}

/* With few spare runs, the noise comes from the effects themselves: most settings do nothing. */
void sd_fit_screen(const sd_screen_design *rows, size_t settings, struct sd_screen_effect *effects)
{
    struct solution solution = solve(rows, settings);
    sd_reals scaled = {0};
    for (size_t j = 0; j < settings; j++)
        if (solution.variances[j] < UNDETERMINED)
            sd_push(&scaled, solution.sizes[j] / sqrt(solution.variances[j]));
    double noise = sqrt(solution.residual.variance);
    if (solution.residual.df < AMPLE_DF) {
        if (solution.residual.df > 0)
            sd_push(&scaled, noise);
        noise = sd_pseudo_error(&scaled);
    }
    sd_vec_free(&scaled);
    for (size_t j = 0; j < settings; j++) {
        /* The least error stands in for the rounding of scores that have no noise at all. */
        double error = fmax(noise * sqrt(solution.variances[j]), 1e-6);
        effects[j] = solution.variances[j] < UNDETERMINED
                         ? (struct sd_screen_effect){solution.sizes[j], error}
                         : (struct sd_screen_effect){NAN, NAN};
    }
}

sd_settings sd_keep_settings(const struct sd_screen_effect *effects, size_t settings,
                             const sd_settings *excludes)
{
    sd_settings kept = 0, closed = 0;
    for (;;) {
        size_t best = settings;
        for (size_t j = 0; j < settings; j++)
            if (!(closed & sd_setting(j)) && effects[j].size < -effects[j].error &&
                (best == settings || effects[j].size < effects[best].size))
                best = j;
        if (best == settings)
            return kept;
        kept |= sd_setting(best);
        closed |= sd_setting(best) | excludes[best];
    }
}
