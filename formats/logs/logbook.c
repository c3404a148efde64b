#include "formats/logs/logbook.h"

#include "formats/io/text/words.h"
#include "formats/logs/choice.h"

enum {
    MOST_NAMES = 65536,
    LONGEST_NAME = 1024,
    MOST_KEPT = 32, /* of the series that are only guessed to matter */
    SURE_PRIORITY = 8,
};

void sd_logbook_step(struct sd_logbook *book, int64_t step)
{
    book->context.step = step;
    book->records++;
}

static uint32_t number_of(struct sd_names *names, struct sd_slice name)
{
    name.len = SD_MIN(name.len, LONGEST_NAME);
    return sd_names_count(names) < MOST_NAMES ? sd_names_add(names, name.at, name.len)
                                              : sd_names_find(names, name.at, name.len);
}

void sd_logbook_writer(struct sd_logbook *book, struct sd_slice writer)
{
    book->context.writer = number_of(&book->writers, writer);
}

bool sd_logbook_run(struct sd_logbook *book, struct sd_slice run)
{
    uint32_t number = number_of(&book->runs, run);
    return book->options->member ? sd_slice_is(run, book->options->member) : number == 0;
}

void sd_logbook_time(struct sd_logbook *book, double unix_time)
{
    /* From 2001 to 2100: anything else counts from some other moment. */
    if (!(unix_time > 1e9 && unix_time < 4.1e9))
        return;
    book->now = unix_time;
    if (!book->first_time || unix_time < book->first_time)
        book->first_time = unix_time;
    book->latest_time = SD_MAX(book->latest_time, unix_time);
}

static bool is_asked(const char *metric, struct sd_slice name)
{
    char *spelled = sd_metric_name(name);
    bool same = sd_same_name(name, metric) || sd_same_name(sd_slice_of(spelled), metric);
    free(spelled);
    return same;
}

static void add_column(struct sd_logbook *book, struct sd_slice name)
{
    struct sd_log_column *column = sd_append(&book->columns);
    const char *metric = book->options->metric;
    column->meaning = sd_meaning_of(name);
    column->is_asked = metric && is_asked(metric, name);
    bool matters = column->meaning.shown_as || (column->meaning.priority && !metric);
    bool has_room = book->kept < MOST_KEPT * (column->meaning.priority >= SURE_PRIORITY ? 2U : 1U);
    column->is_kept = column->is_asked || (matters && has_room);
    book->kept += column->is_kept;
}

struct sd_log_column *sd_logbook_column(struct sd_logbook *book, struct sd_slice name)
{
    uint32_t number = number_of(&book->names, name);
    if (number == book->columns.len)
        add_column(book, name);
    return number < book->columns.len ? &book->columns.at[number] : NULL;
}

static bool is_size(double bytes)
{
    return bytes > 0 && bytes < 1e18;
}

void sd_logbook_memory(struct sd_logbook *book, enum sd_memory_figure figure, double bytes)
{
    int64_t *peak = &book->source->log.peak_bytes[figure];
    if (is_size(bytes))
        *peak = SD_MAX(*peak, (int64_t)(bytes + 0.5));
}

static double scale_of(struct sd_log_column *column, struct sd_slice unit)
{
    if (column->meaning.role >= SD_VALUE_MEMORY)
        return sd_bytes_in(unit) ? sd_bytes_in(unit) : column->meaning.scale;
    if (!sd_seconds_in(unit))
        return column->meaning.scale;
    column->meaning.unit = "s";
    column->meaning.direction = SD_LOWER_IS_BETTER;
    return sd_seconds_in(unit);
}

void sd_column_add(struct sd_logbook *book, struct sd_log_column *column, struct sd_number value,
                   struct sd_slice unit)
{
    column->is_numeric = true;
    value = sd_number_times(value, unit.len ? scale_of(column, unit) : column->meaning.scale);
    if (column->meaning.role == SD_VALUE_MEMORY)
        sd_logbook_memory(book, column->meaning.figure, value.value);
    else if (column->meaning.role == SD_VALUE_MEMORY_LIMIT && is_size(value.value))
        book->source->log.limit_bytes = (int64_t)value.value;
    /* Squares of anything larger overflow. */
    if (column->is_kept && value.value > -1e100 && value.value < 1e100)
        sd_series_take(&column->series, book->context, value);
}

void sd_logbook_value(struct sd_logbook *book, struct sd_slice name, struct sd_number value)
{
    struct sd_log_column *column = sd_logbook_column(book, name);
    if (column)
        sd_column_add(book, column, value, (struct sd_slice){0});
}

int sd_logbook_close(struct sd_logbook *book, int status, struct sd_input *input,
                     struct sd_error *err)
{
    if (status == 0 && sd_input_is_cut(input))
        sd_warn(&book->source->warnings, "log-cut",
                "the gzip stream is cut or damaged; only what comes before is used");
    if (status == 0)
        status = sd_logbook_choose(book, sd_input_path(input), err);
    SD_EACH (column, &book->columns)
        sd_series_free(&column->series);
    sd_vec_free(&book->columns);
    sd_names_free(&book->names);
    sd_names_free(&book->writers);
    sd_names_free(&book->runs);
    return status;
}
