/* Outliers: runs so much worse than the others of their side that they would hide any effect. */
#ifndef SD_STATS_STALLS_H
#define SD_STATS_STALLS_H

#include "analyze/stats/contrast.h"

/* Values are logarithms, larger when worse. At most a third of a side's runs, or one of two, are
 * left out. */
void sd_set_aside_stalls(sd_observations *observations);

/* Whether, after that, two or more treated runs have stalled and no control has. */
bool sd_only_treated_stall(const sd_observations *observations);

#endif
