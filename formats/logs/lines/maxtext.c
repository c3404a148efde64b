/* MaxText: "completed step: 12, seconds: 0.912, TFLOP/s/device: 150.3". */
#include "formats/logs/scan.h"

#define OPENING "completed step:"

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    /* The names are those of its metrics file, so that either form of a run compares with both. */
    static const struct {
        const char *marker, *name;
    } others[] = {
        {"TFLOP/s/device:", "perf/per_device_tflops_per_sec"},
        {"Tokens/s/device:", "perf/per_device_tokens_per_sec"},
        {"total_weights:", "learning/total_weights"},
        {", loss:", "learning/loss"},
    };
    int64_t step;
    struct sd_number number;
    if (!sd_take_through(&line, OPENING) || !sd_take_digits(&line, &step) ||
        !sd_scan_number(scan, &line, ", seconds:", &number))
        return;
    sd_scan_step(scan, "maxtext", step);
    sd_logbook_value(&scan->book, sd_slice_of("perf/step_time_seconds"), number);
    for (size_t i = 0; i < SD_COUNT(others); i++)
        sd_scan_value(scan, &line, others[i].marker, others[i].name);
}

const struct sd_line_format sd_maxtext_lines = {{OPENING}, 0, take};
