/* Runs a whole experiment, wave by wave, and judges it. */
#ifndef SD_EXPERIMENT_SWEEP_H
#define SD_EXPERIMENT_SWEEP_H

#include "analyze/experiment/plan.h"
#include "analyze/report/report.h"

struct sd_sweep {
    struct sd_plan *plan;
    struct sd_ledger *ledger;
    struct sd_summary_cache cache;
    struct sd_evaluation evaluation; /* of the finished runs */
    bool has_verdict;
    struct sd_error no_verdict; /* why not */
    bool has_chosen_winners;
    double judging_s, judged_at_s; /* how long the last verdict took, and when it ended */
    bool is_stale;                 /* runs have finished since */
};

/* Returns 0 with a verdict, unless a screen kept nothing. Free the sweep whatever the result. */
int sd_sweep_run(struct sd_sweep *sweep, struct sd_error *err);
/* Writes the verdict, or else the screen. */
int sd_sweep_report(const struct sd_sweep *sweep, const struct sd_destination *to,
                    struct sd_error *err);
void sd_sweep_free(struct sd_sweep *sweep);

#endif
