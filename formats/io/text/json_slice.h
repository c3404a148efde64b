/*
 * JSON that is already in memory, walked without building anything. Logs hold millions of small
 * objects, often with text around them and with Python's bare NaN, which cJSON does not take.
 * A value is the slice of its text; an absent one is empty.
 */
#ifndef SD_IO_TEXT_JSON_SLICE_H
#define SD_IO_TEXT_JSON_SLICE_H

#include "formats/io/text/number.h"

/* Takes white space and one value. False if the text ends within it, or has none. */
bool sd_take_json(struct sd_slice *text, struct sd_slice *value);

/* A walk over an object's members or an array's items. */
struct sd_members {
    struct sd_slice rest;
    struct sd_slice key; /* without quotes, its escapes as written; empty in an array */
    struct sd_slice value;
    char closer; /* NUL once the walk has ended */
    bool whole;  /* it ended at the closing bracket */
};

/* `text` starts with the object or array. Anything else has no members. */
struct sd_members sd_members_of(struct sd_slice text);
bool sd_next_member(struct sd_members *members);

struct sd_slice sd_member(struct sd_slice object, const char *key);
/* A finite number, also one that was written in quotes. */
bool sd_value_number(struct sd_slice value, struct sd_number *number);
/* NAN unless the member is such a number. */
double sd_member_number(struct sd_slice object, const char *key);
/* Appends a key or the inside of a string, with its escapes undone. */
void sd_add_unescaped(struct sd_text *text, struct sd_slice escaped);
/* The inside of a string, or any other value as it is. */
struct sd_slice sd_value_text(struct sd_slice value);

#endif
