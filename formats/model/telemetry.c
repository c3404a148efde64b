#include "formats/model/telemetry.h"

#include <math.h>

enum {
    HIGHEST_MHZ = 10000
};

static void count_clock(struct sd_telemetry *telemetry, size_t mhz, int64_t samples)
{
    while (telemetry->samples_at_mhz.len <= mhz)
        sd_push(&telemetry->samples_at_mhz, 0);
    telemetry->samples_at_mhz.at[mhz] += samples;
}

void sd_telemetry_add(struct sd_telemetry *telemetry, struct sd_gpu_sample sample)
{
    if (sample.sm_mhz > 0 && sample.sm_mhz <= HIGHEST_MHZ)
        count_clock(telemetry, (size_t)lround(sample.sm_mhz), 1);
    if (sample.watts > 0) {
        telemetry->watts += sample.watts;
        telemetry->power_samples++;
    }
    if (!isnan(sample.throttled_share)) {
        telemetry->throttled += sample.throttled_share;
        telemetry->throttle_samples++;
    }
}

void sd_telemetry_merge(struct sd_telemetry *telemetry, const struct sd_telemetry *more)
{
    for (size_t mhz = 0; mhz < more->samples_at_mhz.len; mhz++)
        count_clock(telemetry, mhz, more->samples_at_mhz.at[mhz]);
    telemetry->watts += more->watts;
    telemetry->power_samples += more->power_samples;
    telemetry->throttled += more->throttled;
    telemetry->throttle_samples += more->throttle_samples;
}

static int64_t clock_samples(const struct sd_telemetry *telemetry)
{
    int64_t all = 0;
    SD_EACH (samples, &telemetry->samples_at_mhz)
        all += *samples;
    return all;
}

/* The clock of the sample that has `rank` slower ones, or NAN. */
static double mhz_at(const struct sd_telemetry *telemetry, int64_t rank)
{
    for (size_t mhz = 0; mhz < telemetry->samples_at_mhz.len; mhz++) {
        rank -= telemetry->samples_at_mhz.at[mhz];
        if (rank < 0)
            return (double)mhz;
    }
    return NAN;
}

void sd_telemetry_clock_range(const struct sd_telemetry *telemetry, double range_mhz[2])
{
    int64_t all = clock_samples(telemetry), outside = all / 4 - 1;
    range_mhz[0] = outside < 0 ? NAN : mhz_at(telemetry, outside);
    range_mhz[1] = outside < 0 ? NAN : mhz_at(telemetry, all - 1 - outside);
}

static double mean_of(double sum, int64_t count)
{
    return count ? sum / (double)count : NAN;
}

void sd_telemetry_figures(const struct sd_telemetry *telemetry, double step_seconds,
                          double figures[SD_TELEMETRY_FIGURES])
{
    figures[SD_OTHER_PROCESSES] = NAN;
    figures[SD_SM_MHZ] = mhz_at(telemetry, clock_samples(telemetry) / 2);
    figures[SD_THROTTLED_SHARE] = mean_of(telemetry->throttled, telemetry->throttle_samples);
    figures[SD_JOULES_PER_STEP] =
        mean_of(telemetry->watts, telemetry->power_samples) * step_seconds;
}
