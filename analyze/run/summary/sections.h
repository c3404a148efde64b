/* The sections of a summary that come from traces, each filled by the file of its name. */
#ifndef SD_RUN_SUMMARY_SECTIONS_H
#define SD_RUN_SUMMARY_SECTIONS_H

#include "analyze/run/summary/coverage.h"
#include "analyze/run/summary/summary.h"

void sd_sum_gpu(const struct sd_coverage *coverage, struct sd_summary *summary);
void sd_sum_breakdowns(const struct sd_coverage *coverage, struct sd_summary *summary);
/* Only that one of the breakdowns, which is far smaller than the table of kernels. */
void sd_sum_idle_causes(const struct sd_coverage *coverage, struct sd_summary *summary);
/* It needs the GPU's totals. */
void sd_choose_typical_step(const struct sd_coverage *coverage, struct sd_summary *summary);
/* Also the stragglers. */
void sd_sum_collectives(const struct sd_coverage *coverage, struct sd_summary *summary);
/* Over the scored steps, once the summary has those and its ranks. */
void sd_sum_telemetry(const struct sd_run *run, struct sd_summary *summary);
/* From the log too, for figures that no trace has. */
void sd_sum_memory(const struct sd_run *run, struct sd_memory *memory);

#endif
