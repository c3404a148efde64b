/* Joins work to the collective calls that launched it, and decides each call's path. */
#ifndef SD_TIMELINE_CALLS_H
#define SD_TIMELINE_CALLS_H

#include "analyze/timeline/overlap.h"

struct sd_carried;

/* Set `track` and `names` to begin. */
struct sd_call_join {
    const struct sd_track *track;
    const struct sd_names *names;
    SD_VEC(struct sd_carried) carried; /* by call; then one for each collective kernel of no call */
};

void sd_join_work(struct sd_call_join *join, const struct sd_work *work, uint32_t slot,
                  bool is_collective_kernel);

/* Fills the profile's calls, adds the copy-engine calls to `intervals`, and frees the join. */
void sd_join_finish(struct sd_call_join *join, struct sd_profile *profile,
                    sd_busy_intervals *intervals);

#endif
