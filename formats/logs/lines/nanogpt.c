/* nanoGPT, and modded-nanogpt, whose train_time is that of all steps so far. */
#include "formats/logs/scan.h"

#define TIME "step time (ms)"
#define PEAK "peak memory allocated:"

struct state {
    int64_t step;
    double ms;
};

/* "step:12/1500 train_loss:6.9 train_time:731ms", where the loss may be missing. */
static void take_modded(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    struct sd_number number;
    int64_t step, total;
    line = scan->body;
    if (sd_slice_starts(line, PEAK) && sd_scan_number(scan, &line, PEAK, &number))
        sd_logbook_memory(&scan->book, SD_MEMORY_ALLOCATOR, number.value * 1048576);
    if (!sd_take(&line, "step:") || !sd_take_digits(&line, &step) || !sd_take(&line, "/") ||
        !sd_take_digits(&line, &total))
        return;
    sd_logbook_go_to(&scan->book, step);
    sd_scan_value(scan, &line, " train_loss:", "train_loss");
    if (sd_scan_value(scan, &line, " val_loss:", "val_loss") ||
        !sd_take_through(&line, " train_time:") || !sd_take_number(&line, &number) ||
        !sd_take(&line, "ms") || (step == state->step && number.value == state->ms))
        return;
    struct state from = step > state->step ? *state : (struct state){0};
    *state = (struct state){step, number.value};
    /* Older versions set their clock back after warm-up. */
    if (number.value < from.ms || step == from.step)
        return;
    double steps = (double)(step - from.step);
    sd_scan_step(scan, "nanogpt", step);
    scan->has_finished = step >= total;
    sd_logbook_value(
        &scan->book, sd_slice_of(TIME),
        (struct sd_number){(number.value - from.ms) / steps, number.resolution / steps});
}

/* "iter 12: loss 3.1000, time 231.45ms, mfu 31.02%". The MFU is -100 until it is known. */
static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    int64_t step;
    struct sd_number loss, number;
    if (!sd_take_through(&line, "iter ") || !sd_take_digits(&line, &step) ||
        !sd_slice_starts(line, ": loss ") || !sd_scan_number(scan, &line, "loss", &loss) ||
        !sd_scan_number(scan, &line, ", time ", &number) || !sd_take(&line, "ms"))
        return;
    sd_scan_step(scan, "nanogpt", step);
    sd_logbook_value(&scan->book, sd_slice_of("loss"), loss);
    sd_logbook_value(&scan->book, sd_slice_of(TIME), number);
    if (sd_scan_number(scan, &line, ", mfu ", &number) && number.value >= 0)
        sd_logbook_value(&scan->book, sd_slice_of("mfu"), number);
}

const struct sd_line_format sd_modded_nanogpt_lines = {
    {" train_time:", PEAK}, sizeof(struct state), take_modded};
const struct sd_line_format sd_nanogpt_lines = {{", time "}, 0, take};
