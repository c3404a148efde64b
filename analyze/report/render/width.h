/* How wide text is on a terminal, whatever the locale. The text must be valid UTF-8. */
#ifndef SD_REPORT_RENDER_WIDTH_H
#define SD_REPORT_RENDER_WIDTH_H

#include "formats/base/text.h"

size_t sd_width(struct sd_slice text);
/* The longest start of `text` that fits; at least one character, if there is any. */
struct sd_slice sd_fitting(struct sd_slice text, size_t width);
/* A new string that fits, with "..." for its middle if need be. */
char *sd_abridged(const char *text, size_t width);
/* A new string that fits, with "..." for its last words if need be. */
char *sd_truncated(const char *text, size_t width);

#endif
