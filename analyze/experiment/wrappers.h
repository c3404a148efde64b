/* Recognises a command that starts the job somewhere that an arm's variables do not reach. */
#ifndef SD_EXPERIMENT_WRAPPERS_H
#define SD_EXPERIMENT_WRAPPERS_H

#include "analyze/experiment/plan.h"

/* Warns if the command begins with docker, ssh or the like and loses a variable, and shows --via.
 */
void sd_warn_of_wrapper(const struct sd_plan *plan, sd_warnings *warnings);

#endif
