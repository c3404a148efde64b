/*
 * Decides which profiles are different ranks, which are windows of one rank, and which are of
 * separate runs.
 */
#ifndef SD_RUN_RANKS_H
#define SD_RUN_RANKS_H

#include "analyze/run/run.h"

/* Groups the profiles into ranks. If `in_doubt`, fails with the reason unless they are one job. */
int sd_find_ranks(struct sd_run *run, bool in_doubt, struct sd_error *err);

/* Warns if the run has fewer ranks than its job had, or no GPU work. */
void sd_warn_of_missing_ranks(const struct sd_run *run, sd_warnings *warnings);

#endif
