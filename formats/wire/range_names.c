#include "formats/wire/range_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/base/macros.h"

struct sd_range_label sd_split_range_label(const char *name)
{
    static const char sequence_field[] = ", seq = ";
    const char *id = strstr(name, ", op_id = ");
    if (!id)
        return (struct sd_range_label){strlen(name)};
    const char *sequence = strstr(name, sequence_field);
    if (!sequence)
        return (struct sd_range_label){(size_t)(id - name), true};
    return (struct sd_range_label){(size_t)(SD_MIN(sequence, id) - name), true,
                                   (uint32_t)strtoul(sequence + strlen(sequence_field), NULL, 10) +
                                       1};
}

bool sd_names_step(const char *name, int64_t *number)
{
    static const char *const words[] = {
        "step",          "iter",       "iteration",   "train_step",    "train step",  "trainstep",
        "training_step", "train_iter", "global_step", "training step", "profilerstep"};
    size_t len = sd_split_range_label(name).title_len, digits = len;
    while (digits > 0 && isdigit((unsigned char)name[digits - 1]))
        digits--;
    size_t end = digits;
    while (end > 0 && strchr(" _#:=-", name[end - 1]))
        end--;
    bool has_number = digits < len && len - digits <= 18;
    for (size_t i = 0; i < SD_COUNT(words); i++) {
        size_t word = strlen(words[i]), start = end - word;
        if (word > end || strncasecmp(name + start, words[i], word) != 0)
            continue;
        /* "megatron.training.train_step" is a step, and "optimizer.step" is not. */
        if (start == 0 || (name[start - 1] == '.' && words[i][0] == 't')) {
            *number = has_number ? strtoll(name + digits, NULL, 10) : SD_COUNTED;
            return true;
        }
    }
    return false;
}

const char *sd_nccl_function(const char *name)
{
    static const char *const functions[] = {"AllGather", "AllReduce", "ReduceScatter", "Send",
                                            "Recv",      "Broadcast", "Bcast",         "Reduce",
                                            "AlltoAll",  "Gather",    "Scatter",       "PutSignal",
                                            "Signal",    "WaitSignal"};
    for (size_t i = 0; i < SD_COUNT(functions); i++) {
        size_t len = strlen(functions[i]);
        if (strncmp(name, functions[i], len) == 0 &&
            (!name[len] || strcmp(name + len, "Config") == 0))
            return strcmp(functions[i], "Bcast") == 0 ? "Broadcast" : functions[i];
    }
    return NULL;
}
