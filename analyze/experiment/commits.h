/* The arms that run in checkouts of their own: DIR/checkouts/HASH. */
#ifndef SD_EXPERIMENT_COMMITS_H
#define SD_EXPERIMENT_COMMITS_H

#include "analyze/experiment/plan.h"

enum {
    SD_SHORT_HASH = 12
};

/* Replaces each arm's revision by its full hash. */
int sd_resolve_commits(struct sd_plan *plan, struct sd_error *err);

/*
 * Checks the arm's commit out and builds it, unless that is done, and sets its `directory`. If the
 * build fails, that sets `build_failure` instead, and is an error only for the control.
 */
int sd_prepare_arm(const struct sd_plan *plan, struct sd_planned_arm *arm, struct sd_error *err);

/* Warns if the job names the user's own checkout, so that every arm would run the same code. */
void sd_warn_of_bypassed_commits(const struct sd_plan *plan, sd_warnings *warnings);

#endif
