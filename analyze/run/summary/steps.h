/* Scores the steps of a series. */
#ifndef SD_RUN_SUMMARY_STEPS_H
#define SD_RUN_SUMMARY_STEPS_H

#include "formats/model/step_stats.h"

/*
 * Scores a series, and warns of warm-up, drift, shifts, stalls and restarts within it. For a
 * profiler's window, no step is skipped by default. Fails if `scoring` excludes every step.
 */
int sd_score_series(const struct sd_series *series, const struct sd_scoring *scoring,
                    bool is_window, struct sd_step_stats *stats, sd_warnings *warnings,
                    struct sd_error *err);
/* Then adds the log's other series over the same steps, with the loss and the work of a step. */
void sd_score_other_series(const struct sd_log *log, struct sd_step_stats *stats);

#endif
