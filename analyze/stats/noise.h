/* Estimates of the noise between runs that draw on more than one comparison. */
#ifndef SD_STATS_NOISE_H
#define SD_STATS_NOISE_H

#include <stdbool.h>

#include "formats/base/vec.h"

typedef SD_VEC(double) sd_reals;

/* Reorders the values. Returns NAN if there are none. */
double sd_median(sd_reals *values);

/* A noise that is known from experience is trusted like this many degrees of freedom. */
enum {
    SD_STATED_DF = 10
};

/* The variance of one run. It is unknown while `df` is 0. */
struct sd_noise {
    double variance, df;
};

struct sd_noise sd_blend_noise(struct sd_noise a, struct sd_noise b);
/* Whether `found` is larger than `expected` by a one-sided F test at level `alpha`. */
bool sd_noise_exceeds(struct sd_noise found, struct sd_noise expected, double alpha);

/*
 * Lenth's pseudo standard error: the standard deviation of values that centre on zero, but for a
 * few that are far from it. Overwrites the values.
 */
double sd_pseudo_error(sd_reals *values);

/* From successive differences of logarithms, so that a change of level counts only once. */
struct sd_noise sd_noise_of_series(const sd_reals *series);

struct sd_pooled_run {
    double value, order;
    size_t side; /* 0 for the control, and from 1 for the arms */
    size_t wave; /* a small number */
};

typedef SD_VEC(struct sd_pooled_run) sd_pooled_runs;

/*
 * Fits a term for each side and wave, and optionally the order, and pools the residuals. Every wave
 * holds the control. Overwrites the runs with their residuals.
 */
struct sd_noise sd_pool_noise(sd_pooled_runs *runs, bool fits_order);

#endif
