/* Chooses which of a run's logged series is scored. */
#ifndef SD_RUN_METRIC_H
#define SD_RUN_METRIC_H

#include "analyze/run/run.h"

/*
 * Call once the logs of all the run's files are merged. Fails if --metric names no series, and
 * gives SD_FOREIGN for a run that has only series, of which none can be scored.
 */
int sd_run_choose_metric(struct sd_run *run, const struct sd_listing *listing,
                         struct sd_error *err);

#endif
