/* Turns the overlapping intervals of a rank's work into the stretches of its profile. */
#ifndef SD_TIMELINE_OVERLAP_H
#define SD_TIMELINE_OVERLAP_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

struct sd_busy_interval {
    int64_t start, end;
    struct sd_activity activity;
};

typedef SD_VEC(struct sd_busy_interval) sd_busy_intervals;

/* Sorts the intervals. The profile has its slots already. */
int sd_find_stretches(sd_busy_intervals *intervals, struct sd_profile *profile,
                      struct sd_error *err);

#endif
