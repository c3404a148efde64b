/* Each result in its two forms: data, for JSON and CSV, and a document, for people. */
#ifndef SD_REPORT_RESULTS_H
#define SD_REPORT_RESULTS_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/report/sections.h"

/* These add their fields to an object. */
void sd_summary_json(cJSON *json, const struct sd_summary *summary);
void sd_diff_json(cJSON *json, const struct sd_diff *diff);
void sd_verdict_json(cJSON *json, const struct sd_verdict *verdict);
/* This part of a diff is in a verdict's arms too. */
void sd_engagement_json(cJSON *json, const struct sd_engagement *engagement);
#define sd_changes_json(json, diff, most)                                                          \
    sd_add_change_sections(json, diff, &(struct sd_sides){.most_rows = (most)})
#define sd_show_gpu_changes(document, diff, sides) (void)0
#define sd_show_memory_changes(document, diff, sides) (void)0
#define sd_show_differences sd_show_change_sections

void sd_summary_document(struct sd_document *document, const struct sd_summary *summary);
void sd_diff_document(struct sd_document *document, const struct sd_diff *diff);
void sd_verdict_document(struct sd_document *document, const struct sd_verdict *verdict);

#endif
