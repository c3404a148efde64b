/* The verdict's options as sweep.json keeps them, for a later `stepdiff verdict` of the sweep. */
#ifndef SD_EXPERIMENT_CRITERIA_H
#define SD_EXPERIMENT_CRITERIA_H

#include "analyze/experiment/evaluation.h"
#include "formats/store/stored.h"

cJSON *sd_criteria_store(const struct sd_criteria *criteria);
/* Fills in what the user left zero in `criteria`, which then borrows from the experiment. */
int sd_criteria_restore(const cJSON *stored, struct sd_experiment *experiment,
                        struct sd_criteria *criteria, struct sd_error *err);

#endif
