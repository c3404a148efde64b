/* The lines of a plan file, which is INI. Their meaning is that of the command line's options. */
#ifndef SD_EXPERIMENT_PLAN_FILE_H
#define SD_EXPERIMENT_PLAN_FILE_H

#include <stdint.h>

#include "formats/base/error.h"

struct sd_plan_line {
    int64_t number;
    char *heading; /* what is between [ and ]; NULL for a line of KEY = VALUE */
    char *key;     /* ends in + where the line has += */
    char *value;   /* as typed, with any quotes and comment */
};

typedef SD_VEC(struct sd_plan_line) sd_plan_lines;

int sd_plan_file_read(const char *path, sd_plan_lines *lines, struct sd_error *err);
void sd_plan_lines_free(sd_plan_lines *lines);

#endif
