/* NCCL's profiler plugin. It asks for no event that would add work to the GPU or the proxy. */
#ifndef SD_COLLECT_NCCL_PLUGIN_H
#define SD_COLLECT_NCCL_PLUGIN_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct sd_nccl_communicator {
    uint64_t id;
    int ranks, rank;
    atomic_int ring_channels; /* the most that a ring or a tree has used so far */
};

/* The communicator that this thread is making, or NULL. NCCL starts its tuner after its profiler.
 */
const struct sd_nccl_communicator *sd_nccl_take_new_communicator(void);

/* False if NCCL uses somebody else's profiler plugin, or has made no communicator yet. */
bool sd_nccl_plugin_is_loaded(void);
/* Asks NCCL for its events, or for none. NCCL reads this choice at every call. */
void sd_nccl_plugin_listen(bool wants_events);

#endif
