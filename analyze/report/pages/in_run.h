/* What a verdict says of arms that took turns inside their runs. For other verdicts, nothing. */
#ifndef SD_REPORT_PAGES_IN_RUN_H
#define SD_REPORT_PAGES_IN_RUN_H

#include "analyze/report/pages/verdict.h"

/* Adds a sentence to the current block, on how far the verdict reaches. */
void sd_say_in_run_scope(struct sd_document *document, const struct sd_verdict *verdict);
/* The change in the mean, and what became of each arm's collective calls. */
void sd_show_in_run(struct sd_document *document, const struct sd_verdict *verdict,
                    const sd_ranking *ranking);
/* How long an undecided job should run, and the settings to adopt with the sweep to confirm them.
 */
void sd_say_in_run_advice(struct sd_document *document, const struct sd_verdict *verdict);
void sd_say_in_run_method(struct sd_document *document, const struct sd_verdict *verdict);

/* Returns the best of the NCCL arms that are better and that no guard doubts, or NULL. */
const struct sd_arm *sd_arm_to_adopt(const struct sd_verdict *verdict);
/* Returns a new string with the ordinary sweep that would confirm it, or NULL if none can. */
char *sd_confirming_command(const struct sd_verdict *verdict, const struct sd_arm *arm);

/* For an ordinary sweep whose arms could all be switched inside one run. */
void sd_say_in_run_hint(struct sd_document *document);

#endif
