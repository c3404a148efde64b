/*
 * A launcher starts jobs somewhere, reports on them and cancels them. It keeps no state and makes
 * no decision: what to submit, and whether to submit it again, is the caller's choice.
 */
#ifndef SD_LAUNCH_LAUNCHERS_LAUNCHER_H
#define SD_LAUNCH_LAUNCHERS_LAUNCHER_H

#include "formats/base/error.h"

enum {
    SD_HANDLE_SIZE = 256
};

struct sd_task {
    sd_strings command;
    sd_strings variables;  /* NAME=VALUE sets a variable, and NAME unsets it */
    const char *directory; /* where it runs; NULL for the working directory */
};

struct sd_job {
    const char *name;             /* by which the job can be found without its handle */
    SD_VEC(struct sd_task) tasks; /* they run in turn, until one fails */
    const sd_strings *options;    /* the user's options for the scheduler */
    const char *log_directory;    /* an absolute path, for the scheduler's own log */
    /* A launcher with `fetch_output` is given these in place of tasks. */
    const char *script;
    const char *files;    /* an absolute path, with which the paths of the job's files begin */
    sd_strings variables; /* for the submission itself */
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
    char *files;  /* as in the job; NULL if it has none */
};

struct sd_job_status {
    enum sd_job_state state;
    char word[32];               /* the scheduler's name for the state */
    char handle[SD_HANDLE_SIZE]; /* of the job asked for, else of the newest of its name; empty if
                                    unlisted */
};

struct sd_launcher {
    const char *name;
    bool has_queue;            /* its jobs wait in a queue and outlive us; else a job is one task */
    double shortest_poll_s;    /* how soon it may be polled again */
    double unconfirmed_s;      /* how long a job may take to show after an unconfirmed submission */
    const sd_strings *program; /* the user's, which a copy of sd_program_launcher is given */
    /* Sets `handle` if it learns one, and `err` unless the job is accepted. */
    enum sd_submission (*submit)(const struct sd_launcher *self, const struct sd_job *job,
                                 char **handle, struct sd_error *err);
    /* Fills in a zeroed status for each job. Returns how many jobs the user has in all, or -1. */
    int (*poll)(const struct sd_launcher *self, const struct sd_job_reference *jobs, size_t count,
                struct sd_job_status *statuses, struct sd_error *err);
    /* Without a handle, cancels every job of that name. A job that has ended is not an error. */
    int (*cancel)(const struct sd_launcher *self, struct sd_job_reference job,
                  struct sd_error *err);
    /*
     * Writes a job's output to `path`. Only a launcher whose jobs may share no file system with us
     * has this. Its jobs are scripts, and their results are in their output.
     */
    int (*fetch_output)(const struct sd_launcher *self, struct sd_job_reference job,
                        const char *path, struct sd_error *err);
};

extern const struct sd_launcher sd_local_launcher, sd_slurm_launcher, sd_program_launcher;

#endif
