/*
 * Writes JSON, with cJSON. Each call adds to an object under `key`, or to a list where `key` is
 * NULL. What is unknown (NULL, INT64_MIN, NAN) becomes null.
 */
#ifndef SD_IO_JSON_WRITER_H
#define SD_IO_JSON_WRITER_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "formats/base/text.h"
#include "formats/base/vec.h"

cJSON *sd_json_add_object(cJSON *parent, const char *key);
cJSON *sd_json_add_list(cJSON *parent, const char *key);
void sd_json_add_null(cJSON *parent, const char *key);
void sd_json_add_bool(cJSON *parent, const char *key, bool value);
/* Adds an integer, exactly over all 64 bits. */
void sd_json_add_integer(cJSON *parent, const char *key, int64_t value);
void sd_json_add_real(cJSON *parent, const char *key, double value);
/* Adds a real as the nearest integer, for the fields whose names end in _ns or _bytes. */
void sd_json_add_rounded(cJSON *parent, const char *key, double value);
/* Bytes that are not UTF-8 are spelled as \xNN, so that names which differ in them stay apart. */
void sd_json_add_text(cJSON *parent, const char *key, const char *text);
void sd_json_add_texts(cJSON *parent, const char *key, const sd_strings *texts);

/* Appends the document, indented, with a final newline. */
void sd_render_json(const cJSON *json, struct sd_text *out);
/* Returns a new string with the text as a JSON string, for a document too large to build whole. */
char *sd_json_quote(const char *text);

#endif
