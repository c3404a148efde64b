/* A table of one run whose arms took turns: a row for each step, with its round, arm and score. */
#ifndef SD_STORE_ROUND_TABLE_H
#define SD_STORE_ROUND_TABLE_H

#include "formats/model/turns.h"

/*
 * `metric` names the column of scores, and may be NULL. Where a step has a row for each rank, the
 * worst score stands for it; `direction` says which that is, if the column's name does not. Free
 * the run whatever the result.
 */
int sd_read_round_table(const char *path, const char *metric, enum sd_direction direction,
                        struct sd_switched_run *run, struct sd_error *err);

#endif
