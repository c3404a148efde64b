/* Turns scanned values into numbers and strings. Nothing here depends on the locale. */
#ifndef SD_IO_JSON_VALUE_H
#define SD_IO_JSON_VALUE_H

#include "formats/io/json/cursor.h"

/*
 * Multiplies a decimal number by 10 to the power of `shift` exactly, and rounds to the nearest
 * integer, with halves away from zero. Returns false if the text is not a number or the result does
 * not fit.
 */
bool sd_json_scaled(struct sd_slice text, int shift, int64_t *result);

/* Returns the value as an integer, whether bare or in quotes; or else `otherwise`. */
static inline int64_t sd_json_integer(struct sd_json_value value, int64_t otherwise)
{
    int64_t number;
    return value.kind && sd_json_scaled(value.text, 0, &number) ? number : otherwise;
}

/* Returns a value's unescaped text, in `scratch` if it had escapes. \u0000 stays as written. */
struct sd_slice sd_json_text(struct sd_json_value value, struct sd_text *scratch);

/* Returns the same as a new string, or NULL for anything but a string or number. */
char *sd_json_dup(struct sd_json_value value);

#endif
