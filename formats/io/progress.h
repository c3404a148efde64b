/*
 * One line on standard error, if that is a terminal, once files have been open for a second in
 * all. It is erased whenever the last open file closes, so it is never in the way of a report.
 */
#ifndef SD_IO_PROGRESS_H
#define SD_IO_PROGRESS_H

#include <stdint.h>

void sd_progress_open(void);
/* `total` is 0 if unknown; `unit` is "MB", for which the figures are bytes, or names a count. */
void sd_progress_show(const char *path, int64_t done, int64_t total, const char *unit);
void sd_progress_close(void);

#endif
