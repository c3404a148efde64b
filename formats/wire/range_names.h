/* What the names of NVTX ranges mean. The collector shares this code, so it needs only libc. */
#ifndef SD_WIRE_RANGE_NAMES_H
#define SD_WIRE_RANGE_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* For a step that has no number of its own. */
#define SD_COUNTED (-1)

/* Whether a name is that of a step, such as "train_step 12", and its number. */
bool sd_names_step(const char *name, int64_t *number);

/* Of a name after its "nccl": the function if it issues a call, such as "AllGather"; or NULL. */
const char *sd_nccl_function(const char *name);

#endif
