/* The steps that `record --ops` slowed. They are never scored, but only they give some keys. */
#ifndef SD_RUN_SUMMARY_DETAILED_H
#define SD_RUN_SUMMARY_DETAILED_H

#include "analyze/run/summary/coverage.h"

/* Returns the scoring with those steps left out. */
struct sd_scoring sd_without_disturbed_steps(const struct sd_run *run, struct sd_scoring scoring);

/* If --by asks for such a key, moves the coverage to those steps, says so and returns true. */
bool sd_cover_detailed_steps(struct sd_coverage *coverage, sd_warnings *warnings);

#endif
