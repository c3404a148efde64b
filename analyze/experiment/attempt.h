/*
 * One attempt at one run. It is made by a process of its own, `stepdiff sweep-run`, here or in a
 * Slurm job, which outlives the sweep just long enough to end the job.
 */
#ifndef SD_EXPERIMENT_ATTEMPT_H
#define SD_EXPERIMENT_ATTEMPT_H

#include "analyze/experiment/plan.h"

struct sd_attempt {
    struct sd_store store;
    struct sd_run_name run;
    double timeout_s; /* 0 for none */
    char **recording; /* options of `record`, then "--" and the command */
};

/* The words that start that process. The caller gives it the arm's environment. */
void sd_attempt_command(const struct sd_plan *plan, const struct sd_ledger *ledger,
                        struct sd_run_name run, sd_strings *words);

/* Returns 0 once the run is finished, well or not; 1 if it was told to stop; or -1. */
int sd_attempt_make(const struct sd_attempt *attempt, struct sd_error *err);

/* Starts that process on this machine, and waits for it. */
int sd_attempt_here(const struct sd_plan *plan, const struct sd_ledger *ledger,
                    struct sd_run_name run, struct sd_error *err);

#endif
