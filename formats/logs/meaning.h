/* What the name of a logged value says of it. */
#ifndef SD_LOGS_MEANING_H
#define SD_LOGS_MEANING_H

#include "formats/model/log.h"

enum sd_value_role {
    SD_VALUE_OTHER,
    SD_VALUE_METRIC,
    SD_VALUE_MEMORY,
    SD_VALUE_MEMORY_LIMIT,
};

struct sd_meaning {
    enum sd_value_role role;
    int priority;     /* as the default metric; 0 if it is never that */
    double scale;     /* to seconds or bytes; 1 for anything else */
    const char *unit; /* after scaling */
    enum sd_direction direction;
    const char *shown_as;
    enum sd_memory_figure figure;
};

struct sd_meaning sd_meaning_of(struct sd_slice name);

/* Whether a name is that of the step's number: 0 if not, and more for a surer name. */
int sd_step_key_priority(struct sd_slice name);
/* Whether a name is that of a field which tells the runs in one file apart. */
bool sd_is_run_key(struct sd_slice name);

/* How reports spell a metric, whatever its letter case and unit in one file. A new string. */
char *sd_metric_name(struct sd_slice name);

#endif
