/* Makes a scripted run from this machine: through the wrapper of --via, or in a shell here. */
#ifndef SD_EXPERIMENT_VIA_H
#define SD_EXPERIMENT_VIA_H

#include "analyze/experiment/scripted.h"

/*
 * Returns 0 with the outcome filled in, 1 if this process was told to stop, or -1 if the run could
 * not be started. The caller has begun supervision.
 */
int sd_run_script(const struct sd_scripted_attempt *attempt, double timeout_s,
                  struct sd_outcome *outcome, struct sd_error *err);

#endif
