/* Which steps of a series are scored, and their statistics. */
#ifndef SD_MODEL_STEP_STATS_H
#define SD_MODEL_STEP_STATS_H

#include "formats/model/log.h"

/* What stands for all the steps of a run. By default it is the median, unless that is coarse. */
enum sd_statistic {
    SD_STATISTIC_DEFAULT,
    SD_MEAN,
    SD_MEDIAN,
    SD_P90,
    SD_P99,
};

/* What the user said about scoring. A zeroed one asks for the defaults. */
struct sd_scoring {
    bool has_range; /* --steps FIRST-LAST */
    int64_t first, last;
    bool has_skip; /* --skip */
    int64_t skip;
    enum sd_direction direction;
    enum sd_statistic statistic; /* --score */
    bool has_disturbed;          /* steps that `record --ops` slowed, which are never scored */
    int64_t first_disturbed, last_disturbed;
};

/* The median, over the scored steps, of a series that reports show beside the score. */
struct sd_shown_figure {
    const char *label; /* "MFU", "throughput" or "compute" */
    const char *unit;  /* "%", "tokens/s", "tokens/s/GPU", "samples/s" or "TFLOP/s/GPU" */
    double median;
};

/* Any logged series, over the scored steps or, if it has no value there, over all its own. */
struct sd_series_score {
    char *name;
    const char *unit;
    enum sd_value_role role;
    enum sd_direction direction;
    double median, mean, resolution; /* NAN without a finite value */
    int64_t not_finite;
};

struct sd_loss {
    char *name;                           /* NULL if the run logs no training loss */
    int64_t not_finite, first_not_finite; /* of all steps, warm-up included */
    SD_VEC(struct sd_point) points;       /* a sample of the scored steps, the same in every run */
};

/* Scored steps that took far longer than those around them. */
struct sd_stalls {
    int64_t count;
    double lost_share;             /* of the scored steps' time, from 0 to 1 */
    SD_VEC(struct sd_point) worst; /* at most five, worst first */
};

/* A part of a long run. */
struct sd_period {
    int64_t first, last; /* steps */
    double median, worst;
    int64_t stalls;
};

struct sd_step_stats {
    char *metric;
    const char *unit;
    enum sd_direction direction;
    int64_t count; /* of scored steps; 0 if there are none, and then no statistic is set */
    int64_t first, last;
    bool
        are_inferred; /* nothing marks the steps, so they were found from the kernels that repeat */
    double score;
    enum sd_statistic scored_by;
    double median, mean, mad, min, max, stdev, median_se;
    double p90, p99;   /* the slow tail: of a rate, these are its 10th and 1st percentile */
    double pace;       /* work over total time: the mean of a time, the harmonic mean of a rate */
    double resolution; /* the log's rounding of one value; 0 if it shows none */
    bool coarse;       /* that rounding is more than 0.5% of the median */
    int64_t left_out;  /* logged steps that were not scored */
    uint64_t fingerprint; /* equal for equal series, to notice a run given twice */
    int64_t restarts;
    SD_VEC(struct sd_shown_figure) shown;
    SD_VEC(struct sd_series_score) series;
    struct sd_loss loss;
    double batch_size, batch_tokens; /* the mean of a scored step; not above 0 if not logged */
    int64_t skipped_steps;           /* scored steps in which the optimizer did not run */
    struct sd_stalls stalls;
    SD_VEC(struct sd_period) periods; /* ten equal parts of 200 or more scored steps; else none */
    /* For charts: the series, warm-up included, thinned to at most a thousand points. */
    SD_VEC(struct sd_point) points;
};

/* "mean", "median", "p90" or "p99". */
const char *sd_statistic_name(enum sd_statistic statistic);
/* NULL if there is none. Letter case and punctuation in the name are ignored. */
const struct sd_series_score *sd_series_score_named(const struct sd_step_stats *stats,
                                                    const char *name);
void sd_step_stats_free(struct sd_step_stats *stats);

#endif
