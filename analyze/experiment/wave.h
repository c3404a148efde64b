/* Makes the runs of some waves through a launcher, and decides when a job is submitted again. */
#ifndef SD_EXPERIMENT_WAVE_H
#define SD_EXPERIMENT_WAVE_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/experiment/plan.h"

/*
 * Returns 0 once every run of those waves has finished, well or not. On an error it cancels their
 * jobs. The verdict so far, which may be NULL, only serves to estimate the time that is left.
 */
int sd_waves_make(struct sd_plan *plan, struct sd_ledger *ledger, int64_t first, int64_t last,
                  const struct sd_verdict *verdict, struct sd_error *err);

#endif
