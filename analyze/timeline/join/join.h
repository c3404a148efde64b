/*
 * The join gives each piece of GPU work its launch time, its step and its collective call, whatever
 * format it was read from.
 */
#ifndef SD_TIMELINE_JOIN_JOIN_H
#define SD_TIMELINE_JOIN_JOIN_H

#include "analyze/timeline/join/graphs.h"

struct sd_kernel_class;

/* Set `source`, whose marks must be in order, and zero the rest. It lasts for one file. */
struct sd_join {
    struct sd_source *source;
    SD_VEC(struct sd_kernel_class) classes; /* by name */
    struct sd_captures captures;
    int64_t unlaunched_work, empty_launches, empty_groups;
};

/* Also removes the work that was launched in untraced times, and adds gaps where work was lost. */
void sd_join_batch(struct sd_join *join, struct sd_batch *batch);
/* Warns of what could not be joined, and frees the join. */
void sd_join_finish(struct sd_join *join);

#endif
