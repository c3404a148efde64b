/* What is known of the variables that NCCL reads. A release is its minor number: 28 for 2.28.9. */
#ifndef SD_LAUNCH_SETTINGS_VARIABLES_H
#define SD_LAUNCH_SETTINGS_VARIABLES_H

#include <stdbool.h>
#include <stdint.h>

#define SD_NCCL_PREFIX "NCCL_"

enum {
    SD_NEWEST_KNOWN_NCCL = 32
};

enum sd_value_kind {
    SD_VALUE_TEXT,       /* anything */
    SD_VALUE_INTEGER,    /* whatever strtoll makes of it */
    SD_VALUE_WORD,       /* one of `words`, in any case */
    SD_VALUE_EXACT_WORD, /* one of `words`, as spelled there */
    SD_VALUE_LEVEL,      /* likewise, or a number */
    SD_VALUE_LIST,       /* `words` between commas, perhaps after ^ */
    SD_VALUE_BY_OP,      /* such lists between semicolons, after the names of operations */
    SD_VALUE_POLICY,     /* a digit, or `words` between bars */
};

struct sd_variable {
    const char *name; /* without the prefix; NULL ends the table */
    enum sd_value_kind kind;
    int since, until;    /* the first and last release that read it; 0 for no bound */
    const char *preset;  /* its default, where setting that changes nothing; else NULL */
    int preset_since;    /* the release that chose this default; 0 if always */
    int automatic;       /* a negative value that stands for "unset"; or 0 */
    int64_t least, most; /* both 0 where no range is known */
    int multiple_of;     /* NCCL replaces any other positive value by its maximum; or 0 */
    const char *beyond;  /* what follows from leaving the range */
    const char *const *words;
};

extern const struct sd_variable sd_variables[];

/* These take names without the prefix. NULL if there is no such variable. */
const struct sd_variable *sd_find_variable(const char *name);
/* Whether plugins, frameworks or images use the name, though NCCL itself does not. */
bool sd_variable_is_foreign(const char *name);
/* What to set in place of a name that is a known mistake; else NULL. */
const char *sd_variable_advice(const char *name);

#endif
