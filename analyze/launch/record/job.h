/* The job's process. There is one, since it is given this process's signals. */
#ifndef SD_LAUNCH_RECORD_JOB_H
#define SD_LAUNCH_RECORD_JOB_H

#include "formats/base/error.h"

/* Makes a closed pipe or a limit on file size an error of the write, for this process alone. */
void sd_survive_failed_writes(void);

/*
 * Starts the command, writing to `outputs[0]` and `outputs[1]` in place of standard output and
 * error. One that cannot be run says why and exits with 126 or 127, as under a shell. All other
 * threads must block signals.
 */
int sd_job_start(char *const *command, const int outputs[2], struct sd_error *err);

/* Passes signals on to the job until it ends. Returns the status of waitpid. */
int sd_job_wait(void);

/* Returns the exit status of a job that exited, and dies of the signal that killed any other. */
int sd_end_like_job(int status);

#endif
