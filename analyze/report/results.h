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
/* These two are in the plan of a sweep too. */
void sd_better_design_json(cJSON *parent, const struct sd_better_design *design);
void sd_say_better_design(struct sd_document *document, const struct sd_better_design *design);

void sd_summary_document(struct sd_document *document, const struct sd_summary *summary);
void sd_diff_document(struct sd_document *document, const struct sd_diff *diff);
/* Adds the answers and sections of a diff to another report. */
void sd_show_diff(struct sd_document *document, const struct sd_diff *diff);
void sd_verdict_document(struct sd_document *document, const struct sd_verdict *verdict);

#endif
