/* NCCL's profiler plugin. It asks for no event that would add work to the GPU or the proxy. */
#ifndef SD_COLLECT_NCCL_PLUGIN_H
#define SD_COLLECT_NCCL_PLUGIN_H

#include <stdbool.h>

/* False if NCCL uses somebody else's profiler plugin, or has made no communicator yet. */
bool sd_nccl_plugin_is_loaded(void);
/* Asks NCCL for its events, or for none. NCCL reads this choice at every call. */
void sd_nccl_plugin_listen(bool wants_events);

#endif
