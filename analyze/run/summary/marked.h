/* The times of a run's steps, from its traces. A step takes as long as on its slowest rank. */
#ifndef SD_RUN_SUMMARY_MARKED_H
#define SD_RUN_SUMMARY_MARKED_H

#include "analyze/run/run.h"

/* Gives how long each step's mark lasts on the CPU. Without marks, the series is empty. */
void sd_series_of_marks(const struct sd_run *run, struct sd_series *series);
/* Gives the time from the end of the previous step's GPU work to the end of each step's own. */
void sd_series_of_gpu_ends(const struct sd_run *run, struct sd_series *series);
/* The time of a step is that from the first start of its GPU work to the last end. */
void sd_series_of_gpu_spans(const struct sd_run *run, struct sd_series *series);

#endif
