/* The names of the facts that a run states about itself. */
#ifndef SD_WIRE_FACT_NAMES_H
#define SD_WIRE_FACT_NAMES_H

/*
 * Facts have the lower-case names below. Any name in capitals is a setting: a variable of the
 * job's environment, which the reader must have passed through formats/wire/kept_settings.h.
 */
#define SD_FACT_GPU "gpu"
#define SD_FACT_SM_COUNT "sm_count"
#define SD_FACT_DRIVER "driver"
#define SD_FACT_CUDA "cuda"
#define SD_FACT_NCCL "nccl"
#define SD_FACT_HOST "host"
#define SD_FACT_COMMAND "command"
#define SD_FACT_WORLD_SIZE "world_size"
/* Which test a table of cells is from, such as "all_reduce_perf". */
#define SD_FACT_BENCHMARK "benchmark"
#define SD_FACT_RUN_ID "run_id"
/* When the run began, as YYYY-MM-DDTHH:MM:SS, which sorts as text. */
#define SD_FACT_STARTED "started"
/* What was attached while the steps ran: "torch.profiler", "xla", "nsys" or one of these two. */
#define SD_FACT_PROFILER "profiler"
#define SD_PROFILER_OURS "stepdiff"
#define SD_PROFILER_NO_MEMSETS "stepdiff --no-memsets"
/* Only when the job is known to have failed: the reason, in a few words. */
#define SD_FACT_FAILURE "failure"
/* Present when the settings are the job's whole list, so that an absent one was unset. */
#define SD_FACT_ALL_SETTINGS "all_settings"

#endif
