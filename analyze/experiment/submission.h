/* Builds and submits a job, and collects the result of a job that ran as a script. */
#ifndef SD_EXPERIMENT_SUBMISSION_H
#define SD_EXPERIMENT_SUBMISSION_H

#include "analyze/experiment/jobs.h"

/* Submits the job's unfinished runs, and sets its handle. */
enum sd_submission sd_submit(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                             struct sd_error *err);

/* Returns the absolute path of the latest attempt at the job's due run, or NULL. */
char *sd_job_last_attempt(const struct sd_wave_jobs *all, const struct sd_wave_job *job);

enum sd_collection {
    SD_COLLECTION_FAILED = -1,
    SD_COLLECTION_FINISHED,  /* the run has its result, good or bad */
    SD_COLLECTION_NO_RESULT, /* the script never ran, or was stopped */
    SD_COLLECTION_NO_ANSWER, /* the launcher did not give the output; `err` says why */
};

/* Finishes the run of a script that has ended, from its output. */
enum sd_collection sd_collect_script(const struct sd_wave_jobs *all, const struct sd_wave_job *job,
                                     struct sd_error *err);

/* Appends the last lines of a job's output if its script never started, since they may say why. */
void sd_add_launchers_lines(struct sd_text *failure, const struct sd_wave_jobs *all,
                            const struct sd_wave_job *job);

#endif
