/*
 * NeMo's DLLogger, as text and as JSON, and the console of NeMo 2. The progress bar repeats stale
 * values, and is not read.
 */
#include "formats/logs/scan.h"

#define TIME "train_step_timing in s"

static void take_json(struct sd_scan *scan, struct sd_slice line)
{
    struct sd_json_value record = sd_json_object_in(sd_slice_trim(line), &scan->json);
    int64_t step;
    if (!sd_json_is_whole(record) || !sd_member(sd_member(record, "data"), TIME).kind ||
        !sd_as_step(sd_member_number(record, "step"), &step))
        return;
    sd_scan_step(scan, "nemo", step);
    sd_logbook_members(&scan->book, sd_member(record, "data"));
}

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    struct sd_slice body = scan->body;
    if (sd_take(&body, "DLLL ")) {
        take_json(scan, body);
        return;
    }
    int64_t step;
    struct sd_number seconds;
    struct sd_slice whole = line;
    if (!sd_take_through(&line, "DLL ") || !sd_take_through(&line, " - ") ||
        !sd_take_digits(&line, &step) || !sd_scan_number(scan, &line, TIME " :", &seconds))
        return;
    sd_scan_step(scan, "nemo", step);
    sd_logbook_value(&scan->book, sd_slice_of(TIME), seconds);
    line = whole;
    sd_scan_value(scan, &line, "reduced_train_loss :", "reduced_train_loss");
    sd_scan_value(scan, &whole, "consumed_samples :", "consumed_samples");
}

/* "Training epoch 0, iteration 12/99 | global_step: 12 | train_step_timing in s: 1.48 | ..." */
static void take_console(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    int64_t step, last;
    if (!sd_take_through(&line, ", iteration") || !sd_take_digits(&line, &step) ||
        !sd_take(&line, "/") || !sd_take_digits(&line, &last) || !sd_take(&line, " |"))
        return;
    scan->has_finished = step >= last;
    /* The iteration starts again in each epoch. */
    struct sd_slice rest = line;
    struct sd_number global;
    if (sd_scan_number(scan, &rest, " global_step:", &global))
        sd_as_step(global.value, &step);
    else if (scan->is_unfinished)
        return;
    while (scan->is_unfinished && line.len && line.at[line.len - 1] != '|')
        line.len--;
    sd_scan_step(scan, "nemo", step);
    sd_record_add_pairs(&scan->book, line, '|');
    sd_record_end_in_step(&scan->book);
}

const struct sd_line_format sd_nemo_console_lines = {{"Training epoch "}, 0, take_console};
const struct sd_line_format sd_nemo_lines = {{TIME}, 0, take};
