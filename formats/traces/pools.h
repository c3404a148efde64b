/* Memory events: the levels that a device reached, and what was live at its peak. */
#ifndef SD_TRACES_POOLS_H
#define SD_TRACES_POOLS_H

#include "formats/traces/events.h"

/* Good until the next call. NULL past SD_MOST_LANES of them. */
struct sd_pool *sd_events_pool(struct sd_events *events, uint32_t process, int64_t device);

/* Unknown or unsound values are ignored. */
void sd_pool_level(struct sd_pool *pool, enum sd_memory_figure figure, int64_t at, int64_t bytes);
void sd_pool_allocation(struct sd_pool *pool, enum sd_memory_figure figure,
                        struct sd_allocation allocation);

/* Moves the memory of the lane's device into its track. */
void sd_lane_take_memory(struct sd_events *events, struct sd_trace_lane *lane, bool is_only_lane);

#endif
