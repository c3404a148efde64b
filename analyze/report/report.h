/* Results as text, JSON, Markdown, HTML or CSV. Reports choose what to show, and judge nothing. */
#ifndef SD_REPORT_REPORT_H
#define SD_REPORT_REPORT_H

#include "analyze/compare/diff/diff.h"
#include "analyze/report/document.h"
#include "analyze/report/json.h"

struct sd_verdict;

/* Where a report goes, as the user said it. A zeroed one is text on standard output. */
struct sd_destination {
    const char *format; /* NULL: by the extension of `path`, else text */
    const char *path;
    bool brief;
};

/* Refuses an unknown format or extension, so that a command can do so before any work. */
int sd_destination_check(const struct sd_destination *to, struct sd_error *err);

/* Whether the report itself will show its warnings on standard output. */
bool sd_destination_shows_warnings(const struct sd_destination *to);

/* These write only the report. Printing warnings on standard error is the command's job. */
int sd_report_summary(const struct sd_summary *summary, const struct sd_destination *to,
                      struct sd_error *err);
int sd_report_diff(const struct sd_diff *diff, const struct sd_destination *to,
                   struct sd_error *err);
int sd_report_verdict(const struct sd_verdict *verdict, const struct sd_destination *to,
                      struct sd_error *err);

/* A result as data, for JSON and CSV, and as a document, for the other formats. */
struct sd_report {
    cJSON *json;
    struct sd_document *document;
    const char *rows; /* the list whose items are the rows of CSV; NULL for a row per value */
};

/* Writes a report of any command, and frees its JSON and the contents of its document. */
int sd_report_write(struct sd_report *report, const struct sd_destination *to,
                    struct sd_error *err);

#endif
