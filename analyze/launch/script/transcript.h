/*
 * Reads what job.sh printed: the job's own output, and marked lines that say how the run went and
 * carry its files. Whatever a wrapper or a scheduler prints before or after is passed over.
 */
#ifndef SD_LAUNCH_SCRIPT_TRANSCRIPT_H
#define SD_LAUNCH_SCRIPT_TRANSCRIPT_H

#include "formats/base/error.h"

enum sd_script_ending {
    SD_SCRIPT_RUNNING,     /* it has not said how the run ended */
    SD_SCRIPT_EXITED,      /* the detail is the command's exit status */
    SD_SCRIPT_TIMED_OUT,   /* the limit in seconds */
    SD_SCRIPT_UNREADY,     /* likewise */
    SD_SCRIPT_DIED,        /* the server's exit status, before it was ready */
    SD_SCRIPT_DIED_LOADED, /* likewise, after */
    SD_SCRIPT_STOPPED,     /* by a signal, or because the sweep asked */
    SD_SCRIPT_UNFIT,       /* why no run can be made there */
};

struct sd_transcript {
    bool has_started;
    enum sd_script_ending ending;
    bool is_whole;      /* the script has stopped the run's processes and sent all its files */
    bool has_survivors; /* which it could not kill */
    char host[256], detail[1024];
    /* By the clock there, or 0: when the script started, the command began, and the run ended. */
    double started_s, began_s, ended_s;
};

/* A file that is missing or cannot be read gives a zeroed transcript. */
struct sd_transcript sd_transcript_read(const char *path, const char *run_id);

/* Writes the job's output into the file `log` of the directory, and its files beside that. */
int sd_transcript_unpack(const char *path, const char *run_id, const char *directory,
                         const char *log, struct sd_error *err);

#endif
