/* Fits a line, or one change of level, to a sequence of values. Both fits resist outliers. */
#ifndef SD_STATS_TREND_H
#define SD_STATS_TREND_H

#include <stddef.h>

enum {
    SD_MOST_TREND_VALUES = 200
};

/* The standard deviation of normal noise, in median absolute deviations. */
#define SD_SIGMAS_PER_MAD 1.4826

struct sd_trend {
    size_t change_point; /* the index at which the second level starts; 0 for a line */
    double before, after;
    double misfit; /* mean absolute residual */
    double noise;  /* robust standard deviation of the residuals */
};

/* Returns the better of the two fits to at least 3 values. */
struct sd_trend sd_fit_trend(const double *values, size_t count);
/* The median of at most SD_MOST_TREND_VALUES values, which stay in their order. */
double sd_median_of_few(const double *values, size_t count);

#endif
