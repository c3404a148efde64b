/* Writes and reads our small JSON files: run.json, sweep.json and a run's outcome. */
#ifndef SD_STORE_STORED_H
#define SD_STORE_STORED_H

#include <cjson/cJSON.h>
#include <stdint.h>

#include "formats/io/input.h"

/* Begins a document that names its format and carries a version. */
cJSON *sd_stored_new(const char *format);
/* Reads such a document, and refuses another format or a later version. */
cJSON *sd_stored_read(const char *path, const char *format, struct sd_error *err);
/* Reads any JSON document. Errors call it `what`. */
cJSON *sd_stored_parse(struct sd_input *input, const char *what, struct sd_error *err);
/* Both free the document. */
char *sd_stored_print(cJSON *document);
int sd_stored_write(cJSON *document, const char *path, struct sd_error *err);

/* These leave out a NULL string and an empty list. */
void sd_put_string(cJSON *object, const char *key, const char *value);
void sd_put_strings(cJSON *object, const char *key, const sd_strings *values);
/* Appends an empty object to an array. */
cJSON *sd_put_item(cJSON *array);

/* What is absent, or of another type, reads as NULL, 0, false or an empty list. */
const char *sd_get_string(const cJSON *object, const char *key);
double sd_get_number(const cJSON *object, const char *key);
int64_t sd_get_count(const cJSON *object, const char *key);
bool sd_get_flag(const cJSON *object, const char *key);
void sd_get_strings(const cJSON *object, const char *key, sd_strings *values);
/* The first item of an array; `next` leads to the others. */
const cJSON *sd_get_items(const cJSON *object, const char *key);

#endif
