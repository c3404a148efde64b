/*
 * A report is an answer and then sections. Every format walks the one list of sections: JSON and
 * CSV take each one's data, and text, Markdown and HTML its page. So does each arm of a verdict.
 */
#ifndef SD_REPORT_SECTIONS_H
#define SD_REPORT_SECTIONS_H

#include "analyze/report/json.h"
#include "analyze/report/pages/sections.h"

enum {
    SD_MOST_SHOWN_ROWS = 8
};

/* Any of the functions may be NULL. A page shows nothing where there is nothing to show. */
struct sd_section {
    void (*summary_data)(cJSON *json, const struct sd_summary *summary);
    void (*summary_page)(struct sd_document *document, const struct sd_summary *summary);
    void (*change_data)(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides);
    void (*change_page)(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides);
    bool is_of_single_runs; /* a verdict has its own account of this change */
    bool is_chart;
};

void sd_add_summary_sections(cJSON *json, const struct sd_summary *summary);
void sd_show_summary_sections(struct sd_document *document, const struct sd_summary *summary);
void sd_add_change_sections(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides);
void sd_show_change_sections(struct sd_document *document, const struct sd_diff *diff,
                             const struct sd_sides *sides);

#endif
