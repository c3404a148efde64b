/* The parts of a verdict's page. */
#ifndef SD_REPORT_PAGES_VERDICT_H
#define SD_REPORT_PAGES_VERDICT_H

#include "analyze/report/pages/sections.h"

void sd_say_arm(struct sd_document *document, const struct sd_verdict *verdict,
                const struct sd_arm *arm);
void sd_say_advice(struct sd_document *document, const struct sd_verdict *verdict,
                   const struct sd_arm *arm);
void sd_say_method(struct sd_document *document, const struct sd_verdict *verdict);
void sd_chart_verdict(struct sd_document *document, const struct sd_verdict *verdict);
enum sd_tone sd_result_tone(enum sd_result result);
/* "not engaged" */
const char *sd_result_title(enum sd_result result);
/* "95% interval" */
struct sd_figure sd_interval_title(const struct sd_verdict *verdict);

#endif
