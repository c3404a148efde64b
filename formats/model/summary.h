/* The figures of one run over its scored steps. It owns all it holds, and outlives the run. */
#ifndef SD_MODEL_SUMMARY_H
#define SD_MODEL_SUMMARY_H

#include "formats/model/facts.h"
#include "formats/model/profile.h"
#include "formats/model/sketch.h"
#include "formats/model/step_stats.h"

/* Sums over the ranks. `ranks` is 0 where the run has no trace. */
struct sd_gpu_totals {
    int64_t ranks;
    int64_t kernels, kernel_ns, copies, copy_ns, memsets;
    int64_t span_ns, busy_ns;
    int64_t part_ns[SD_PARTS]; /* these add up to the span */
    /* The steps behind these figures; a traced window may be shorter than the log. 0 if none. */
    int64_t steps, first_step, last_step;
    /* What to divide by for a figure per rank and step (per rank, where there are no steps). */
    int64_t rank_steps;
    int64_t step_gaps, step_gap_ns; /* the idle times between successive steps */
    bool incomplete; /* work is known to be missing, so a smaller figure proves nothing */
};

struct sd_rank_totals {
    int64_t rank;
    char *host; /* or NULL */
    int64_t steps;
    int64_t part_ns[SD_PARTS];
    double telemetry[SD_TELEMETRY_FIGURES];
};

/* Calls of one op, or of one op, size, communicator, path, algorithm and protocol. */
struct sd_collective {
    enum sd_op op;
    int64_t calls;
    int64_t path_calls[SD_PATHS];
    int64_t path_bytes[SD_PATHS]; /* over the calls whose size is known */
    int64_t ctas;                 /* or SD_UNKNOWN */
    int64_t time_ns;
    int64_t wait_ns;      /* the part of it spent waiting for a later peer, or SD_UNKNOWN */
    int64_t cta_ns;       /* CTAs times their duration: SM time taken from compute; or unknown */
    int64_t bytes;        /* or SD_UNKNOWN */
    double bus_bandwidth; /* bytes a second, as nccl-tests defines it; or NAN */
    /* The rest is set only in `sd_summary.call_groups`. */
    int64_t call_bytes;           /* or SD_UNKNOWN */
    int64_t group_size, channels; /* 0 if unknown */
    char *communicator, *algorithm, *protocol;
};

struct sd_memory_peak {
    int64_t bytes;      /* the largest of any rank, in any step, scored or not; or SD_UNKNOWN */
    int64_t rank, step; /* or SD_UNKNOWN */
    SD_VEC(struct sd_live_blocks) live;
};

struct sd_step_memory {
    int64_t step;
    int64_t peak_bytes[SD_MEMORY_FIGURES];
};

struct sd_rank_memory {
    int64_t rank;
    int64_t peak_bytes[SD_MEMORY_FIGURES];
};

struct sd_memory {
    struct sd_memory_peak peaks[SD_MEMORY_FIGURES];
    int64_t limit_bytes; /* or SD_UNKNOWN */
    int64_t peak_rank;   /* of the first figure that is known, or SD_UNKNOWN */
    SD_VEC(struct sd_rank_memory) by_rank;
    SD_VEC(struct sd_step_memory) by_step;
};

struct sd_straggler {
    int64_t rank;
    int64_t wait_ns;    /* that it caused the others */
    int64_t late_calls; /* in which it came last */
};

struct sd_summary {
    char *path;
    sd_strings formats;
    sd_facts facts;
    /* The same facts by their origin: run.json, and what the job's recordings and logs show. */
    sd_facts launched, seen;
    sd_warnings warnings;
    struct sd_step_stats steps;
    bool
        is_paced_by_gpu; /* the host ran ahead, so the steps were timed by the ends of their work */
    struct sd_log log;   /* the run's cells, counts and logged calls; its series are gone */
    bool has_trace;      /* even if it holds no GPU work */
    struct sd_gpu_totals gpu;
    SD_VEC(struct sd_rank_totals) ranks;      /* those with work */
    SD_VEC(struct sd_collective) collectives; /* one per op, in the order of the enum */
    SD_VEC(struct sd_collective) call_groups; /* longest first */
    SD_VEC(struct sd_totals)
    breakdowns; /* every list, and the others where the run can give them */
    struct sd_typical_step typical_step;
    struct sd_memory memory;
    double telemetry[SD_TELEMETRY_FIGURES];
    double clock_range_mhz[2];
    SD_VEC(struct sd_straggler) stragglers; /* worst first */
    bool has_late_rank;                     /* the first straggler stands out from the rest */
};

void sd_summary_free(struct sd_summary *summary);

/* Divides a total by ranks and steps. Returns NAN for SD_UNKNOWN, or without a trace. */
double sd_per_rank_step(const struct sd_summary *summary, int64_t total);
/* NULL if the run has none. */
const struct sd_totals *sd_totals_of(const struct sd_summary *summary,
                                     const struct sd_breakdown *breakdown);
/* Returns the totals of the breakdown in that role, or NULL. */
const struct sd_totals *sd_summary_totals(const struct sd_summary *summary,
                                          enum sd_breakdown_role role);
/* Returns the cause of a row of idle causes, and sets `scope` to what it blames or NULL. */
enum sd_cause sd_cause_of_row(const char *name, const char **scope);

/*
 * The span of N steps holds only N - 1 of the gaps between steps. These return the idle time that a
 * run, a row or a cause would have with `gaps_a_step` such gaps to a step; or as it is, for NAN.
 */
double sd_idle_ns(const struct sd_gpu_totals *gpu, double gaps_a_step);
double sd_row_idle_ns(const struct sd_gpu_totals *gpu, const struct sd_total *row,
                      double gaps_a_step);
/* This one is NAN if the run has no causes. */
double sd_cause_idle_ns(const struct sd_summary *summary, enum sd_cause cause, double gaps_a_step);

#endif
