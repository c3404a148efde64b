/* Finds where the level of a series changed. It goes by ranks, so stray values do not mislead it.
 */
#ifndef SD_STATS_CHANGE_POINTS_H
#define SD_STATS_CHANGE_POINTS_H

#include "analyze/stats/noise.h"

enum {
    SD_SHORTEST_SERIES = 12,
    SD_SHORTEST_LEVEL = 3,
};

struct sd_change_point {
    size_t index;         /* of the first value of the new level */
    double before, after; /* the medians of the two levels */
    double p_value;       /* adjusted for every place at which a change was looked for */
};

typedef SD_VEC(struct sd_change_point) sd_change_points;

/* Lists the changes in order. A series of one level has any with a chance of at most alpha. */
void sd_find_change_points(const sd_reals *series, double alpha, sd_change_points *points);

/*
 * Whether the last change, which is a rise, is sure enough for a search that is repeated whenever
 * the series grows. Such searches would otherwise raise a false alarm sooner or later.
 */
bool sd_last_rise_is_confirmed(const sd_reals *series, const sd_change_points *points);

#endif
