/* What a run says of itself: hardware, versions, command and settings, as named strings. */
#ifndef SD_MODEL_FACTS_H
#define SD_MODEL_FACTS_H

#include <stdbool.h>

#include "formats/base/vec.h"

/*
 * Facts have the lower-case names below. Any name in capitals is a setting: a variable of the
 * job's environment, which the reader must have passed through formats/native/kept_settings.h.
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

struct sd_fact {
    char *name;
    char *value;
};

typedef SD_VEC(struct sd_fact) sd_facts;

/* The first value of a name stays. A NULL or empty value is ignored. */
void sd_fact_add(sd_facts *facts, const char *name, const char *value);
void sd_facts_add_all(sd_facts *facts, const sd_facts *others);
/* NULL if absent. */
const char *sd_fact(const sd_facts *facts, const char *name);
bool sd_fact_is_setting(const struct sd_fact *fact);
void sd_facts_free(sd_facts *facts);

#endif
