/* What a sweep says while it runs, and in place of running. */
#ifndef SD_EXPERIMENT_PROGRESS_H
#define SD_EXPERIMENT_PROGRESS_H

#include "analyze/experiment/schedule.h"

/* A line on standard error. */
SD_PRINTF(1, 2) void sd_tell(const char *format, ...);
void sd_tell_of_run(const struct sd_plan *plan, struct sd_ledger *ledger,
                    const struct sd_verdict *verdict, int64_t wave,
                    const struct sd_wave_run *entry);
void sd_tell_of_verdict(const struct sd_verdict *verdict, int64_t wave);

/* The arms and every wave that could come, on standard output. It adds those to the ledger. */
int sd_print_schedule(const struct sd_plan *plan, struct sd_ledger *ledger, struct sd_error *err);

#endif
