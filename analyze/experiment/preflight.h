/* What can be found wrong with a plan before any GPU time is spent on it. */
#ifndef SD_EXPERIMENT_PREFLIGHT_H
#define SD_EXPERIMENT_PREFLIGHT_H

#include "analyze/experiment/plan.h"

/* Refuses a plan that contradicts itself. */
int sd_plan_check(const struct sd_plan *plan, struct sd_error *err);
/* Refuses a command that this machine could not start. */
int sd_plan_check_program(const struct sd_plan *plan, struct sd_error *err);
/* Warns of settings that do not do what they seem to. */
void sd_plan_lint(const struct sd_plan *plan, sd_warnings *warnings);

/* Warns of where the runs are made. These warnings bear on the verdict, so reports repeat them. */
void sd_warn_of_placement(const struct sd_plan *plan, sd_warnings *warnings);

#endif
