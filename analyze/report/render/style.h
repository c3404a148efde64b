#ifndef SD_REPORT_RENDER_STYLE_H
#define SD_REPORT_RENDER_STYLE_H

#include "formats/base/text.h"

/* Appends the CSS of an HTML report. */
void sd_add_style_sheet(struct sd_text *out);

#endif
