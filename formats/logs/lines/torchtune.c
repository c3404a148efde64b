/* torchtune: "Step 12 | loss:1.2 lr:2e-05 tokens_per_second_per_gpu:3100.5 ". */
#include "formats/logs/scan.h"

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    int64_t step;
    if (!sd_take_through(&line, "Step ") || !sd_take_digits(&line, &step) ||
        !sd_take(&line, " | ") || (scan->is_unfinished && sd_slice_end(line)[-1] != ' '))
        return;
    sd_scan_step(scan, "torchtune", step);
    sd_record_add_pairs(&scan->book, line, ' ');
    sd_record_end_in_step(&scan->book);
}

const struct sd_line_format sd_torchtune_lines = {{"tokens_per_second_per_gpu:"}, 0, take};
