#include "formats/model/turns.h"

const char *sd_tuned_function(enum sd_op op)
{
    static const char *const functions[SD_OPS] = {
        [SD_OP_ALL_GATHER] = "AllGather",
        [SD_OP_ALL_REDUCE] = "AllReduce",
        [SD_OP_REDUCE_SCATTER] = "ReduceScatter",
        [SD_OP_BROADCAST] = "Broadcast",
        [SD_OP_REDUCE] = "Reduce",
    };
    return functions[op];
}

void sd_switched_run_free(struct sd_switched_run *run)
{
    sd_strings_free(&run->arms);
    sd_vec_free(&run->turns);
    sd_series_free(&run->scored);
    SD_EACH (series, &run->others)
        sd_series_free(series);
    sd_vec_free(&run->others);
    *run = (struct sd_switched_run){0};
}
