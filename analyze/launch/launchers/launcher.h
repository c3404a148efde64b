/*
 * A launcher starts jobs somewhere, reports on them and cancels them. It keeps no state and makes
 * no decision: what to submit, and whether to submit it again, is the caller's choice.
 */
#ifndef SD_LAUNCH_LAUNCHERS_LAUNCHER_H
#define SD_LAUNCH_LAUNCHERS_LAUNCHER_H

#include "formats/base/error.h"

struct sd_task {
    sd_strings command;
    sd_strings variables; /* NAME=VALUE sets a variable, and NAME unsets it */
};

struct sd_job {
    const char *name;             /* by which the job can be found without its handle */
    SD_VEC(struct sd_task) tasks; /* they run in turn, until one fails */
    const sd_strings *options;    /* the user's options for the scheduler */
    const char *log_directory;    /* an absolute path, for the scheduler's own log */
};

enum sd_submission {
    SD_SUBMISSION_ACCEPTED,
    SD_SUBMISSION_UNCONFIRMED, /* the scheduler did not answer, so it may or may not have the job */
    SD_SUBMISSION_QUEUE_FULL,  /* it will take the job once others have ended */
    SD_SUBMISSION_REFUSED,
};

enum sd_job_state {
    SD_JOB_UNLISTED, /* the scheduler says nothing of it */
    SD_JOB_ACTIVE,   /* queued or running */
    SD_JOB_ENDING,
    SD_JOB_DONE,
    SD_JOB_FAILED,
    SD_JOB_CANCELLED,
    SD_JOB_LOST, /* through no fault of its own: it was pre-empted, or its node failed */
};

/* A handle is text, so that a ledger can keep it. */
struct sd_job_reference {
    char *name;
    char *handle; /* NULL if it is not known */
};

struct sd_job_status {
    enum sd_job_state state;
    char word[32];    /* the scheduler's name for the state */
    char handle[128]; /* of the job asked for, else of the newest of its name; empty if unlisted */
};

struct sd_launcher {
    const char *name;
    /* Its jobs wait in a queue and outlive us. Without one, it runs one job of one task at a time.
     */
    bool has_queue;
    /* Sets `handle` if it learns one, and `err` unless the job is accepted. */
    enum sd_submission (*submit)(const struct sd_job *job, char **handle, struct sd_error *err);
    /* Fills in a zeroed status for each job. Returns how many jobs the user has in all, or -1. */
    int (*poll)(const struct sd_job_reference *jobs, size_t count, struct sd_job_status *statuses,
                struct sd_error *err);
    /* Without a handle, cancels every job of that name. A job that has ended is no error. */
    int (*cancel)(struct sd_job_reference job, struct sd_error *err);
};

extern const struct sd_launcher sd_local_launcher, sd_slurm_launcher;

#endif
