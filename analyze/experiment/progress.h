/* A sweep's progress lines. */
#ifndef SD_EXPERIMENT_PROGRESS_H
#define SD_EXPERIMENT_PROGRESS_H

#include "analyze/experiment/schedule.h"

/* Prints a line on standard error. */
SD_PRINTF(1, 2) void sd_tell(const char *format, ...);
void sd_tell_of_run(const struct sd_plan *plan, struct sd_ledger *ledger,
                    const struct sd_verdict *verdict, int64_t wave,
                    const struct sd_wave_run *entry);
void sd_tell_of_verdict(const struct sd_verdict *verdict, int64_t wave);
/* Names the better arms that a guard keeps out of the stack. */
void sd_tell_of_doubted(const struct sd_verdict *verdict);

#endif
