/* What an experiment could detect before it is run, and which design would detect more. */
#ifndef SD_STATS_POWER_H
#define SD_STATS_POWER_H

#include "analyze/stats/inference.h"

/* An experiment in which the control runs once in every wave. */
struct sd_outline {
    int64_t arms, runs_an_arm, waves;
    bool steady;
    double prior_df; /* 0 unless the noise is known beforehand */
    struct sd_risk risk;
};

/*
 * The change that is found four times in five, in standard deviations between runs. Returns NAN if
 * the design gives no interval.
 */
double sd_outline_detects(struct sd_outline outline);

/* The cheapest designs that find a gain four times in five. A count of 0 means that none does. */
struct sd_better_design {
    double gain_pct, noise_pct;
    int64_t arms;
    int64_t waves, runs; /* with every arm in every wave */
    /* With --screen. These are 0 unless it takes fewer runs. */
    int64_t screen_runs, confirming_waves;
    bool suits_in_run; /* the arms could take turns inside one run instead */
};

/* Keeps the arms, the prior and the risk of `now`, and chooses a fixed number of waves. */
struct sd_better_design sd_find_better_design(struct sd_outline now, double noise_pct,
                                              double margin_pct);

/* What to multiply an estimated noise by, so that the true noise is less four times in five. */
double sd_noise_allowance(double df);

#endif
