/* The part of a verdict that lists each arm's settings, arguments and commit. */
#ifndef SD_REPORT_SETUPS_H
#define SD_REPORT_SETUPS_H

#include "analyze/report/document.h"
#include "analyze/report/json.h"
#include "formats/model/setup.h"

/* Adds `setups`, which is null unless the runs are a sweep's. */
void sd_setups_json(cJSON *json, const sd_setups *setups);
void sd_show_setups(struct sd_document *document, const sd_setups *setups);

#endif
