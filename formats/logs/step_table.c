/* A table with a row for each step: any CSV, a W&B chart, or what nvidia-smi logs. */
#include "formats/io/json/documents.h"
#include "formats/io/text/table.h"
#include "formats/logs/download.h"
#include "formats/logs/nvidia_smi.h"
#include "formats/logs/record.h"
#include "formats/logs/scan.h"

#define CHART_JOINT " - "

struct reading {
    struct sd_table table;
    struct sd_scan scan;
    int step, run, rank, clock; /* columns, or -1 */
    bool is_chart, is_download;
    const char *path;
    SD_VEC(uint32_t) columns; /* in the logbook, or SD_NO_NAME */
    sd_smi_columns smi;
    int64_t left_out, first_left_out;
};

static bool is_key(struct sd_slice name)
{
    /* " took 412.5 ms" is a piece of a message, not a name. */
    for (size_t i = 1; i + 1 < name.len; i++)
        if (name.at[i] == '.' && sd_is_digit(name.at[i - 1]) && sd_is_digit(name.at[i + 1]) &&
            !sd_slice_find(name, CHART_JOINT))
            return false;
    return sd_step_key_priority(name) || sd_meaning_of(name).priority ||
           sd_key_role_of(name) == SD_KEY_RUN || sd_slice_starts(name, "memory.used") ||
           sd_is_smi_column(name);
}

static int probe(struct sd_slice head)
{
    struct sd_table_layout layout;
    if (sd_json_head_has(head, "{[", "\"") || !sd_table_find(head, is_key, &layout))
        return SD_BID_NONE;
    /* The lines of a text log may well hold commas, but few have bare numbers between them. */
    if (2 * layout.numeric_rows < layout.rows)
        return SD_BID_NONE;
    bool all_fit = layout.rows && layout.fitting_rows + 1 >= layout.rows;
    if (layout.has_key)
        return all_fit || 2 * layout.fitting_rows > layout.rows || !layout.rows ? SD_BID_LIKELY
                                                                                : SD_BID_NONE;
    return all_fit && layout.rows > 2 && layout.header_line < 4 ? SD_BID_FALLBACK + 10
                                                                : SD_BID_NONE;
}

/* A chart's columns are "RUN - METRIC". Returns the metric, or nothing for a column to pass over.
 */
static struct sd_slice metric_of_chart(struct sd_logbook *book, const char *name)
{
    const char *joint = NULL;
    for (const char *at = name; (at = strstr(at, CHART_JOINT)); at++)
        joint = at;
    struct sd_slice metric = sd_slice_of(joint ? joint + strlen(CHART_JOINT) : "");
    size_t len = strlen(name);
    bool is_bound =
        len > 5 && (!strcasecmp(name + len - 5, "__min") || !strcasecmp(name + len - 5, "__max"));
    if (!joint || is_bound || sd_step_key_priority(metric) ||
        !sd_logbook_run(book, sd_slice_between(name, joint)))
        metric.len = 0;
    return metric;
}

static void find_roles(struct reading *reading)
{
    int best = 0;
    reading->step = reading->run = reading->clock = -1;
    reading->rank = sd_table_column(&reading->table, "rank");
    reading->is_chart = true;
    for (int i = 0; i < (int)reading->table.names.len; i++) {
        struct sd_slice name = sd_slice_of(reading->table.names.at[i]);
        if (sd_step_key_priority(name) > best) {
            best = sd_step_key_priority(name);
            reading->step = i;
        } else if (sd_key_role_of(name) == SD_KEY_RUN && reading->run < 0) {
            reading->run = i;
        } else if (sd_key_role_of(name) == SD_KEY_TIME) {
            reading->clock = i;
        }
        reading->is_chart &= i == 0 || !name.len || sd_slice_find(name, CHART_JOINT);
    }
}

static int plan_columns(struct reading *reading, struct sd_error *err)
{
    struct sd_logbook *book = &reading->scan.book;
    find_roles(reading);
    sd_find_smi_columns(&reading->table, &reading->smi);
    book->is_numbered = reading->step >= 0;
    reading->is_download = reading->step >= 0 &&
                           sd_table_column(&reading->table, "wall time") >= 0 &&
                           sd_table_column(&reading->table, "value") >= 0;
    if (reading->step < 0 && sd_table_column(&reading->table, "arm") >= 0) {
        sd_error_set(err, "a table of arms is not a run; give it to 'stepdiff verdict'");
        return SD_FOREIGN;
    }
    for (int i = 0; i < (int)reading->table.names.len; i++) {
        const char *header = reading->table.names.at[i];
        struct sd_slice name =
            reading->is_chart ? metric_of_chart(book, header) : sd_slice_of(header);
        bool is_download = reading->is_download && sd_same_name(name, "value");
        if (is_download)
            name = sd_downloaded_tag(book, reading->path);
        bool is_value = name.len && !sd_step_key_priority(name) && i != reading->run &&
                        i != reading->rank && i != reading->clock;
        size_t known = book->columns.len;
        struct sd_log_column *column = is_value ? sd_logbook_column(book, name) : NULL;
        if (column && book->columns.len == known && column->series.priority && !is_download)
            return sd_fail(err, "line %lld: two columns are named '%s'",
                           (long long)reading->table.layout.header_line, header);
        sd_push(&reading->columns, column ? (uint32_t)(column - book->columns.at) : SD_NO_NAME);
    }
    return 0;
}

