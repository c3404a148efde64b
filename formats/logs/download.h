/* One series as TensorBoard's web page downloads it: wall time, step and value. */
#ifndef SD_LOGS_DOWNLOAD_H
#define SD_LOGS_DOWNLOAD_H

#include "formats/logs/logbook.h"

/*
 * Makes the column for the values, and returns its name, which is a part of `path` or static. Only
 * a file named like run-NAME-tag-TAG.csv says what they are. Unknown values are scored as they are.
 */
struct sd_slice sd_downloaded_tag(struct sd_logbook *book, const char *path);

#endif
