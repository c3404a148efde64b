/*
 * A breakdown splits GPU work by a name, such as that of its kernel, and adds up a few measures for
 * each name. Reducing, storing, summing, comparing and reporting are the same for every breakdown.
 * They are defined in analyze/timeline/breakdowns.
 */
#ifndef SD_MODEL_BREAKDOWN_H
#define SD_MODEL_BREAKDOWN_H

#include "formats/base/rows.h"
#include "formats/model/batch.h"

/* Every breakdown begins with these two measures. Its rows are ranked by their time. */
enum {
    SD_MEASURE_COUNT,
    SD_MEASURE_TIME,
    SD_MOST_MEASURES = 4
};

struct sd_measure {
    const char *key;   /* in JSON; it ends in _ns for a time */
    const char *title; /* of its column */
};

struct sd_breakdown {
    const char *key;   /* of its list in JSON: "kernels" */
    const char *noun;  /* "kernel" */
    const char *title; /* "Longest kernels" */
    size_t measure_count;
    struct sd_measure measures[SD_MOST_MEASURES];
    /* Returns a new, readable form of a name. */
    char *(*shorten)(const char *name);
    const char *usual_name; /* pages leave the breakdown out if it has no other name; or NULL */

    /* Returns the name that joined work counts under and sets its measures, or SD_NO_NAME. */
    uint32_t (*measure)(const struct sd_work *work, int64_t *measures);
    uint32_t digest_table; /* its number in digests, which must never be used for another table */

    /* Instead of measuring, it may add up an earlier breakdown's rows in groups. NULL is no group.
     */
    const struct sd_breakdown *regroups;
    const char *(*group_of)(const char *name);
};

/* The columns of a table. Several rows may have the same step and name; they add up. */
enum {
    SD_TABLE_STEP,
    SD_TABLE_NAME,
    SD_TABLE_MEASURES,
};

/* One rank's breakdown, step by step. */
struct sd_breakdown_table {
    const struct sd_breakdown *breakdown;
    struct sd_rows rows;
};

struct sd_total {
    char *name, *short_name;
    int64_t measures[SD_MOST_MEASURES];
};

/* A run's breakdown, summed over its ranks and scored steps. */
struct sd_totals {
    const struct sd_breakdown *breakdown;
    SD_VEC(struct sd_total) rows; /* longest first */
};

#endif
