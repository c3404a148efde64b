/* When did a job's speed change, and what else changed then? */
#ifndef SD_COMPARE_TREND_TREND_H
#define SD_COMPARE_TREND_TREND_H

#include "analyze/compare/trend/scores.h"
#include "analyze/compare/verdict/verdict.h"

/* A recorded setting or version that differs from one run to the next. */
struct sd_shifted_fact {
    struct sd_difference difference;
    const struct sd_measured_run *first; /* that has the new value */
};

struct sd_level_change {
    size_t index;         /* in the measured runs, of the first at the new level */
    size_t previous;      /* likewise, of the last scored run at the old level */
    double before, after; /* the median scores of the two levels */
    double change_pct, p_value;
    bool is_worse;
    SD_VEC(struct sd_shifted_fact) facts; /* that changed at this run or close to it */
    struct sd_diff *diff;                 /* of the runs on either side; NULL for a table */
};

struct sd_job_trend {
    const struct sd_measurements *measured; /* borrowed */
    const char *metric, *unit;
    bool higher_is_better;
    size_t metrics;  /* with several, a score is their geometric mean */
    sd_reals scores; /* by run; NAN where it has none */
    size_t scored_runs;
    double level;     /* the median score since the last change */
    double noise_pct; /* between runs */
    double alpha, margin_pct;
    SD_VEC(struct sd_level_change) changes;
    bool passes_gate;
    sd_warnings warnings;
};

/* The runs are one job's, in order. Fails if too few have a score. Free it whatever the result. */
int sd_find_trend(const struct sd_measurements *measured, const struct sd_policy *policy,
                  struct sd_job_trend *trend, struct sd_error *err);
void sd_job_trend_free(struct sd_job_trend *trend);

#endif
