/* One metric of a run, step by step. */
#ifndef SD_MODEL_SERIES_H
#define SD_MODEL_SERIES_H

#include <stdint.h>

#include "formats/base/error.h"

enum sd_direction {
    SD_DIRECTION_UNKNOWN,
    SD_LOWER_IS_BETTER,
    SD_HIGHER_IS_BETTER,
};

struct sd_point {
    int64_t step;
    double value;
};

/*
 * Points stand in the order logged, and their steps rise within a launch. A series with `metric`,
 * `unit`, `direction` and rising `points`, and the rest zeroed, is complete.
 */
struct sd_series {
    char *metric;
    const char *unit; /* "s" for every duration; "" if unknown */
    enum sd_direction direction;
    /* "MFU", "throughput" or "compute" for a series that is shown but never scored; else NULL. */
    const char *shown_as;
    double resolution; /* the log's rounding of one value; 0 if it shows none */
    /* A very long series keeps its first `spilled` points in a temporary file, the rest here. */
    SD_VEC(struct sd_point) points;
    size_t spilled;
    int spill_file;
    SD_VEC(size_t) restarts; /* the index of the first point of each launch but the first */
};

static inline size_t sd_series_length(const struct sd_series *series)
{
    return series->spilled + series->points.len;
}

/* Appends a point. A step that does not rise begins a new launch. */
void sd_series_add(struct sd_series *series, struct sd_point point);
/* Copies `count` points from index `from` on. */
void sd_series_read(const struct sd_series *series, size_t from, size_t count,
                    struct sd_point *points);
struct sd_point sd_series_at(const struct sd_series *series, size_t index);
/* Removes all points. */
void sd_series_clear(struct sd_series *series);
void sd_series_free(struct sd_series *series);

#endif
