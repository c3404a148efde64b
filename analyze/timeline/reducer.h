/* The sink that reduces joined batches to profiles, one for each track of the source. */
#ifndef SD_TIMELINE_REDUCER_H
#define SD_TIMELINE_REDUCER_H

#include "analyze/timeline/breakdowns.h"
#include "analyze/timeline/calls.h"
#include "analyze/timeline/period/finder.h"

struct sd_rank_reducer;
struct sd_carried_work;

struct sd_reducer {
    struct sd_sink sink;
    struct sd_step_finder finder;
    size_t track_count; /* 0 until a file has begun */
    struct sd_rank_reducer *ranks;
    struct sd_rank_calls *calls;
    SD_VEC(struct sd_breakdown_tally) tallies;
    SD_VEC(struct sd_breakdown_tally *) charged; /* those that are charged with gaps */
    struct sd_host_activity host;                /* of the batch in hand */
    /* Work of earlier batches that may still end a gap. Places in the batch count on from these. */
    SD_VEC(struct sd_carried_work) carried;
};

/* Returns a reducer. It holds no memory between files, so it needs no freeing. */
struct sd_reducer sd_reducer_new(void);

#endif
