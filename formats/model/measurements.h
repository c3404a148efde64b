/*
 * What the judge is given: arms, their runs, and a list of measurements for each metric. Scores,
 * steps, spans, cells and counts all take this one form.
 */
#ifndef SD_MODEL_MEASUREMENTS_H
#define SD_MODEL_MEASUREMENTS_H

#include "formats/base/names.h"
#include "formats/model/experiment.h"
#include "formats/model/summary.h"
#include "formats/model/turns.h"

#define SD_CONTROL_ARM 0

typedef SD_VEC(size_t) sd_run_numbers;
typedef SD_VEC(size_t) sd_metric_numbers;

struct sd_measured_arm {
    char *name;
    sd_run_numbers usable, failed;
    char *defect; /* why its results cannot be compared with the control's; or NULL */
};

/* The independent unit of an experiment. In an in-run design, it is one arm's share of a run. */
/* An arm's GPU time in a group of consecutive rounds, for a rank and step. NAN where unknown. */
struct sd_round_group {
    double part_ns[SD_PARTS + 1]; /* the last is the whole span */
    double cause_ns[SD_CAUSES];
};

struct sd_measured_run {
    size_t arm;
    size_t block;  /* its wave, from 0 in the order of first runs; 0 where there are none */
    int64_t order; /* within the block, from 1; 0 if unknown */
    char *label;   /* its path, or "ARM run 3" for a row of scores */
    char *wave, *node;
    bool is_rerun; /* it checks a lone run that seemed worse */
    char *failure; /* why it gave no score; NULL if it is usable */
    double hours;  /* the exposure of its counts; 0 if unknown */
    int64_t peak_bytes;
    struct sd_summary *summary;   /* explains a change, and is never scored; may be NULL */
    bool cached;                  /* the summary belongs to a cache */
    const struct sd_entry *entry; /* where it was listed; borrowed only until it is measured */
    /*
     * In an in-run design, the first step of the arm's block in each round of the run, or
     * SD_UNKNOWN where it has none. The shares of one run have the same `block` and the same
     * rounds.
     */
    SD_VEC(int64_t) rounds;
    SD_VEC(struct sd_round_group) groups; /* of those rounds, if they were traced */
    struct sd_arm_use use;
    uint64_t fingerprint; /* of a table, to notice one that is given twice; 0 if it has none */
};

struct sd_measurement {
    size_t arm, run;
    double value;
    double own_error; /* the standard error that the run's own steps give it; 0 if unknown */
    double rounding;  /* one unit of its last digit; 0 if it shows none */
    double events;    /* of a count: its lines, with those that came together counted once */
    double *by_round; /* owned: a value or NAN for each of the run's `rounds`; NULL without them */
};

enum sd_use {
    SD_USE_TESTED,
    SD_USE_SHOWN, /* no further evidence: MFU, bus bandwidth, harmless log lines */
    SD_USE_GUARD, /* what must hold for a gain to count */
};

/* Under every rule, an arm is invalid if it has a value of NAN and the control has none. */
enum sd_guard_rule {
    SD_GUARD_LIMIT, /* the user's: invalid if worse by more than the limit and than noise */
    SD_GUARD_WORK,  /* the work that is timed: invalid if less, likewise */
    SD_GUARD_LOSS,  /* in doubt if it differs either way, likewise */
    SD_GUARD_MEAN,  /* the mean of the steps whose median is the main score, for the same runs */
};

struct sd_guard {
    enum sd_guard_rule rule;
    double limit;            /* in percent; INFINITY if the metric is only described */
    bool is_absolute;        /* the limit is in the metric's unit instead */
    size_t only_arm;         /* the one arm that it was measured for; 0 for all */
    const char *fair_metric; /* a score that allows for less work, or NULL */
};

/* The noise between runs, as it was known before the experiment. */
struct sd_prior {
    double deviation; /* of the logarithm of a score */
    double df;        /* how much that is trusted; 0 if nothing was known */
};

struct sd_metric {
    const char *name;
    const char *cell; /* NULL for a metric of the whole run */
    const char *unit;
    enum sd_direction better;
    enum sd_use use;
    bool is_count; /* a run without a measurement counted none; other tested values are above 0 */
    struct sd_guard guard;
    struct sd_prior prior;
    uint32_t cell_number; /* from 1, and equal for equal cells; 0 without a cell */
    SD_VEC(struct sd_measurement) measurements; /* by arm, then by run */
};

/* A zeroed one is empty. It owns all its strings but the units. */
struct sd_measurements {
    SD_VEC(struct sd_measured_arm) arms; /* the control first */
    SD_VEC(struct sd_measured_run) runs;
    sd_run_numbers usable; /* arm by arm, the order in which measurements are added fastest */
    SD_VEC(struct sd_metric) metrics; /* the first is the main score, unless all are counts */
    SD_VEC(sd_metric_numbers) shown;  /* by cell number: the metrics only shown, but for counts */
    size_t blocks;                    /* 0 if the runs have no waves */
    /* The scored steps: the least first and the greatest last of any run, or SD_UNKNOWN. */
    int64_t first_step, last_step;
    enum sd_statistic scored_by;
    bool is_coarse; /* the mean is scored because a log rounds too much for a median */
    /* Which peak every `peak_bytes` is; SD_MEMORY_FIGURES if a table gave them, or none did. */
    enum sd_memory_figure memory_figure;
    bool is_dated;        /* the runs were sorted by the times at which they began */
    int64_t history_runs; /* that the priors come from; 0 if they were given as a figure */
    /* Of an in-run design: the most steps that a run took to warm up, and that a round took. */
    int64_t warm_up_steps, round_steps;
    bool is_timed_on_gpu; /* its steps run from the end of one step's GPU work to the next's */
    char *site_tuner, *refusal; /* as the collector recorded them, or NULL */
    sd_setups setups;           /* of a sweep's arms */
    sd_screen screen;
    sd_warnings warnings;
    struct sd_names metric_keys, cells;
};

/* One arm's measurements of one metric. */
struct sd_arm_measurements {
    const struct sd_measurement *at;
    size_t len;
};

/* Returns the metric described by `like`, adding it if it is new. Good until the next addition. */
struct sd_metric *sd_add_metric(struct sd_measurements *all, struct sd_metric like);
/* Likewise, but returns NULL rather than add one. */
struct sd_metric *sd_find_metric(const struct sd_measurements *all, struct sd_metric like);
/* Adds a run's measurement, or replaces the one that it has. */
void sd_add_measurement(struct sd_metric *metric, struct sd_measurement measurement);
struct sd_arm_measurements sd_measurements_of(const struct sd_metric *metric, size_t arm);

void sd_measured_run_free(struct sd_measured_run *run);
void sd_measurements_free(struct sd_measurements *all);

#endif
