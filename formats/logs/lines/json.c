/* JSON Lines, such as a W&B history or MaxText's metrics, also among other lines. */
#include "formats/logs/scan.h"

static const char name[] = "jsonl";

struct state {
    int64_t broken, first_broken;
};

static void take(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    line = sd_slice_trim(scan->body);
    /* If the framework's own lines report the steps, JSON lines do not. */
    if (line.len < 2 || (scan->format && scan->format != name) ||
        sd_slice_starts(line, "{\"tracker\"") || sd_slice_starts(line, "{'"))
        return;
    int64_t before = scan->book.records;
    scan->book.context.after_pause = false;
    if (scan->rank.len)
        sd_logbook_writer(&scan->book, scan->rank);
    if (!sd_logbook_record(&scan->book, sd_json_object_in(line, &scan->json)) &&
        scan->book.is_numbered && !state->broken++)
        state->first_broken = scan->line;
    if (scan->book.records > before && (scan->book.is_numbered || scan->book.records > 1)) {
        scan->format = name;
        scan->has_content = true;
        scan->step_line = scan->line;
    }
}

static void finish(struct sd_scan *scan, void *context)
{
    const struct state *state = context;
    if (state->broken)
        sd_warn(&scan->book.source->warnings, SD_WARN_LINES_LEFT_OUT,
                "line %lld: %lld record%s cut or not JSON, and left out",
                (long long)state->first_broken, (long long)state->broken,
                state->broken == 1 ? " is" : "s are");
}

const struct sd_line_format sd_json_lines = {{NULL}, sizeof(struct state), take, finish};
