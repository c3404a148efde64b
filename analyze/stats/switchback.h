/*
 * Tests for a switchback experiment, in which the arms take turns inside one run. Each round gives
 * one difference, arm minus control. The order within a round is random, so without an effect each
 * difference is as likely to be positive as negative, however the steps depend on each other.
 */
#ifndef SD_STATS_SWITCHBACK_H
#define SD_STATS_SWITCHBACK_H

#include "analyze/stats/inference.h"
#include "analyze/stats/noise.h"

/* All but `estimate` are NAN if there are too few differences for an interval. */
struct sd_shift {
    double estimate, low, high;
    double p_value;    /* adjusted for the number of tests */
    double detectable; /* the smallest shift that so many differences find four times in five */
};

/* The fewest rounds with which the signed-rank test can reach its level. */
int64_t sd_fewest_rounds(struct sd_risk risk);

/*
 * Wilcoxon's signed-rank test, with the Hodges-Lehmann estimate and its interval. A difference of
 * zero counts against a claim. Sorts the differences.
 */
struct sd_shift sd_signed_rank_test(sd_reals *differences, struct sd_risk risk);

/* The t-test of their mean, whose standard error is taken to be at least `least_error`. */
struct sd_shift sd_mean_test(const sd_reals *differences, double least_error, struct sd_risk risk);

/* The standard deviation of the `count` differences from which sd_mean_test got that result. */
double sd_deviation_behind(struct sd_shift shift, size_t count, struct sd_risk risk);

/*
 * How many differences in all would probably give an interval that excludes zero or lies within the
 * margin, given the result of `count` of them.
 */
int64_t sd_differences_needed(struct sd_shift shift, size_t count, double margin);

/*
 * Whether coin tosses are an implausible source of these results: they are all equal, or they are
 * far too one-sided or too periodic. Each says whether the arm came before the control in a round.
 */
bool sd_order_has_pattern(const bool *arm_was_first, size_t rounds);

#endif
