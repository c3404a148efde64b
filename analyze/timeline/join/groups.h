/* Shares the work that a group of collective calls launched among those calls. */
#ifndef SD_TIMELINE_JOIN_GROUPS_H
#define SD_TIMELINE_JOIN_GROUPS_H

#include "formats/model/source.h"

struct sd_group_member;

/* Set the first two fields and zero the rest. It serves for one group after another. */
struct sd_group {
    const struct sd_source *source;
    struct sd_batch *batch;
    SD_VEC(size_t) work; /* the indexes in the batch of what was launched for the group, in order */
    SD_VEC(struct sd_group_member) members;
};

/*
 * Shares out `work` among the calls that a range names in `calls`, and empties it. Each call that
 * gets any is appended to the batch, so a captured group can be shared out again at every replay.
 */
void sd_group_share(struct sd_group *group, const sd_calls *calls, const struct sd_range *range);
void sd_group_free(struct sd_group *group);

#endif
