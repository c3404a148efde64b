/* One metric of a run, step by step. */
#ifndef SD_MODEL_SERIES_H
#define SD_MODEL_SERIES_H

#include <stdint.h>

#include "formats/base/error.h"
#include "formats/model/meaning.h"

struct sd_point {
    int64_t step;
    double value;
};

/* A block of points in a file. If its steps are evenly spaced, the file holds only the values. */
struct sd_spilled_block {
    int64_t first_step, spacing; /* 0 if they are not */
};

/*
 * Points stand in the order logged, and their steps rise within a launch. A series with `metric`,
 * `unit`, `direction` and rising `points`, and the rest zeroed, is complete.
 */
struct sd_series {
    char *metric;
    const char *unit; /* "s" for every duration; "" if unknown */
    enum sd_direction direction;
    enum sd_value_role role;
    int priority, preference; /* as in struct sd_meaning */
    const char *shown_as;
    int64_t not_finite, first_not_finite; /* steps whose value is NaN or infinite have no point */
    int64_t not_positive;                 /* nor has a step's time or rate of zero or less */
    int64_t conflicts;        /* further values for a step, from no other rank that is known */
    const char *derived_from; /* for a speed that was not logged as such: how it was worked out */
    /* A long series that cannot be the score keeps the steps whose hash has none of these bits. */
    uint64_t sample_mask;
    double resolution; /* the log's rounding of one value; 0 if it shows none */
    /* A very long series keeps its first `spilled` points in a temporary file, the rest here. */
    SD_VEC(struct sd_point) points;
    size_t spilled;
    int spill_file;
    SD_VEC(struct sd_spilled_block) blocks;
    SD_VEC(size_t) restarts; /* the index of the first point of each launch but the first */
};

static inline size_t sd_series_length(const struct sd_series *series)
{
    return series->spilled + series->points.len;
}

/* Every run samples the same steps, and a job's own period cannot bias the sample. */
uint64_t sd_step_hash(int64_t step);
/* Halves the sample. The series must be wholly in memory. */
void sd_series_thin(struct sd_series *series);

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
