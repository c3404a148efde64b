/* What the names of NVTX ranges mean. The collector shares this code, so it needs only libc. */
#ifndef SD_WIRE_RANGE_NAMES_H
#define SD_WIRE_RANGE_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a step that has no number of its own. */
#define SD_COUNTED (-1)

/* How XLA begins the name of the range around an HLO instruction. */
#define SD_HLO_TITLE "Thunk:#"

/* PyTorch's emit_nvtx appends fields to a name, as in "aten::add, seq = 4, op_id = 9". */
struct sd_range_label {
    size_t title_len;
    bool is_from_pytorch;
    uint32_t sequence; /* `seq` plus one, or 0 */
};

struct sd_range_label sd_split_range_label(const char *name);

/* Whether a name is that of a step, such as "train_step 12", and its number. */
bool sd_names_step(const char *name, int64_t *number);

/* Of a name after its "nccl": the function if it issues a call, such as "AllGather"; or NULL. */
const char *sd_nccl_function(const char *name);

#endif
