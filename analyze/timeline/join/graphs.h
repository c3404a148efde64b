/*
 * Collective calls that were captured into CUDA graphs. A group owns the nodes that its graph
 * gained while the group was captured, at every replay of that graph.
 */
#ifndef SD_TIMELINE_JOIN_GRAPHS_H
#define SD_TIMELINE_JOIN_GRAPHS_H

#include "analyze/timeline/join/groups.h"

struct sd_capture;

/* A zeroed one is empty. */
struct sd_captures {
    SD_VEC(struct sd_capture) graphs; /* by number */
    sd_calls calls;
};

/* Moves the captured ranges out of a batch, since the replays may come in later ones. */
void sd_captures_take(struct sd_captures *captures, struct sd_batch *batch);
void sd_captures_free(struct sd_captures *captures);

/* A kernel of NCCL's, or a copy, that a graph launched. */
struct sd_replayed {
    int64_t correlation; /* the same for all the work of one replay */
    uint32_t node, thread;
    size_t work;
};

typedef SD_VEC(struct sd_replayed) sd_replayed_list;

void sd_share_replayed_work(const struct sd_captures *captures, sd_replayed_list *replayed,
                            struct sd_group *group);

#endif
