/* Whether events are more frequent on one side than on the other. */
#ifndef SD_STATS_RATES_H
#define SD_STATS_RATES_H

#include "analyze/stats/contrast.h"

/* One run. */
struct sd_event_tally {
    enum sd_role role;
    double events;
    double exposure; /* such as hours; more than 0 */
};

typedef SD_VEC(struct sd_event_tally) sd_event_tallies;

/* Two-sided, and of this test alone. Each side has a tally. */
double sd_rates_p_value(const sd_event_tallies *tallies);

/* The highest rate at which an exposure still stays free of events with a chance of alpha. */
double sd_missed_rate(double exposure, double alpha);

#endif
