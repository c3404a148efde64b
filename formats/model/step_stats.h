/* Which steps of a series are scored, and their statistics. */
#ifndef SD_MODEL_STEP_STATS_H
#define SD_MODEL_STEP_STATS_H

#include "formats/model/log.h"

/* What the user said about scoring. A zeroed one asks for the defaults. */
struct sd_scoring {
    bool has_range; /* --steps FIRST-LAST */
    int64_t first, last;
    bool has_skip; /* --skip */
    int64_t skip;
    enum sd_direction direction;
};

/* The median, over the scored steps, of a series that is no further evidence. */
struct sd_shown_figure {
    const char *label; /* "MFU", "throughput" or "compute" */
    const char *unit;  /* "%", "tokens/s", "tokens/s/GPU", "samples/s" or "TFLOP/s/GPU" */
    double median;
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
    int64_t count; /* of scored steps; 0 if there are none, and then nothing below is set */
    int64_t first, last;
    double score; /* the median, or the mean if `coarse` */
    double median, mean, mad, min, max, stdev, median_se;
    double resolution;    /* the log's rounding of one value; 0 if it shows none */
    bool coarse;          /* that rounding is more than 0.5% of the median */
    int64_t left_out;     /* logged steps that were not scored */
    uint64_t fingerprint; /* equal for equal series, to notice a run given twice */
    int64_t restarts;
    SD_VEC(struct sd_shown_figure) shown;
    struct sd_stalls stalls;
    SD_VEC(struct sd_period) periods; /* ten equal parts of 200 or more scored steps; else none */
    /* For charts: the series, warm-up included, thinned to at most a thousand points. */
    SD_VEC(struct sd_point) points;
};

void sd_step_stats_free(struct sd_step_stats *stats);

#endif
