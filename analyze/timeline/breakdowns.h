/* The list of breakdowns, and the tally that fills a breakdown's tables from joined work. */
#ifndef SD_TIMELINE_BREAKDOWNS_H
#define SD_TIMELINE_BREAKDOWNS_H

#include "analyze/timeline/idle.h"

/* All of them, in the order of reports, and then NULL. */
extern const struct sd_breakdown *const sd_breakdowns[];
extern const struct sd_breakdown sd_kernels_breakdown, sd_libraries_breakdown, sd_causes_breakdown;
extern const struct sd_breakdown sd_scope_breakdowns[SD_KEYS];

struct sd_tally_cell;

/* Set the first two fields and zero the rest. */
struct sd_breakdown_tally {
    const struct sd_breakdown *breakdown;
    struct sd_profile *profiles; /* by track */
    struct sd_names keys;        /* numbers the cells by track and name */
    SD_VEC(struct sd_tally_cell) cells;
    SD_VEC(uint32_t) recent; /* by name: the cell that it was last counted in, plus one */
    struct sd_text scratch;
    uint32_t cause_names[SD_CAUSES]; /* once they are known, plus one */
};

struct sd_idle_gap {
    const struct sd_work *work; /* that ends it */
    const struct sd_origin *origin;
    struct sd_interval times;
    bool is_lead; /* that work is the first of its step */
    struct sd_host_activity *host;
};

/* Adds part of a gap to a row, unless its name is SD_NO_NAME. */
void sd_tally_idle(struct sd_breakdown_tally *tally, const struct sd_idle_gap *gap, uint32_t name,
                   int64_t ns);
void sd_tally_batch(struct sd_breakdown_tally *tally, const struct sd_batch *batch);
/* Completes the tables, and frees the tally. */
void sd_tally_finish(struct sd_breakdown_tally *tally);

#endif
