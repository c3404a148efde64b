/* A record holds named values in any order, among them its own step, time, rank and run. */
#ifndef SD_LOGS_RECORD_H
#define SD_LOGS_RECORD_H

#include "formats/io/json/members.h"
#include "formats/logs/logbook.h"

/* Converts a number to a step, if it is whole and far from overflowing. */
bool sd_as_step(double number, int64_t *step);

/* Adds a value to the record that is being read. Its text must last until the record ends. */
void sd_record_add(struct sd_logbook *book, struct sd_slice name, struct sd_slice text);
/* Adds each "name: value" between separators. Either may be in Python's quotes. */
void sd_record_add_pairs(struct sd_logbook *book, struct sd_slice text, char separator);
/* Logs the values for the current step. */
void sd_record_end_in_step(struct sd_logbook *book);
/* Logs the values for the record's own step or, in a log that numbers none, for the next one. */
void sd_record_end(struct sd_logbook *book);

/* Logs an object's numbers for the current step. Nested names are joined with '/'. */
void sd_logbook_members(struct sd_logbook *book, struct sd_json_value object);
/* Logs an object as a record. Returns false, and logs nothing, if it is not whole. */
bool sd_logbook_record(struct sd_logbook *book, struct sd_json_value object);

#endif
