/* Series that a log does not hold, but that follow from those it does. */
#ifndef SD_LOGS_DERIVE_H
#define SD_LOGS_DERIVE_H

#include "formats/logs/logbook.h"

/* Adds step time from a clock where no speed is logged, and the work that a step does. */
void sd_logbook_derive(struct sd_logbook *book);

/*
 * How much a running total rises in each step. Steps between which a coarse clock stands still
 * share its next rise, so their mean is right. No rise is taken across a restart.
 */
struct sd_series sd_rise_per_step(const struct sd_series *total);
/*
 * Consumes `series`, which becomes a column unless it is empty or the name is taken. A speed ranks
 * below any that was logged, and `derived_from` tells the user how it was worked out.
 */
void sd_logbook_adopt(struct sd_logbook *book, const char *name, struct sd_series series,
                      const char *derived_from);

#endif
