/* Groups a report's warnings by their code, so that hundreds of them fit in a few lines. */
#ifndef SD_REPORT_WARNINGS_H
#define SD_REPORT_WARNINGS_H

#include "formats/base/error.h"

#define SD_WARNING_LABEL "Warning:"

enum sd_severity {
    SD_UNDERMINES_ANSWER,
    SD_BEARS_ON_ANSWER,
    SD_INCIDENTAL,
};

/* It borrows its strings from the warnings. */
struct sd_warning_group {
    const char *code;
    enum sd_severity severity;
    SD_VEC(const char *) messages;
};

typedef SD_VEC(struct sd_warning_group) sd_warning_groups;

/* Returns the groups, the most severe first. `warnings` may be NULL. */
sd_warning_groups sd_group_warnings(const sd_warnings *warnings);
void sd_warning_groups_free(sd_warning_groups *groups);

/* Returns a new string: one message, cut to `width`. The last to be shown sums up the rest. */
char *sd_describe_warning(const struct sd_warning_group *group, size_t place, bool is_last,
                          size_t width);
/* Returns a new string such as "stalls (12), drift", of the groups from `first` on. */
char *sd_list_warning_codes(const sd_warning_groups *groups, size_t first);

#endif
