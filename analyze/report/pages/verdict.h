/* The parts of a verdict's page. */
#ifndef SD_REPORT_PAGES_VERDICT_H
#define SD_REPORT_PAGES_VERDICT_H

#include "analyze/report/pages/sections.h"

enum {
    /* Up to this many arms, a report begins with an answer for each. More share one headline. */
    SD_FEW_ARMS = 3
};

/* The arms without the control: by their verdict, and within that by their gain. */
typedef SD_VEC(const struct sd_arm *) sd_ranking;

/* verdict_answer.c */
void sd_say_gate(struct sd_document *document, const struct sd_verdict *verdict);
void sd_say_headline(struct sd_document *document, const struct sd_verdict *verdict,
                     const sd_ranking *ranking);
void sd_say_arm(struct sd_document *document, const struct sd_verdict *verdict,
                const struct sd_arm *arm);
/* Gives the answers of the arms of which there is more to say than their table does. */
void sd_say_notable_arms(struct sd_document *document, const struct sd_verdict *verdict,
                         const sd_ranking *ranking);
enum sd_tone sd_result_tone(enum sd_result result);
/* "not engaged" */
const char *sd_result_title(enum sd_result result);
/* An arm's verdict over all its cells, such as "mixed" or "better, but its loss differs". */
struct sd_figure sd_arm_title(const struct sd_arm *arm);
enum sd_tone sd_arm_tone(const struct sd_arm *arm);
/* "95% interval" */
struct sd_figure sd_interval_title(const struct sd_verdict *verdict);
enum sd_rise sd_rise_in(const struct sd_comparison *comparison);
/* An arm's mean gain over its cells, as "17.24% faster". */
struct sd_figure sd_mean_gain(const struct sd_verdict *verdict, const struct sd_arm *arm);

/* verdict_tables.c */
void sd_show_arms(struct sd_document *document, const struct sd_verdict *verdict,
                  const sd_ranking *ranking);
void sd_show_arms_over_cells(struct sd_document *document, const struct sd_verdict *verdict,
                             const sd_ranking *ranking);
void sd_show_cells(struct sd_document *document, const struct sd_verdict *verdict,
                   const struct sd_arm *arm);
/* Puts the figure that has the metric and unit of `wanted`, in the scale of that. */
void sd_put_shown(struct sd_grid *grid, const sd_shown_figures *figures,
                  const struct sd_shown *wanted);

/* verdict_checks.c: memory, engagement, guards, log lines, and what differs from the control. */
void sd_show_checks(struct sd_document *document, const struct sd_verdict *verdict,
                    const sd_ranking *ranking);

/* verdict_reasons.c: where each arm's time went. */
void sd_explain_arms(struct sd_document *document, const struct sd_verdict *verdict,
                     const sd_ranking *ranking);

/* verdict_advice.c */
void sd_say_conditions(struct sd_document *document, const struct sd_verdict *verdict);
void sd_say_advice(struct sd_document *document, const struct sd_verdict *verdict,
                   const sd_ranking *ranking);
void sd_say_method(struct sd_document *document, const struct sd_verdict *verdict);

/* verdict_charts.c */
struct sd_chart *sd_chart_intervals(struct sd_grid *grid, const struct sd_verdict *verdict,
                                    const struct sd_comparison *first);
void sd_plot_control(struct sd_chart *chart, const struct sd_verdict *verdict);
void sd_plot_comparison(struct sd_chart *chart, const struct sd_verdict *verdict,
                        const struct sd_comparison *comparison);
void sd_chart_sizes(struct sd_document *document, const struct sd_verdict *verdict,
                    const sd_ranking *ranking);

#endif
