/* Turns a run into its summary. */
#ifndef SD_RUN_SUMMARY_SUMMARY_H
#define SD_RUN_SUMMARY_SUMMARY_H

#include "analyze/run/run.h"
#include "formats/model/summary.h"

/*
 * Takes the run's log. Free both whatever the result. So that all the runs of a verdict are scored
 * alike, it uses inferred steps only if `scoring` chooses steps.
 */
int sd_summarize(struct sd_run *run, const struct sd_scoring *scoring, struct sd_summary *summary,
                 struct sd_error *err);
/* Loads, summarizes and frees a run, with any inferred steps. It fails as sd_run_load does. */
int sd_summarize_path(const char *path, const struct sd_read_options *options,
                      const struct sd_scoring *scoring, struct sd_summary *summary,
                      struct sd_error *err);

#endif
