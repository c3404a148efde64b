/* DeepSpeed: "epoch=0/micro_step=20/global_step=10, RunningAvgSamplesPerSec=9, CurrSamples...". */
#include "formats/logs/scan.h"

#define RATE "CurrSamplesPerSec"
#define SKIPPED ", skipped="

/* Reads the digits that end at `end`. Older versions print "0/10, " with no name for the step. */
static bool step_before(struct sd_slice line, const char *end, int64_t *step)
{
    if (!end)
        return false;
    const char *start = end;
    while (start > line.at && sd_is_digit(start[-1]))
        start--;
    struct sd_slice digits = sd_slice_between(start, end);
    return sd_take_digits(&digits, step);
}

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    int64_t step;
    struct sd_number gib;
    if (step_before(line, sd_slice_find(line, ", RunningAvgSamplesPerSec="), &step)) {
        scan->fallback_format = "deepspeed";
        sd_scan_step(scan, NULL, step);
        sd_scan_value(scan, &line, RATE "=", RATE);
        /* What it calls GB are GiB. */
        if (sd_scan_number(scan, &line, "MaxMemAllocated=", &gib))
            sd_logbook_memory(&scan->book, SD_MEMORY_ALLOCATOR, gib.value * 0x1p30);
    } else if (step_before(line, sd_slice_find(line, SKIPPED), &step) &&
               sd_slice_find(line, "] step=")) {
        sd_logbook_go_to(&scan->book, step);
        sd_scan_value(scan, &line, SKIPPED, "skipped_steps");
    }
}

const struct sd_line_format sd_deepspeed_lines = {{RATE "=", SKIPPED}, 0, take};
