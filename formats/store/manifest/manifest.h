/* run*.json: which run a directory holds, what each task ran, and how it ended. */
#ifndef SD_STORE_MANIFEST_MANIFEST_H
#define SD_STORE_MANIFEST_MANIFEST_H

#include <time.h>

#include "formats/base/error.h"
#include "formats/base/text.h"
#include "formats/model/facts.h"

enum sd_ending {
    SD_UNFINISHED,
    SD_EXITED,
    SD_SIGNALLED,
};

/* A zeroed one is empty. It owns its strings. */
struct sd_manifest {
    char *run_id;
    /* Empty where the file only names the run; then nothing below is set. */
    sd_strings command;
    char *host;
    char *task; /* NULL for a job of one task */
    sd_facts settings;
    bool traced, no_memsets;
    char *started, *ended; /* ISO 8601, in UTC */
    double seconds;        /* how long the command took; 0 if unknown */
    enum sd_ending ending;
    int code;        /* the exit status or the signal */
    char *log_fault; /* why the log stops early, or NULL */
};

/* Returns a time as the manifest keeps it, as a new string. */
char *sd_manifest_time(time_t when);

/* These store what may be passed around, and withhold the rest. Both lists end with NULL. */
void sd_manifest_set_command(struct sd_manifest *manifest, char *const *command);
void sd_manifest_set_settings(struct sd_manifest *manifest, char *const *environment);

/* The file's text, as a new string. */
char *sd_manifest_print(const struct sd_manifest *manifest);
/* Free the manifest whatever the result. */
int sd_manifest_load(const char *path, struct sd_manifest *manifest, struct sd_error *err);
void sd_manifest_free(struct sd_manifest *manifest);

#endif
