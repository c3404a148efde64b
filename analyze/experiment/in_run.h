/* A sweep whose arms take turns inside each run: what it allows, and what it tells the job. */
#ifndef SD_EXPERIMENT_IN_RUN_H
#define SD_EXPERIMENT_IN_RUN_H

#include "analyze/experiment/plan.h"
#include "formats/wire/arms.h"

/* Refuses what cannot go with --in-run, or without it, and fills in the defaults. */
int sd_in_run_check(struct sd_plan *plan, struct sd_error *err);
/* Fails if this installation has no collector, without which no arm could take its turn. */
int sd_in_run_check_collector(struct sd_error *err);

/* The schedule of a checked plan in one wave. The caller frees it. */
struct sd_rotation *sd_rotation_of(const struct sd_plan *plan, int64_t wave);
/* Sets the variable that hands that schedule to the job. An ordinary sweep unsets it. */
void sd_add_rotation(const struct sd_plan *plan, int64_t wave, sd_changes *changes);

#endif
