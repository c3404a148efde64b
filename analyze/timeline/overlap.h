/* Splits a rank's busy time into overlap buckets, by sweeping over its work in order of start. */
#ifndef SD_TIMELINE_OVERLAP_H
#define SD_TIMELINE_OVERLAP_H

#include "analyze/timeline/sketch.h"
#include "formats/base/error.h"
#include "formats/model/profile.h"

#define SD_NO_WORK ((1U << 30) - 1)

struct sd_busy_interval {
    int64_t start, end;
    uint32_t step;
    unsigned part : 2;  /* enum sd_part */
    unsigned work : 30; /* its place in the batch if its gap is wanted, or SD_NO_WORK */
};

typedef void sd_gap_visitor(void *context, struct sd_interval gap, size_t work);

struct sd_running_step;

/* Set `profile` and zero the rest. Add to `waiting` in any order. */
struct sd_overlap {
    struct sd_profile *profile;
    SD_VEC(struct sd_busy_interval) waiting;
    int64_t now, busy_until;                /* the latter is 0 before any work */
    SD_VEC(struct sd_running_step) running; /* by step */
    struct sd_names sets;                   /* numbers the buckets by their members */
    struct sd_sketcher sketcher;
    struct {
        uint32_t step, bucket_plus_one;
    } recent[SD_PARTS]; /* the latest bucket of each part that had one member */
};

/* Fills the profile's buckets up to a time before which no more work will start, and visits gaps.
 */
int sd_overlap_sweep(struct sd_overlap *overlap, int64_t watermark, sd_gap_visitor *visit,
                     void *context, struct sd_error *err);
void sd_overlap_free(struct sd_overlap *overlap);

#endif
