/* What a collective call is, in the words that every reader and report shares. */
#ifndef SD_MODEL_COLLECTIVE_H
#define SD_MODEL_COLLECTIVE_H

#include <stdbool.h>

#include "formats/base/text.h"

/* Digests store these numbers: add to the end only. */
enum sd_op {
    SD_OP_ALL_GATHER,
    SD_OP_ALL_REDUCE,
    SD_OP_REDUCE_SCATTER,
    SD_OP_BROADCAST,
    SD_OP_REDUCE,
    SD_OP_SEND_RECV,
    SD_OP_ALL_TO_ALL,
    SD_OP_OTHER,
    SD_OPS
};

enum sd_path {
    SD_PATH_SM,
    SD_PATH_COPY_ENGINE,
    SD_PATHS
};

/* "all_gather", "copy-engine": as options and JSON spell them. */
const char *sd_op_name(enum sd_op op);
const char *sd_path_word(enum sd_path path);

/* The op that a name holds, in anybody's spelling: `_allgather_base`, `ncclAllGather`. */
enum sd_op sd_op_in(struct sd_slice name);

#endif
