/*
 * steps*.marks: when each step's log line reached `record`. After the heading, a line is a step's
 * number and seconds of CLOCK_REALTIME. It is appended to as the job runs, so it outlives a kill.
 */
#ifndef SD_STORE_MANIFEST_MARKS_H
#define SD_STORE_MANIFEST_MARKS_H

#include <stdint.h>

#include "formats/base/text.h"

void sd_marks_add_heading(struct sd_text *text, const char *host);
void sd_marks_add_line(struct sd_text *text, int64_t step, int64_t arrived);

#endif
