/* --pattern: the user's own regular expression for the lines that report a step. */
#ifndef SD_LOGS_PATTERN_H
#define SD_LOGS_PATTERN_H

#include "formats/logs/scan.h"

struct sd_pattern;

struct sd_pattern *sd_pattern_new(const struct sd_read_options *options, struct sd_error *err);
void sd_pattern_free(struct sd_pattern *pattern);
/* Makes the series that it fills, which outranks any other. Call it before the first line. */
void sd_pattern_begin(const struct sd_pattern *pattern, struct sd_scan *scan);
bool sd_pattern_has_matched(const struct sd_pattern *pattern);
int sd_pattern_take(struct sd_pattern *pattern, struct sd_scan *scan, struct sd_slice line,
                    struct sd_error *err);

#endif
