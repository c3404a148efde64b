/* NVML's samples of a device as a track's telemetry, with its counters turned into rates. */
#include "formats/native/recording.h"

/* The counters move in steps of up to 100 ms, so a shorter interval gives no rate. */
static const int64_t SHORTEST_INTERVAL_NS = 250000000;

/* Returns the growth of a counter in a nanosecond times `scale`, but at most `limit`. */
static int64_t rate_of(int64_t before, int64_t after, int64_t ns, double scale, double limit)
{
    if (before < 0 || after < before || ns < SHORTEST_INTERVAL_NS)
        return SD_UNKNOWN;
    return (int64_t)SD_MIN((double)(after - before) / (double)ns * scale + 0.5, limit);
}

void sd_recording_add_samples(const struct sd_recording *recording, uint32_t lane,
                              struct sd_track *track)
{
    struct sd_sample_event before = {0, -1, -1};
    SD_EACH (event, &recording->samples) {
        if (event->device != (uint32_t)track->device)
            continue;
        if (recording->device_lanes[event->device] == lane)
            track->gpu = event->gpu;
        int64_t ns = event->time - before.time;
        struct sd_telemetry_sample sample = {event->time};
        sample.values[SD_READING_SM_MHZ] = event->sm_mhz > 0 ? event->sm_mhz : SD_UNKNOWN;
        sample.values[SD_READING_WATTS] =
            rate_of(before.millijoules, event->millijoules, ns, 1e6, 1e6);
        sample.values[SD_READING_THROTTLED] =
            rate_of(before.throttled_ns, event->throttled_ns, ns, 1e3, 1e3);
        /* This process is among them, so none at all means that NVML hides them. */
        sample.values[SD_READING_PROCESSES] = event->processes > 0 ? event->processes : SD_UNKNOWN;
        sd_push(&track->telemetry, sample);
        before = *event;
    }
}
