/* Series that a log does not hold, but that follow from those it does. */
#ifndef SD_LOGS_DERIVE_H
#define SD_LOGS_DERIVE_H

#include "formats/logs/logbook.h"

/* Adds step time from a clock where no speed is logged, and the work that a step does. */
void sd_logbook_derive(struct sd_logbook *book);

/*
 * Returns how much a running total rises in each step. Where a coarse clock stands still for some
 * steps, they share its next rise equally. No rise is taken across a restart.
 */
struct sd_series sd_rise_per_step(const struct sd_series *total);
/*
 * Takes ownership of `series`, which becomes a column unless it is empty or its name is in use. A
 * derived speed has a lower priority than a logged one, and `derived_from` tells the user its
 * origin.
 */
void sd_logbook_adopt(struct sd_logbook *book, const char *name, struct sd_series series,
                      const char *derived_from);

#endif
