/* Splits a rank's busy time into overlap buckets, by sweeping over its work in order of start. */
#ifndef SD_TIMELINE_OVERLAP_H
#define SD_TIMELINE_OVERLAP_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

struct sd_busy_interval {
    int64_t start, end;
    struct sd_activity activity;
};

struct sd_running_step;

/* Set `profile` and zero the rest. Add to `waiting` in any order. */
struct sd_overlap {
    struct sd_profile *profile;
    SD_VEC(struct sd_busy_interval) waiting;
    int64_t now;
    SD_VEC(struct sd_running_step) running; /* by step */
    struct sd_names sets;                   /* numbers the buckets by their members */
    struct {
        uint32_t step, bucket_plus_one;
    } recent[SD_PARTS]; /* the latest bucket of each part that had one member */
};

/* Fills the profile's buckets up to a time before which no more work will start. */
int sd_overlap_sweep(struct sd_overlap *overlap, int64_t watermark, struct sd_error *err);
void sd_overlap_free(struct sd_overlap *overlap);

#endif
