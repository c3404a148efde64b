/* Which launch this process belongs to, and its place in the run's directory. */
#ifndef SD_LAUNCH_RECORD_LAUNCH_H
#define SD_LAUNCH_RECORD_LAUNCH_H

#include "formats/store/manifest/manifest.h"

enum {
    /* The disk is full. Unlike other errors, this is no reason to hold the job back. */
    SD_NO_ROOM = -2
};

/* One task's share of a run's directory. */
struct sd_place {
    char *directory; /* absolute */
    char *suffix;    /* of its files: "" or "-rank3" */
    bool is_first;   /* it claimed the directory, so it prints the warnings of all tasks */
    int manifest_fd; /* -1 without a job */
};

/*
 * Claims a directory for this launch, or joins the tasks that have. Fills in the manifest's run id,
 * host and task and, if it has a command, stores it. Returns 0, -1 or SD_NO_ROOM. Release the place
 * whatever the result.
 */
int sd_place_take(struct sd_place *place, const char *directory, struct sd_manifest *manifest,
                  struct sd_error *err);
/* The path of the task's file, such as DIRECTORY/output-rank3.log, as a new string. */
char *sd_place_file(const struct sd_place *place, const char *stem, const char *extension);
/* Rewrites the task's manifest. This needs no new space on the disk. */
int sd_place_update(const struct sd_place *place, const struct sd_manifest *manifest,
                    struct sd_error *err);
void sd_place_release(struct sd_place *place);

#endif
