/* When the steps that were inferred from the period of the kernels count as a run's steps. */
#ifndef SD_RUN_SUMMARY_INFERRED_H
#define SD_RUN_SUMMARY_INFERRED_H

#include "analyze/run/run.h"

/* True if nothing logs or marks steps, and all the ranks with work have inferred ones that agree.
 */
bool sd_has_inferred_steps(const struct sd_run *run);
/*
 * Then numbers the steps on through each rank's windows. The ranks of a whole recording end
 * together, but warm-up may hide a step on some, so their last steps get the same number.
 */
void sd_number_inferred_steps(struct sd_run *run);
/* Takes their numbers away, after which their work counts as that of no step. */
void sd_forget_inferred_steps(struct sd_run *run);

#endif
