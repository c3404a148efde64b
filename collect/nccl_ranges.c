/*
 * These payloads matter where the user's own profiler plugin has displaced ours. Those of
 * ncclCommSplit and ncclCommShrink are of no use: they give the size and rank in the parent.
 */
#include "collect/nccl_ranges.h"

#include <string.h>

#include "collect/cuda_calls.h"
#include "collect/guest.h"
#include "collect/nccl_plugin.h"
#include "collect/queue.h"

enum {
    FIRST_SCHEMA = 1 << 24,
    MOST_LOCAL_RANKS = 1024,
};

/* Every payload begins with the new communicator's id. Its size, rank and device come together. */
static const struct schema {
    uint64_t number;
    size_t size_offset;
    bool makes_all_ranks; /* and gives only the size */
} schemas[] = {
    {0, 8},       /* ncclCommInitRank */
    {1, 8, true}, /* ncclCommInitAll */
    {11, 8},      /* ncclCommInitRankConfig */
    {12, 8},      /* ncclCommInitRankScalable */
    {20, 16},     /* ncclCommGrow, which has the parent's id second */
};

static void note_ranks(const struct schema *schema, const struct sd_nvtx_payload *payload)
{
    uint64_t id;
    struct {
        int size, rank, device;
    } made = {0};
    size_t len = schema->makes_all_ranks ? sizeof made.size : sizeof made;
    if (payload->size < schema->size_offset + len)
        return;
    memcpy(&id, payload->bytes, sizeof id);
    memcpy(&made, (const char *)payload->bytes + schema->size_offset, len);
    struct sd_event event = {SD_EVENT_COMMUNICATOR, .communicator = {id, (uint32_t)made.size}};
    if (id && !schema->makes_all_ranks) {
        event.communicator.thread = sd_cupti_thread();
        event.communicator.rank = made.rank;
        event.communicator.device = made.device;
        sd_emit(event);
    } else if (id && !sd_nccl_plugin_is_loaded()) {
        event.communicator.device = -1;
        for (; event.communicator.rank < SD_MIN(made.size, MOST_LOCAL_RANKS);
             event.communicator.rank++)
            sd_emit(event);
    }
}

void sd_nccl_note_communicator(const struct sd_nvtx_payload *payload)
{
    for (const struct schema *schema = schemas; schema < schemas + SD_COUNT(schemas); schema++)
        if (payload->schema == FIRST_SCHEMA + schema->number)
            note_ranks(schema, payload);
}
