/* NeMo's DLLogger, as text and as JSON. Its progress bar repeats stale values, and is not read. */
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
    if (!sd_take_through(&line, "DLL ") || !sd_take_through(&line, " - ") ||
        !sd_take_digits(&line, &step) || !sd_scan_number(scan, &line, TIME " :", &seconds))
        return;
    sd_scan_step(scan, "nemo", step);
    sd_logbook_value(&scan->book, sd_slice_of(TIME), seconds);
}

const struct sd_line_format sd_nemo_lines = {{TIME}, 0, take};
