/* One figure for each run of a job, whether it has steps or cells. */
#ifndef SD_COMPARE_TREND_SCORES_H
#define SD_COMPARE_TREND_SCORES_H

#include "analyze/stats/noise.h"
#include "formats/model/measurements.h"

struct sd_run_costs {
    /*
     * By run: the mean logarithm of its scores, signed so that lower is better. NAN for a run that
     * failed or lacks one of the scores.
     */
    sd_reals costs;
    const struct sd_metric *first; /* of those scores; NULL if the runs have none */
    size_t metrics;
    double sign; /* turns a cost into the logarithm of a figure that runs like the first score */
};

/* Uses the tested scores that more than half of the usable runs have. Free `costs`. */
struct sd_run_costs sd_cost_runs(const struct sd_measurements *all);

#endif
