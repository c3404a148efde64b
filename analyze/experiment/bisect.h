/*
 * Finds the commit that slowed a job. It is a sweep whose control is the good end and whose arms
 * are commits, so it has the same launchers, and resumes in the same way.
 */
#ifndef SD_EXPERIMENT_BISECT_H
#define SD_EXPERIMENT_BISECT_H

#include "analyze/experiment/plan.h"
#include "analyze/report/bisect.h"
#include "analyze/stats/bisection.h"

struct sd_history_commit {
    char *hash, *subject;
    char *arm; /* its name as an arm */
    bool is_merge;
    /* From its runs. The strings belong to the evaluation. */
    int64_t failures;
    const char *failure;
    const struct sd_measured_arm *measured; /* NULL if it has not run */
};

struct sd_bisect {
    struct sd_plan *plan;
    struct sd_ledger *ledger;
    SD_VEC(struct sd_history_commit) history; /* oldest first, with both ends */
    struct sd_summary_cache cache;
    struct sd_evaluation evaluation;
    /* What the runs show. */
    struct sd_bisection search;
    bool *is_skipped;
    struct sd_ends_test ends;
    double *chances; /* NULL until the ends differ */
    const char *metric;
    double direction; /* -1 if the score is one of which more is better, else 1 */
    /* Set by sd_bisect_conclude. */
    struct sd_bisect_result result;
    struct sd_diff diff;
};

/* Lists the commits, and adds to the plan the ends and whatever its directory has tried already. */
int sd_bisect_plan(struct sd_bisect *bisect, const char *good, const char *bad,
                   struct sd_error *err);
/* Runs the search with the opened ledger, and concludes it. Free it whatever the result. */
int sd_bisect_run(struct sd_bisect *bisect, struct sd_error *err);
void sd_bisect_free(struct sd_bisect *bisect);

/* The rest are parts of sd_bisect_run. */
int sd_bisect_measure(struct sd_bisect *bisect, struct sd_error *err);
void sd_bisect_conclude(struct sd_bisect *bisect);
/* Turns a difference of costs into the change of the score. */
double sd_bisect_change_pct(const struct sd_bisect *bisect, double cost);

#endif
