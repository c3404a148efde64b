#include "formats/model/collective.h"

#include <ctype.h>

const char *sd_op_name(enum sd_op op)
{
    static const char *const names[SD_OPS] = {
        "all_gather", "all_reduce", "reduce_scatter", "broadcast",
        "reduce",     "send_recv",  "all_to_all",     "other",
    };
    return names[op];
}

const char *sd_path_word(enum sd_path path)
{
    return path == SD_PATH_SM ? "sm" : "copy-engine";
}

enum sd_op sd_op_in(struct sd_slice name)
{
    /* "reduce" comes after the ops whose names hold it. */
    static const struct {
        const char *word;
        enum sd_op op;
    } words[] = {
        {"allreduce", SD_OP_ALL_REDUCE},
        {"allgather", SD_OP_ALL_GATHER},
        {"reducescatter", SD_OP_REDUCE_SCATTER},
        {"broadcast", SD_OP_BROADCAST},
        {"bcast", SD_OP_BROADCAST},
        {"send", SD_OP_SEND_RECV},
        {"recv", SD_OP_SEND_RECV},
        {"alltoall", SD_OP_ALL_TO_ALL},
        {"reduce", SD_OP_REDUCE},
    };
    char letters[128];
    size_t len = 0;
    for (size_t i = 0; i < name.len && len + 1 < sizeof letters; i++)
        if (name.at[i] != '_' && name.at[i] != '-')
            letters[len++] = (char)tolower((unsigned char)name.at[i]);
    letters[len] = '\0';
    for (size_t i = 0; i < SD_COUNT(words); i++)
        if (strstr(letters, words[i].word))
            return words[i].op;
    return SD_OP_OTHER;
}
