/* Which arms run in the next wave, and in what order. */
#ifndef SD_EXPERIMENT_SCHEDULE_H
#define SD_EXPERIMENT_SCHEDULE_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/experiment/plan.h"

/* Appends a wave to the ledger, unless all is done. Without a verdict, no arm counts as decided. */
bool sd_schedule_wave(const struct sd_plan *plan, struct sd_ledger *ledger,
                      const struct sd_verdict *verdict);
/* Runs that are still to come, at the most. */
int64_t sd_runs_left(const struct sd_plan *plan, struct sd_ledger *ledger,
                     const struct sd_verdict *verdict);

/* The arms that are better, best first, but for any that sets a variable that a better one sets. */
void sd_list_winners(const struct sd_plan *plan, const struct sd_verdict *verdict,
                     sd_strings *winners);

/* The time that finished runs took, in which those of a concurrent wave count once. */
double sd_seconds_spent(const struct sd_ledger *ledger);
int64_t sd_finished_runs(const struct sd_ledger *ledger);

#endif
