/*
 * A breakdown splits GPU work by a name, such as that of its kernel, and adds up a few measures for
 * each name. Reducing, storing, summing, comparing and reporting are the same for every breakdown.
 * They are defined in analyze/timeline/breakdowns.
 */
#ifndef SD_MODEL_BREAKDOWN_H
#define SD_MODEL_BREAKDOWN_H

#include "formats/base/rows.h"
#include "formats/model/batch.h"

/* Every breakdown begins with a count and a time. One that is charged with gaps has idle time next.
 */
enum {
    SD_MEASURE_COUNT,
    SD_MEASURE_TIME,
    SD_MEASURE_IDLE,
    SD_MOST_MEASURES = 4
};

/* The last two have sections of their own, and a row without a name that makes their sums exact. */
enum sd_breakdown_role {
    SD_ROLE_LIST,
    SD_ROLE_SCOPES,
    SD_ROLE_CAUSES,
};

#define SD_CAUSE_SEPARATOR ": "

struct sd_breakdown_tally;
struct sd_idle_gap;

struct sd_measure {
    const char *key;   /* in JSON; it ends in _ns for a time */
    const char *title; /* of its column */
};

struct sd_breakdown {
    enum sd_breakdown_role role;
    enum sd_key by;    /* of scopes */
    const char *key;   /* of its list in JSON: "kernels" */
    const char *noun;  /* "kernel" */
    const char *title; /* "Longest kernels" */
    size_t measure_count;
    struct sd_measure measures[SD_MOST_MEASURES];
    /* Returns a new, readable form of a name. */
    char *(*shorten)(const char *name);
    const char *usual_name; /* pages leave the breakdown out if it has no other name; or NULL */

    /* Returns the name that joined work counts under and sets its measures, or SD_NO_NAME. */
    uint32_t (*measure)(const struct sd_breakdown *self, const struct sd_batch *batch, size_t work,
                        int64_t *measures);
    /* Charges an idle gap to its rows. Either function may be NULL. */
    void (*charge)(struct sd_breakdown_tally *tally, const struct sd_idle_gap *gap);
    uint32_t digest_table; /* its number in digests, which must never be used for another table */

    /* Instead of measuring, it may add up an earlier breakdown's rows in groups. NULL is no group.
     */
    const struct sd_breakdown *regroups;
    const char *(*group_of)(const char *name);
};

/* `keys` has a bit for each enum sd_key that was asked for. Other breakdowns need no asking. */
static inline bool sd_is_asked_for(const struct sd_breakdown *breakdown, unsigned keys)
{
    return breakdown->role != SD_ROLE_SCOPES || keys >> breakdown->by & 1;
}

/*
 * The columns of a table. Several rows may have the same step and name; they add up. A breakdown
 * that is charged with gaps has one more column, which is 1 for a gap before the first work of the
 * step.
 */
enum {
    SD_TABLE_STEP,
    SD_TABLE_NAME,
    SD_TABLE_MEASURES,
};

static inline size_t sd_table_columns(const struct sd_breakdown *breakdown)
{
    return SD_TABLE_MEASURES + breakdown->measure_count + (breakdown->charge != NULL);
}

/* One rank's breakdown, step by step. */
struct sd_breakdown_table {
    const struct sd_breakdown *breakdown;
    struct sd_rows rows;
};

struct sd_total {
    char *name, *short_name;
    int64_t measures[SD_MOST_MEASURES];
    int64_t between_steps_ns; /* that part of its idle time */
};

/* A run's breakdown, summed over its ranks and scored steps. */
struct sd_totals {
    const struct sd_breakdown *breakdown;
    SD_VEC(struct sd_total) rows; /* longest first */
};

#endif
