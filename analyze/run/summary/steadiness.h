/* How a run went from its first scored step to its last: warm-up, stalls, drift and shifts. */
#ifndef SD_RUN_SUMMARY_STEADINESS_H
#define SD_RUN_SUMMARY_STEADINESS_H

#include "analyze/run/summary/selection.h"
#include "analyze/run/summary/steps.h"

/* Fills the stalls and periods of otherwise finished statistics, and warns of what it finds. */
void sd_check_steadiness(const struct sd_selection *scored, struct sd_step_stats *stats,
                         sd_warnings *warnings);

#endif
