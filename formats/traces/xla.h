/* What XLA's two formats, XPlane and the JSON made from it, have in common. */
#ifndef SD_TRACES_XLA_H
#define SD_TRACES_XLA_H

#include "formats/traces/events.h"

/* The statistics of an event that say what it is. */
enum sd_xla_stat {
    SD_XLA_MEMCPY_DETAILS,
    SD_XLA_MEMSET_DETAILS,
    SD_XLA_KERNEL_DETAILS,
    SD_XLA_CORRELATION_ID,
    SD_XLA_STEP_NUM,
    SD_XLA_ALLOCATOR_NAME,
    SD_XLA_BYTES_ALLOCATED,
    SD_XLA_ALLOCATION_BYTES,
    SD_XLA_ADDRESS,
    SD_XLA_GPU_DEVICE_NAME,
    SD_XLA_CORE_COUNT,
    SD_XLA_MEMORY_SIZE,
    SD_XLA_PROFILE_START_TIME,
    SD_XLA_PROCESS_ID,
    SD_XLA_HLO_OP,
    SD_XLA_NAME_STACK,
    SD_XLA_STATS /* also: any other */
};

enum sd_xla_stat sd_xla_stat_named(struct sd_slice name);

/* The number after `prefix` in a name such as "/device:GPU:3" or "Stream #14(Compute)", or -1. */
int64_t sd_xla_number_after(struct sd_slice name, const char *prefix);

/* Work of the kind that a `*_details` statistic shows, with the size that its text gives. */
struct sd_work sd_xla_work(enum sd_xla_stat stat, struct sd_slice details, struct sd_slice name);

/* Labels work by its `hlo_op` and by JAX's name stack, if any key is wanted. */
struct sd_origin sd_xla_origin(struct sd_events *events, struct sd_slice hlo_op,
                               struct sd_slice name_stack);

#endif
