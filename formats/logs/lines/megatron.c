/* Megatron-LM, Megatron-Bridge and their forks: "iteration 12/ 500 | name: value | ...". */
#include <math.h>

#include "formats/logs/scan.h"

#define TIME "elapsed time per iteration"
#define LOSS "lm loss"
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

/* What a line said about its loss. */
struct outcome {
    bool has_loss, is_skipped, has_nan;
};

static void take_field(struct sd_scan *scan, struct sd_slice field, struct outcome *outcome)
{
    struct sd_slice name = {field.at, sd_span_without(field, ':')};
    if (name.len == field.len)
        return;
    struct sd_slice value = {field.at + name.len + 1, field.len - name.len - 1};
    struct sd_number number;
    sd_skip_blanks(&name);
    sd_skip_blanks(&value);
    while (name.len && sd_is_blank(name.at[name.len - 1]))
        name.len--;
    struct sd_log_column *column = sd_logbook_column(&scan->book, name);
    if (!column)
        return;
    outcome->has_loss |= sd_slice_is(name, LOSS);
    outcome->is_skipped |= column->meaning.role == SD_VALUE_SKIPPED && sd_peek(value) != '0';
    outcome->has_nan |= sd_peek(value) != '0' && sd_slice_is(name, "number of nan iterations");
    if (!sd_column_skips(&scan->book, column, value) &&
        (sd_take_number(&value, &number) || sd_take_not_finite(&value, &number)))
        sd_column_add(&scan->book, column, number, (struct sd_slice){0});
}

static void take_step(struct sd_scan *scan, void *state, struct sd_slice line)
{
    bool *had_loss = state;
    int64_t step, total;
    if (!take_iteration(&line, &step, &total))
        return;
    sd_scan_step(scan, "megatron", step);
    scan->has_finished = step >= total;
    struct outcome outcome = {0};
    struct sd_slice fields = line;
    for (size_t len; (len = sd_span_without(line, '|')) < line.len; sd_skip(&line, len + 1))
        take_field(scan, (struct sd_slice){line.at, len}, &outcome);
    if (!scan->is_unfinished)
        take_field(scan, line, &outcome);
    /* Megatron prints a loss only if it is above 0, which NaN is not. */
    bool has_vanished = *had_loss && !outcome.has_loss && !outcome.is_skipped &&
                        sd_slice_find(fields, "| number of nan iterations") &&
                        !sd_slice_find(fields, " loss:");
    if (outcome.has_nan || has_vanished)
        sd_logbook_value(&scan->book, sd_slice_of(LOSS), (struct sd_number){NAN});
    *had_loss |= outcome.has_loss;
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

const struct sd_line_format sd_megatron_lines = {{TIME}, sizeof(bool), take_step};
const struct sd_line_format sd_megatron_memory_lines = {
    {"| max allocated:", "mem-max-allocated-gigabytes:", FALLBACK}, 0, take_remarks};
