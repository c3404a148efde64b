/* Time stamps as loggers print them. */
#ifndef SD_LOGS_STAMP_H
#define SD_LOGS_STAMP_H

#include "formats/io/text/number.h"

/* What is remembered from one stamp of a log to the next. A zeroed one has seen none. */
struct sd_stamps {
    int date; /* the latest, which is converted only once */
    double midnight;
    int yearless_month, new_years, leap_days;
};

/*
 * Returns the Unix time of a stamp near the start of a line, read as UTC; or 0. Stamps without a
 * year, as from vLLM, glog and syslog, count from 2002, so only their differences mean anything.
 */
struct sd_number sd_stamp_in(struct sd_slice line, struct sd_stamps *stamps, bool *has_year);

#endif
