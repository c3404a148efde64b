/* From a contrast to an interval, a p-value, and what more runs could show. */
#ifndef SD_STATS_INFERENCE_H
#define SD_STATS_INFERENCE_H

#include <stdint.h>

#include "analyze/stats/contrast.h"

enum {
    /* A sequential experiment decides nothing before this wave. */
    SD_FIRST_LOOK = 3,
    /* An arm with more runs knows its own noise well enough, and shares none with other arms. */
    SD_MOST_POOLED_RUNS = 4,
};

/* How the chance of a false claim is shared out. */
struct sd_risk {
    double alpha;
    size_t tests;    /* at least 1 */
    bool sequential; /* each test is repeated after every wave */
};

struct sd_inference {
    double half_width; /* the interval is the difference, give or take this */
    double p_value;    /* below alpha exactly when the interval excludes zero */
    double detectable; /* the smallest difference that such runs find four times in five */
    /* For the one end of the interval that shows a difference on the contrast's skewed side. */
    double skewed_half_width;
};

/* Adjusts the p-value of one test, made after `wave`, so that it can be held against alpha. */
double sd_adjusted_p(double p_value, struct sd_risk risk, size_t wave);

/* All NAN if the contrast has no error, or it is too early to look. */
struct sd_inference sd_infer(const struct sd_contrast *contrast, struct sd_risk risk);

/* The half-width of a one-sided bound, at level `risk.alpha`. NAN as for sd_infer. */
double sd_one_sided_width(const struct sd_contrast *contrast, struct sd_risk risk);

/*
 * The half-width of the one-sided bound that clears a cell of a regression in a sequential
 * experiment. Every cell must clear, so alpha is not divided among them. NAN as for sd_infer.
 */
double sd_clearing_width(const struct sd_contrast *contrast, double alpha);

/*
 * The runs a side, in all and more than there are, after which the interval would probably either
 * exclude zero or lie within the margin, if the difference and the noise are what they seem.
 */
int64_t sd_runs_needed(const struct sd_contrast *contrast, struct sd_risk risk, double margin);

/* Welch's degrees of freedom are too generous to a small, noisy side: this is their limit. */
double sd_df_cap(double fewest_runs);

#endif
