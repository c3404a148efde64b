/* The settings of a screen, as a part of a verdict or on their own. */
#ifndef SD_REPORT_SCREEN_H
#define SD_REPORT_SCREEN_H

#include "analyze/report/report.h"
#include "formats/model/screen.h"

/* Adds `screen`, which is null unless the runs are those of a sweep with --screen. */
void sd_screen_json(cJSON *json, const sd_screen *screen);
void sd_show_screen(struct sd_document *document, const sd_screen *screen);

/* For a screen that kept nothing, so that there is no arm to judge. */
int sd_report_screen(const sd_screen *screen, const struct sd_destination *to,
                     struct sd_error *err);

#endif
