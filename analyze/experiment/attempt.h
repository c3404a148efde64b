/*
 * One attempt at one run. It is made by a process of its own, `stepdiff sweep-run`, on this machine
 * or in a Slurm job. If a local sweep is killed, that process stays just long enough to end the
 * job.
 */
#ifndef SD_EXPERIMENT_ATTEMPT_H
#define SD_EXPERIMENT_ATTEMPT_H

#include "analyze/experiment/plan.h"
#include "analyze/launch/launchers/launcher.h"

struct sd_attempt {
    struct sd_store store;
    struct sd_run_name run;
    double timeout_s; /* 0 for none */
    char **recording; /* options of `record`, then "--" and the command */
};

/* Returns the command and the variables that start that process. The caller frees both. */
struct sd_task sd_attempt_task(const struct sd_plan *plan, const struct sd_ledger *ledger,
                               struct sd_run_name run, int64_t slot);

/*
 * Returns 0 once the run is finished, well or not, and -1 on an error. Returns 1 if the run does
 * not count, because it was told to stop or its log could not be kept.
 */
int sd_attempt_make(const struct sd_attempt *attempt, struct sd_error *err);

#endif
