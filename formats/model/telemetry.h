/* Samples of the clocks and power of a run's GPUs while they were busy, added up. */
#ifndef SD_MODEL_TELEMETRY_H
#define SD_MODEL_TELEMETRY_H

#include <stdint.h>

#include "formats/base/vec.h"

/* What is not known is NAN. */
struct sd_gpu_sample {
    double sm_mhz, watts;
    double throttled_share;
};

/* A zeroed one is empty. */
struct sd_telemetry {
    SD_VEC(int64_t) samples_at_mhz;
    double watts, throttled;                 /* sums */
    int64_t power_samples, throttle_samples; /* that they are of */
};

enum sd_telemetry_figure {
    SD_SM_MHZ,          /* the median */
    SD_THROTTLED_SHARE, /* of the time */
    SD_JOULES_PER_STEP, /* of one GPU */
    SD_OTHER_PROCESSES, /* the most on one GPU that are not ranks of the run */
    SD_TELEMETRY_FIGURES
};

void sd_telemetry_add(struct sd_telemetry *telemetry, struct sd_gpu_sample sample);
void sd_telemetry_merge(struct sd_telemetry *telemetry, const struct sd_telemetry *more);
/*
 * The clocks between which most samples lie: the quartiles of many, and the extremes of few. A
 * throttled GPU's clock wanders, so fewer than four samples give NAN.
 */
void sd_telemetry_clock_range(const struct sd_telemetry *telemetry, double range_mhz[2]);
/* Fills in the figures, or NAN, given the mean time of a step. */
void sd_telemetry_figures(const struct sd_telemetry *telemetry, double step_seconds,
                          double figures[SD_TELEMETRY_FIGURES]);

#endif
