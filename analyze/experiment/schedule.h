/* Which arms run in the next wave, and in what order. */
#ifndef SD_EXPERIMENT_SCHEDULE_H
#define SD_EXPERIMENT_SCHEDULE_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/experiment/plan.h"

enum {
    SD_USUAL_MOST_WAVES = 20
};

/* How often an arm that is not pinned to its waves may run. */
int64_t sd_most_waves(const struct sd_plan *plan);

/* Appends a wave of those arms, in an order that follows from the seed. */
struct sd_wave *sd_add_wave(const struct sd_plan *plan, struct sd_ledger *ledger,
                            const sd_strings *names);
/* Appends a wave for the arms that seem worse on one run, if there are any and --waves allows it.
 */
bool sd_schedule_reruns(const struct sd_plan *plan, struct sd_ledger *ledger,
                        const struct sd_verdict *verdict);
/* Appends a wave to the ledger, unless all is done. Without a verdict, no arm counts as decided. */
bool sd_schedule_wave(const struct sd_plan *plan, struct sd_ledger *ledger,
                      const struct sd_verdict *verdict);
/* Decides where a wave runs: through which launcher, and in which slots. */
void sd_place_wave(const struct sd_plan *plan, struct sd_ledger *ledger, int64_t number);
/* Returns how many waves like this one fit into the slots side by side; at least 1. */
int64_t sd_waves_at_once(const struct sd_wave *wave);
/* Returns the largest number of runs that may still come. */
int64_t sd_runs_left(const struct sd_plan *plan, struct sd_ledger *ledger,
                     const struct sd_verdict *verdict);

/*
 * Lists the arms that are better and that no guard doubts, best first. Of two that give a variable
 * different values, or have different commits, only the better one is listed.
 */
void sd_list_winners(const struct sd_plan *plan, const struct sd_verdict *verdict,
                     sd_strings *winners);

/* Returns the time that finished runs took. Concurrent runs count once. */
double sd_seconds_spent(const struct sd_ledger *ledger);
int64_t sd_finished_runs(const struct sd_ledger *ledger);

#endif
