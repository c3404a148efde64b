/* Finds the unfinished work of the waves that a resumed sweep had begun. */
#ifndef SD_EXPERIMENT_RESUMING_H
#define SD_EXPERIMENT_RESUMING_H

#include "analyze/experiment/plan.h"

/* Discards the runs that a crash or a full disk has damaged, and saves the ledger. */
int sd_discard_damaged_runs(const struct sd_plan *plan, struct sd_ledger *ledger,
                            struct sd_error *err);

/* Returns the number of the wave to finish next, or 0 if all are finished. */
int64_t sd_next_unfinished_wave(const struct sd_ledger *ledger);
/* Returns the last of the unfinished waves from `first` on that are made side by side. */
int64_t sd_last_of_batch(const struct sd_plan *plan, const struct sd_ledger *ledger, int64_t first);

#endif