static void leave_out(struct reading *reading)
{
    if (!reading->left_out++)
        reading->first_left_out = reading->table.line;
}

/* Steps are whole numbers, so the mark in 1,234 or 1.234 can only group digits. */
static bool take_step(struct sd_slice cell, int64_t *step)
{
    struct sd_number number;
    struct sd_slice digits = cell;
    if (cell.len < 15 && sd_take_digits(&digits, step) && !digits.len)
        return true;
    for (enum sd_decimal_mark mark = SD_DECIMAL_POINT; mark <= SD_DECIMAL_COMMA; mark++) {
        struct sd_slice rest = cell;
        if (sd_take_local_number(&rest, mark, &number) == SD_A_NUMBER && !rest.len &&
            sd_as_step(number.value, step) && number.resolution != 1e-3)
            return true;
    }
    return false;
}

static bool can_be_unit(struct sd_slice text)
{
    return !text.len || sd_is_letter(text.at[0]) || text.at[0] == '%' || sd_seconds_in(text) > 0;
}

static int take_values(struct reading *reading, struct sd_error *err)
{
    struct sd_logbook *book = &reading->scan.book;
    for (size_t i = 0, count = reading->columns.len; i < count; i++) {
        if (reading->columns.at[i] == SD_NO_NAME)
            continue;
        struct sd_log_column *column = &book->columns.at[reading->columns.at[i]];
        struct sd_slice cell = reading->table.cells.at[i], unit = {0};
        struct sd_number number;
        if (!cell.len || sd_column_skips(book, column, cell))
            continue;
        int found = sd_table_number(&reading->table, i, &number, &unit, err);
        if (found < 0 && (column->series.priority || column->meaning.role >= SD_VALUE_MEMORY))
            return -1;
        if (found > 0 ? can_be_unit(unit) : !found && sd_take_not_finite(&cell, &number))
            sd_column_add(book, column, number, unit);
        else if (column->series.priority)
            leave_out(reading);
    }
    return 0;
}

/* Whether a row has a letter, without which it can hold no message or time stamp. */
static bool has_words(struct sd_slice row)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word, above = row.len < sizeof word ? UINT64_MAX : 0;
    for (size_t at = 0; at < row.len && row.len >= sizeof word; at += sizeof word) {
        memcpy(&word, row.at + SD_MIN(at, row.len - sizeof word), sizeof word);
        above |= word | (word + ones * (0x7f - '9'));
    }
    return above & ones << 7;
}

static int take_row(struct reading *reading, struct sd_error *err)
{
    const struct sd_table *table = &reading->table;
    struct sd_scan *scan = &reading->scan;
    int64_t step = scan->book.records;
    scan->book.stamp.value = 0;
    if (has_words(table->text) || scan->book.options->counted.len)
        sd_scan_line(scan, table->text);
    else
        scan->line++;
    bool is_cut = table->width < table->names.len && sd_lines_unfinished(table->lines);
    if (is_cut || (reading->step >= 0 && !take_step(table->cells.at[reading->step], &step))) {
        leave_out(reading);
        return 0;
    }
    if (table->width > table->names.len)
        return sd_fail(err,
                       "line %lld: %zu cells under %zu names; a decimal comma needs quotes, "
                       "or semicolons between cells",
                       (long long)table->line, table->width, table->names.len);
    if (reading->run >= 0 && !sd_logbook_run(&scan->book, table->cells.at[reading->run]))
        return 0;
    struct sd_number clock;
    if (reading->clock >= 0 &&
        sd_table_number(table, (size_t)reading->clock, &clock, NULL, err) > 0)
        sd_logbook_time(&scan->book, clock);
    if (reading->is_download && !scan->book.stamp.value && scan->book.first_time) {
        leave_out(reading); /* a row of totals */
        return 0;
    }
    if (reading->rank >= 0)
        sd_logbook_writer(&scan->book, table->cells.at[reading->rank]);
    sd_logbook_step(&scan->book, step);
    scan->step_line = scan->line;
    if (reading->smi.len &&
        sd_take_smi_row(table, &reading->smi, &scan->book.source->log.telemetry, err) < 0)
        return -1;
    return take_values(reading, err);
}

static int read_rows(struct reading *reading, struct sd_error *err)
{
    int rc = plan_columns(reading, err);
    while (rc >= 0 && (rc = sd_table_next(&reading->table, err)) > 0)
        rc = take_row(reading, err);
    if (reading->left_out)
        sd_warn(&reading->scan.book.source->warnings, SD_WARN_LINES_LEFT_OUT,
                "line %lld: %lld row%s cut or without a step or a number, and left out",
                (long long)reading->first_left_out, (long long)reading->left_out,
                reading->left_out == 1 ? " is" : "s are");
    return rc;
}

static int read_table(struct sd_input *input, const struct sd_read_options *options,
                      struct sd_source *source, struct sd_error *err)
{
    struct reading reading = {.path = sd_input_path(input)};
    sd_scan_open(&reading.scan, source, options);
    int rc = sd_table_open(&reading.table, input, is_key, err);
    if (rc >= 0)
        rc = read_rows(&reading, err);
    sd_scan_finish(&reading.scan);
    rc = sd_logbook_close(&reading.scan.book, rc, input, err);
    sd_table_close(&reading.table);
    sd_vec_free(&reading.columns);
    sd_vec_free(&reading.smi);
    return rc;
}

const struct sd_reader sd_step_table_reader = {"csv", probe, read_table};
