/* What the name of a logged value, or of a table's column, says about it. */
#ifndef SD_MODEL_MEANING_H
#define SD_MODEL_MEANING_H

#include "formats/base/text.h"
#include "formats/model/memory.h"

enum sd_direction {
    SD_DIRECTION_UNKNOWN,
    SD_LOWER_IS_BETTER,
    SD_HIGHER_IS_BETTER,
};

enum sd_value_role {
    SD_VALUE_OTHER,
    SD_VALUE_TIME,
    SD_VALUE_RATE,
    SD_VALUE_LOSS,
    SD_VALUE_BATCH,   /* samples or tokens in a step, as the unit says */
    SD_VALUE_SKIPPED, /* optimizer steps skipped since the previous value */
    SD_VALUE_MEMORY,
    SD_VALUE_MEMORY_LIMIT,
};

/* How surely a series measures the speed of a step. The highest is scored. */
enum {
    SD_PRIORITY_DERIVED = 1, /* from a clock; rates come next */
    SD_PRIORITY_SOME_TIME = 10,
    SD_PRIORITY_STEP_TIME = 12,
    SD_PRIORITY_ASKED = 100, /* by --metric */
};

struct sd_meaning {
    enum sd_value_role role;
    int priority;     /* 0 if it is never scored by default */
    double scale;     /* to seconds or bytes; 1 for anything else */
    const char *unit; /* after scaling */
    enum sd_direction direction;
    const char *shown_as; /* "MFU", "throughput" or "compute" for a figure that reports show */
    enum sd_memory_figure figure;
    int preference; /* among several losses or batch sizes, the highest is used */
    bool is_total;  /* it may be a running total: a clock, or a count since the start */
};

struct sd_meaning sd_meaning_of(struct sd_slice name);
/* Whether a duration is a step's, such as iter_ms or a plain median_s, and unlike ttft_s. */
bool sd_names_step_time(const char *metric);

enum {
    /* A trainer's own count of steps outranks W&B's, which counts the calls that log. */
    SD_TRAINERS_STEP_KEY = 3
};

/* Whether a name is that of the step's number: 0 if not, and more for a surer name. */
int sd_step_key_priority(struct sd_slice name);

/* What a field says about its record, unless it is one of the record's values. */
enum sd_key_role {
    SD_KEY_VALUE,
    SD_KEY_STEP,
    SD_KEY_RUN, /* tells the runs in one file apart */
    SD_KEY_RANK,
    SD_KEY_TIME,
    SD_KEY_PRIVATE,
};

enum sd_key_role sd_key_role_of(struct sd_slice name);

/* How reports spell a metric, whatever its letter case and unit in one file. A new string. */
char *sd_metric_name(struct sd_slice name);

#endif
