/*
 * The largest |t| of several tests that share one estimate of the noise. The tests are taken to be
 * otherwise independent, which is safe whatever their correlation (Sidak's inequality).
 */
#ifndef SD_STATS_MAX_T_H
#define SD_STATS_MAX_T_H

struct sd_max_t {
    double tests, df;
};

/* The chance that some test's |t| exceeds `t` when no arm has an effect. */
double sd_max_t_tail(struct sd_max_t family, double t);

/* Both are in standard errors. */
struct sd_thresholds {
    double critical;   /* where that chance is alpha */
    double detectable; /* the true difference that exceeds it four times in five */
};

struct sd_thresholds sd_max_t_thresholds(struct sd_max_t family, double alpha);

#endif
