/* A wave as Slurm jobs. They are known by their names, so a resumed sweep finds them again. */
#ifndef SD_EXPERIMENT_SLURM_H
#define SD_EXPERIMENT_SLURM_H

#include "analyze/experiment/plan.h"

/* What is known of the jobs of one wave. Begin with a zeroed one. */
struct sd_wave_jobs {
    SD_VEC(struct sd_followed_job) followed;
    int silences; /* of the controller, in a row */
};

struct sd_followed_job {
    char *id;    /* NULL until it is submitted or found */
    char *state; /* as last told */
    int submissions, patience;
};

/*
 * Looks at the queue once. It submits what is neither finished nor queued, submits again what was
 * pre-empted, and fails the run of a job that Slurm ended. Changes are told on standard error.
 */
int sd_slurm_tend(const struct sd_plan *plan, struct sd_ledger *ledger, int64_t wave,
                  struct sd_wave_jobs *jobs, struct sd_error *err);
void sd_wave_jobs_free(struct sd_wave_jobs *jobs);

#endif
