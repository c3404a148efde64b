/* Runs a job with the collector attached, or says how a launcher can. */
#ifndef SD_LAUNCH_RECORD_RECORD_H
#define SD_LAUNCH_RECORD_RECORD_H

#include "formats/base/error.h"

/* What the user said about recording. */
struct sd_record_options {
    const char *directory;
    const char *trace_steps; /* "A-B", or NULL for all */
    bool no_trace;           /* keep the log and the manifest, but attach nothing */
    bool no_memsets, ops;
    bool quiet; /* keep the job's output without passing it on */
    /* Called before the job starts and after it has ended. */
    void (*show_warnings)(const sd_warnings *warnings);
};

/*
 * Returns the job's status as waitpid gives it, or -1 if the job was not started. It takes over the
 * process's signals and environment, so a program calls it once and then ends.
 */
int sd_record(const struct sd_record_options *recording, char *const *command,
              struct sd_error *err);

/* Claims the directory, and gives the shell commands that attach the collector as a new string. */
char *sd_record_exports(const struct sd_record_options *recording, struct sd_error *err);

#endif
