/* A JSON object as one step's values. */
#ifndef SD_LOGS_RECORD_H
#define SD_LOGS_RECORD_H

#include "formats/io/text/json_slice.h"
#include "formats/logs/logbook.h"

/* A number as a step: whole, and far from overflowing. */
bool sd_as_step(double number, int64_t *step);
/* Logs the numbers in an object for the current step. Nested names are joined with '/'. */
void sd_logbook_members(struct sd_logbook *book, struct sd_slice object);
/* Likewise for an object that holds its own step, time and run. False if it is not whole. */
bool sd_logbook_record(struct sd_logbook *book, struct sd_slice object);

#endif
