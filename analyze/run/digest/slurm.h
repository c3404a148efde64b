/* The shard that falls to this task of a Slurm step or job array. */
#ifndef SD_RUN_DIGEST_SLURM_H
#define SD_RUN_DIGEST_SLURM_H

#include "formats/store/digest/receipt.h"

/* Finds the shard from Slurm's variables. Outside Slurm it is shard 0 of 1. */
int sd_shard_of_slurm_task(struct sd_shard *shard, struct sd_error *err);

#endif
