/* Turns scanned values into numbers and strings. Nothing here depends on the locale. */
#ifndef SD_IO_JSON_VALUE_H
#define SD_IO_JSON_VALUE_H

#include "formats/io/json/cursor.h"

/*
 * A decimal number times 10 to the `shift`, exactly, rounded to the nearest integer with halves
 * away from zero. False if the text is no number or the result does not fit.
 */
bool sd_json_scaled(struct sd_slice text, int shift, int64_t *result);

/* A number, bare or in quotes; or `otherwise`. */
static inline int64_t sd_json_integer(struct sd_json_value value, int64_t otherwise)
{
    int64_t number;
    return value.kind && sd_json_scaled(value.text, 0, &number) ? number : otherwise;
}

/* A value's text with its escapes undone, in `scratch` if it had any. \u0000 stays as written. */
struct sd_slice sd_json_text(struct sd_json_value value, struct sd_text *scratch);

/* Likewise as a new string; NULL for anything but a string or number. */
char *sd_json_dup(struct sd_json_value value);

#endif
