/* Megatron-LM, Megatron-Bridge and their forks: "iteration 12/ 500 | name: value | ...". */
#include "formats/logs/scan.h"

#define TIME "elapsed time per iteration"
#define FALLBACK "to dynamic memory allocator"
#define MIB 1048576.0

static bool take_iteration(struct sd_slice *line, int64_t *step, int64_t *total)
{
    while (sd_take_through(line, "iteration ")) {
        if (!sd_take_digits(line, step) || !sd_take(line, "/"))
            continue;
        sd_skip_blanks(line);
        return sd_take_digits(line, total) && sd_take_through(line, "|");
    }
    return false;
}

static void take_field(struct sd_scan *scan, struct sd_slice field)
{
    const char *colon = memchr(field.at, ':', field.len);
    if (!colon)
        return;
    struct sd_slice value = sd_slice_between(colon + 1, sd_slice_end(field));
    struct sd_number number;
    sd_skip_blanks(&value);
    struct sd_log_column *column =
        sd_logbook_column(&scan->book, sd_slice_trim(sd_slice_between(field.at, colon)));
    if (column && !sd_column_skips(&scan->book, column, value) &&
        (sd_take_number(&value, &number) || sd_take_not_finite(&value, &number)))
        sd_column_add(&scan->book, column, number, (struct sd_slice){0});
}

static void take_step(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    int64_t step, total;
    if (!take_iteration(&line, &step, &total))
        return;
    sd_scan_step(scan, "megatron", step);
    scan->has_finished = step >= total;
    for (const char *bar; line.len; sd_skip(&line, (size_t)(bar + 1 - line.at))) {
        bar = memchr(line.at, '|', line.len);
        if (!bar) {
            if (!scan->is_unfinished)
                take_field(scan, line);
            return;
        }
        take_field(scan, sd_slice_between(line.at, bar));
    }
}

static void take_memory(struct sd_scan *scan, struct sd_slice line)
{
    /* What it calls MB are MiB. */
    static const struct {
        const char *marker;
        enum sd_memory_figure figure;
        double bytes;
    } fields[] = {
        {"| max allocated:", SD_MEMORY_ALLOCATOR, MIB},
        {"| max reserved:", SD_MEMORY_RESERVED, MIB},
        {"mem-max-allocated-gigabytes:", SD_MEMORY_ALLOCATOR, 1e9},
        {"mem-max-reserved-gigabytes:", SD_MEMORY_RESERVED, 1e9},
    };
    for (size_t i = 0; i < SD_COUNT(fields); i++) {
        struct sd_number number;
        for (struct sd_slice rest = line; sd_scan_number(scan, &rest, fields[i].marker, &number);)
            sd_logbook_memory(&scan->book, fields[i].figure, number.value * fields[i].bytes);
    }
}

static void take_remarks(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    take_memory(scan, line);
    if (sd_slice_find(line, FALLBACK)) {
        scan->book.source->log.logged_calls.buffer_fallbacks++;
        scan->has_content = true;
    }
}

const struct sd_line_format sd_megatron_lines = {{TIME}, 0, take_step};
const struct sd_line_format sd_megatron_memory_lines = {
    {"| max allocated:", "mem-max-allocated-gigabytes:", FALLBACK}, 0, take_remarks};
