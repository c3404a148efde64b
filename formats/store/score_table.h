/* A table with one run to a row: its arm, its place in the design, and a score or a path. */
#ifndef SD_STORE_SCORE_TABLE_H
#define SD_STORE_SCORE_TABLE_H

#include "formats/model/experiment.h"

/*
 * `metric` names the column of scores, and may be NULL. Of the other columns of numbers, a loss and
 * a batch size are kept, or all of them if `keeps_all`.
 */
int sd_read_score_table(struct sd_experiment *experiment, const char *path, const char *metric,
                        bool keeps_all, struct sd_error *err);

/* Likewise for the runs of one job, which need only a score or a path, and may have a `label`. */
int sd_read_history_table(struct sd_experiment *experiment, const char *path, const char *metric,
                          struct sd_error *err);

#endif
