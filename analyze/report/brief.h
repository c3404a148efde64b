/* The option --brief: as much of a report as fits in 15 lines. */
#ifndef SD_REPORT_BRIEF_H
#define SD_REPORT_BRIEF_H

#include "analyze/report/document.h"

/*
 * Replaces a document by its most important blocks. Its warnings become blocks too: each code is
 * given with a message or, once the lines run out, by its name alone.
 */
void sd_make_brief(struct sd_document *document, bool is_markdown);

#endif
