/* Turns each --grid VAR=A,B,C of a plan into arms. */
#ifndef SD_EXPERIMENT_GRID_H
#define SD_EXPERIMENT_GRID_H

#include "analyze/experiment/plan.h"

/* Adds an arm for each combination of values; in a screen, one for each value. */
int sd_expand_grids(struct sd_plan *plan, struct sd_error *err);

#endif
