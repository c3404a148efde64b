/* Time stamps as loggers print them. */
#ifndef SD_LOGS_STAMP_H
#define SD_LOGS_STAMP_H

#include "formats/base/text.h"

/* The latest date of a log, which is converted only once. A zeroed one has none. */
struct sd_stamps {
    int date;
    long long midnight;
};

/* The Unix time of a YYYY-MM-DD HH:MM:SS near the start of a line, taken for UTC; or 0. */
double sd_stamp_in(struct sd_slice line, struct sd_stamps *stamps);

#endif
