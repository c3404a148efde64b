/* What all JSON reports have in common. */
#ifndef SD_REPORT_JSON_H
#define SD_REPORT_JSON_H

#include "formats/base/error.h"
#include "formats/io/json/writer.h"

/* Returns an object that holds "schema", "command" and "warnings". Release it with cJSON_Delete. */
cJSON *sd_json_report(const char *command, const sd_warnings *warnings);
void sd_json_add_warnings(cJSON *parent, const sd_warnings *warnings);

/* Appends the items of the list `rows` as a table or, where that is NULL, one row per value. */
void sd_render_csv(const cJSON *json, const char *rows, struct sd_text *out);

#endif
