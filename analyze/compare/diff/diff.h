/*
 * What changed from one side to the other, and where. It describes and never judges. GPU figures
 * are per rank and step (per rank where a side has no steps), and means over a side's runs.
 */
#ifndef SD_COMPARE_DIFF_DIFF_H
#define SD_COMPARE_DIFF_DIFF_H

#include "analyze/compare/diff/comparable.h"
#include "analyze/compare/diff/engagement.h"

/* One figure on both sides; NAN where it is unknown. */
struct sd_pair {
    double base, new;
};

/* (new / base - 1) x 100, or NAN. */
double sd_change_pct(struct sd_pair pair);

struct sd_part_change {
    struct sd_pair ns;
    int64_t delta_ns;
};

struct sd_collective_change {
    enum sd_op op;
    /* Only in `sd_diff.call_groups`. Communicators are matched by their size. */
    int64_t call_bytes, group_size;
    char *base_method, *new_method; /* "RING/LL128", or NULL */
    struct sd_pair calls, copy_engine_calls, time_ns, wait_ns, ctas, cta_ns, bus_bandwidth;
    double time_change_pct;
    bool path_changed;
};

struct sd_total_change {
    const char *name, *short_name; /* borrowed from a summary */
    /* A count of 0 on one side marks a name that is new or has vanished. */
    struct sd_pair measures[SD_MOST_MEASURES];
    int64_t delta_ns, idle_delta_ns; /* the former includes the latter */
};

struct sd_breakdown_change {
    const struct sd_breakdown *breakdown;
    SD_VEC(struct sd_total_change) rows; /* largest change first */
};

struct sd_memory_change {
    /* The run with the highest peak on each side, borrowed; NULL unless both sides have one. */
    const struct sd_memory_peak *base, *new;
    int64_t delta_bytes;
};

struct sd_cell_change {
    const struct sd_cell *base, *new; /* borrowed */
    double change_pct;
};

struct sd_diff {
    const struct sd_summary *base, *new; /* the first run of each side, borrowed */
    struct sd_comparability comparability;
    struct sd_engagement engagement;
    sd_warnings warnings;

    struct sd_pair score; /* of the steps */
    struct sd_pair mean;  /* likewise, whatever scores them */
    enum sd_statistic scored_by;
    double change_pct;
    int64_t step_delta_ns; /* SD_UNKNOWN unless the metric is a duration */
    int64_t residual_ns;   /* what the parts leave of that, or SD_UNKNOWN */

    bool has_gpu;       /* both sides have GPU work; otherwise what follows has no rows */
    bool per_step;      /* rather than per run */
    double gaps_a_step; /* for sd_idle_ns: NAN unless the runs have unequal numbers of steps */
    bool incomplete;    /* a side is known to lack work */
    struct sd_part_change span, parts[SD_PARTS];     /* the parts' deltas add up to the span's */
    SD_VEC(struct sd_collective_change) collectives; /* by op */
    SD_VEC(struct sd_collective_change) call_groups; /* largest change first */
    SD_VEC(struct sd_breakdown_change) breakdowns;   /* those that all traced runs have */
    struct sd_memory_change memory[SD_MEMORY_FIGURES];
    struct sd_pair telemetry[SD_TELEMETRY_FIGURES];
    SD_VEC(struct sd_cell_change) cells;
};

/*
 * Both sides have at least one run, and must outlive the diff. Its warnings are those of the
 * comparison alone, not the runs' own.
 */
void sd_diff_sides(struct sd_side base, struct sd_side new, const char *new_name,
                   const sd_expectations *expectations, struct sd_diff *diff);
void sd_diff_free(struct sd_diff *diff);

/* Returns the change of the breakdown in that role, or NULL. */
const struct sd_breakdown_change *sd_diff_breakdown(const struct sd_diff *diff,
                                                    enum sd_breakdown_role role);

#endif
