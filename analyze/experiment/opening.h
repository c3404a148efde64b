/* Checks a plan against the directory's ledger, to begin a sweep or to resume one. */
#ifndef SD_EXPERIMENT_OPENING_H
#define SD_EXPERIMENT_OPENING_H

#include "analyze/experiment/plan.h"

/* Locks the directory against other sweeps, until this process ends. */
int sd_sweep_lock(const char *directory, struct sd_error *err);

/*
 * Loads or begins the ledger, and refuses a plan that changes what has run. Stacks that the ledger
 * knows are added to the plan. Nothing is written. Free the ledger whatever the result.
 */
int sd_sweep_open(struct sd_plan *plan, struct sd_ledger *ledger, sd_warnings *warnings,
                  struct sd_error *err);

/* Enters an arm of the plan in the ledger. Fails if that would change what has run. */
int sd_sweep_update_arm(struct sd_ledger *ledger, const struct sd_planned_arm *arm,
                        struct sd_error *err);
/* Adds to plan and ledger an arm that combines `parts`. */
int sd_sweep_add_stack(struct sd_plan *plan, struct sd_ledger *ledger, const char *name,
                       const sd_strings *parts, struct sd_error *err);

#endif
