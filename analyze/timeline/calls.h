/* Times the collective calls of joined batches, and decides each one's path. */
#ifndef SD_TIMELINE_CALLS_H
#define SD_TIMELINE_CALLS_H

#include "analyze/timeline/overlap.h"

struct sd_timed_call;

/* One rank's calls on their way into its profile. Set `overlap` and zero the rest. */
struct sd_rank_calls {
    struct sd_overlap *overlap;
    struct sd_names shapes;
    SD_VEC(struct sd_timed_call) waiting;
    size_t count;
};

/* Adds the calls of a batch to `ranks`, which has an item for each track. */
void sd_time_calls(const struct sd_batch *batch, struct sd_rank_calls *ranks);
/* Moves the calls that started before the watermark into the profile, in order. */
void sd_rank_calls_flush(struct sd_rank_calls *rank, int64_t watermark);
void sd_rank_calls_free(struct sd_rank_calls *rank);

#endif
