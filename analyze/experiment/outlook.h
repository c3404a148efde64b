/* What a sweep will cost, and what it can detect, before any run is made. */
#ifndef SD_EXPERIMENT_OUTLOOK_H
#define SD_EXPERIMENT_OUTLOOK_H

#include "analyze/experiment/plan.h"
#include "analyze/report/report.h"

/* Warns of a design that cannot detect a plausible gain at the noise that the user has given. */
void sd_warn_of_weak_design(const struct sd_plan *plan, sd_warnings *warnings);

/* Reports the arms, the waves and the outlook. It adds those waves to the ledger in memory. */
int sd_report_dry_run(struct sd_plan *plan, struct sd_ledger *ledger,
                      const struct sd_destination *to, struct sd_error *err);

#endif
