/*
 * Where a sweep keeps its runs. A run is recorded under unfinished/, and one rename moves it to
 * runs/ARM/WAVE together with its outcome. So whenever anything is killed, a run is either
 * finished or not there, and of two attempts at one run only the first can count.
 */
#ifndef SD_STORE_SWEEP_STORE_H
#define SD_STORE_SWEEP_STORE_H

#include <stdint.h>

#include "formats/base/error.h"

/* Borrowed strings. The id keeps the queued jobs of a deleted sweep out of its successor. */
struct sd_store {
    const char *directory;
    const char *id;
};

struct sd_run_name {
    const char *arm;
    int64_t wave;
};

struct sd_outcome {
    char *failure; /* NULL if the job ended well */
    char *node;
    char *job; /* the scheduler's id */
    double start_s, seconds;
    double
        command_s;   /* of the command alone, without a wrapper or a server's start; 0 if unknown */
    bool is_unbuilt; /* it failed without running, since its commit does not build */
};

void sd_outcome_free(struct sd_outcome *outcome);

char *sd_store_run_path(struct sd_store store, struct sd_run_name run);
/* Returns the path of `name` in the directory of unfinished runs and Slurm's logs. */
char *sd_store_work_path(struct sd_store store, const char *name);

bool sd_store_has(struct sd_store store, struct sd_run_name run);
/* An outcome that is missing or cut is an error of the kind SD_ERROR_DAMAGED. */
int sd_store_read(struct sd_store store, struct sd_run_name run, struct sd_outcome *outcome,
                  struct sd_error *err);

/* Makes a directory for a new attempt, and returns its path. */
char *sd_store_begin(struct sd_store store, struct sd_run_name run, struct sd_error *err);
/* Returns the id of the run that an attempt's directory records, as a new string. */
char *sd_store_run_id(struct sd_store store, const char *attempt);
/* The path of the latest attempt that is not finished, or NULL. */
char *sd_store_last_attempt(struct sd_store store, struct sd_run_name run);
int sd_store_finish(struct sd_store store, struct sd_run_name run, const char *attempt,
                    const struct sd_outcome *outcome, struct sd_error *err);
/* Moves a run back among the unfinished attempts, so that it is made again. */
int sd_store_discard(struct sd_store store, struct sd_run_name run, struct sd_error *err);

/* Returns why the log in a run's or an attempt's directory stops early, as a new string; or NULL.
 */
char *sd_store_log_fault(const char *directory);

/* Returns how long the command took, as the directory's manifest says; or 0. */
double sd_store_command_seconds(const char *directory);

#endif
