/* The jobs of the waves that are being made, and what is done about each when the launcher reports
 * on it. */
#ifndef SD_EXPERIMENT_JOBS_H
#define SD_EXPERIMENT_JOBS_H

#include "analyze/experiment/plan.h"
#include "analyze/launch/launchers/launcher.h"

enum sd_job_phase {
    SD_PHASE_UNSENT,
    SD_PHASE_UNCONFIRMED, /* the launcher may have the job */
    SD_PHASE_ACCEPTED,    /* it took the job, and has not listed it yet */
    SD_PHASE_LISTED,
};

struct sd_wave_job {
    struct sd_job_reference reference;
    int64_t wave, slot;
    size_t first, end; /* its runs, by their place in the wave */
    enum sd_job_phase phase;
    double since;               /* when it was submitted or last seen alive */
    struct sd_job_status last;  /* as last told to the user */
    struct sd_job_status ended; /* an earlier job of this name, which is no longer followed */
    bool is_inherited;          /* from before the sweep was resumed, and not seen alive since */
    int losses, unconfirmed; /* how often it was lost, and how often a submission got no answer */
};

struct sd_wave_jobs {
    const struct sd_plan *plan;
    struct sd_ledger *ledger;
    int64_t first_wave, last_wave;
    struct sd_launcher launcher;
    SD_VEC(struct sd_wave_job) jobs;
};

/* Returns its wave. The address is good until the ledger's list of waves next grows. */
struct sd_wave *sd_job_wave(const struct sd_wave_jobs *all, const struct sd_wave_job *job);
/* Returns the job's first run that has not finished, or NULL. */
struct sd_wave_run *sd_job_due_run(const struct sd_wave_jobs *all, const struct sd_wave_job *job);
struct sd_run_name sd_job_due_name(const struct sd_wave_jobs *all, const struct sd_wave_job *job);

/* Submits the job's unfinished runs. */
enum sd_submission sd_job_submit(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                                 struct sd_error *err);
/* Acts on the launcher's report. A job that is to be submitted again becomes UNSENT. */
int sd_job_update(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                  struct sd_job_status status, struct sd_error *err);

#endif
