/* Levanter's json_logger tracker, which spreads a step over several lines. */
#include "formats/logs/scan.h"

#define OPENING "{\"tracker\":"

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    struct sd_slice rest = sd_slice_between(sd_slice_find(line, OPENING), sd_slice_end(line));
    struct sd_json_value record = sd_json_object_in(rest, &scan->json);
    int64_t step;
    if (!sd_json_is_whole(record))
        return;
    struct sd_slice event = sd_member(record, "event").text;
    scan->has_finished |= sd_slice_is(event, "finish");
    if (!sd_slice_is(event, "log") || !sd_as_step(sd_member_number(record, "step"), &step))
        return;
    sd_scan_step(scan, "levanter", step);
    sd_logbook_members(&scan->book, sd_member(record, "metrics"));
}

const struct sd_line_format sd_levanter_lines = {{OPENING}, 0, take};
