#include "formats/logs/logbook.h"

#include <math.h>

enum {
    MOST_NAMES = 65536,
    LONGEST_NAME = 1024,
    MOST_WHOLE = 32, /* twice as many if they are surely step times */
    /* Of a sampled series, and of all of them together. */
    MOST_SAMPLED = 1 << 14,
    MOST_SAMPLED_IN_ALL = 1 << 20,
};

static void tick(struct sd_logbook *book)
{
    struct sd_log_column *clock = &book->clock;
    if (!book->stamp.value || book->step_hash & clock->series.sample_mask)
        return;
    clock->series.direction = SD_HIGHER_IS_BETTER; /* which keeps a step's earliest time */
    sd_series_take(&clock->series, &clock->stepper, &book->context, book->stamp);
    if (clock->series.points.len > MOST_SAMPLED)
        sd_series_thin(&clock->series);
}

void sd_logbook_go_to(struct sd_logbook *book, int64_t step)
{
    book->context.step = step;
    book->step_hash = sd_step_hash(step);
    if (!book->lead)
        tick(book);
}

void sd_logbook_step(struct sd_logbook *book, int64_t step)
{
    sd_logbook_go_to(book, step);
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
    book->context.among_writers |= book->context.writer != 0;
}

bool sd_logbook_run(struct sd_logbook *book, struct sd_slice run)
{
    uint32_t number = number_of(&book->runs, run);
    return book->options->member ? sd_slice_is(run, book->options->member) : number == 0;
}

void sd_logbook_time(struct sd_logbook *book, struct sd_number time)
{
    if (time.value > 1e12)
        time = sd_number_times(time, 1e-3);
    /* Only a value between the years 2001 and 2100 is taken for a Unix time. */
    double unix_time = time.value;
    if (!(unix_time > 1e9 && unix_time < 4.1e9))
        return;
    book->stamp = time;
    book->now = unix_time;
    if (!book->first_time || unix_time < book->first_time)
        book->first_time = unix_time;
    book->latest_time = SD_MAX(book->latest_time, unix_time);
}

/* With --metric, only the series that it names can be scored. Its exact spelling wins. */
static int priority_of(const char *metric, struct sd_slice name, int by_default)
{
    if (!metric)
        return by_default;
    char *spelled = sd_metric_name(name);
    bool same = sd_same_name(name, metric) || sd_same_name(sd_slice_of(spelled), metric);
    free(spelled);
    return same ? SD_PRIORITY_ASKED + sd_slice_is(name, metric) : 0;
}

static void add_column(struct sd_logbook *book, struct sd_slice name)
{
    struct sd_log_column *column = sd_append(&book->columns);
    bool is_own = sd_take(&name, SD_OWN_COLUMN);
    column->meaning = sd_meaning_of(name);
    column->series.direction = column->meaning.direction;
    book->has_loss |=
        column->meaning.preference > 0 && column->meaning.role == SD_VALUE_LOSS && !is_own;
    column->key = sd_key_role_of(name);
    column->step_priority = sd_step_key_priority(name);
    int priority = priority_of(book->options->metric, name, column->meaning.priority);
    size_t room = priority >= SD_PRIORITY_STEP_TIME ? 2 * MOST_WHOLE : MOST_WHOLE;
    column->is_whole =
        (priority || column->meaning.role == SD_VALUE_SKIPPED) && book->whole_columns < room;
    column->series.priority = column->is_whole ? priority : 0;
    book->whole_columns += column->is_whole;
}

struct sd_log_column *sd_logbook_look_up(struct sd_logbook *book, struct sd_slice name)
{
    uint32_t number = number_of(&book->names, name);
    if (number == book->columns.len)
        add_column(book, name);
    book->next_column = number + 1;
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
    column->meaning.direction = column->series.direction = SD_LOWER_IS_BETTER;
    return sd_seconds_in(unit);
}

static void count_not_finite(struct sd_log_column *column, int64_t step)
{
    if (!column->series.not_finite)
        column->series.first_not_finite = step;
    column->series.not_finite += !column->series.not_finite || step != column->latest_not_finite;
    column->latest_not_finite = step;
}

static bool is_training_loss(const struct sd_log_column *column)
{
    return column->meaning.role == SD_VALUE_LOSS && column->meaning.preference > 0;
}

/* Series may count their steps differently, so the clock follows one, preferably the loss. */
static void follow_lead(struct sd_logbook *book, const struct sd_log_column *column)
{
    size_t number = (size_t)(column - book->columns.at) + 1;
    if (!book->lead || (number != book->lead && is_training_loss(column) &&
                        !is_training_loss(&book->columns.at[book->lead - 1]))) {
        book->lead = number;
        sd_series_clear(&book->clock.series);
    }
    if (number == book->lead)
        tick(book);
}

/* A rate beside a step time cannot be the score, so it need not be kept whole. */
static void sample_if_outranked(const struct sd_logbook *book, struct sd_log_column *column)
{
    int *priority = &column->series.priority;
    SD_EACH (other, &book->columns) {
        if (*priority && other->series.points.len &&
            other->series.priority >= SD_MAX(SD_PRIORITY_STEP_TIME, *priority + 1)) {
            *priority = 0;
            column->is_whole = false;
        }
    }
}

void sd_column_add(struct sd_logbook *book, struct sd_log_column *column, struct sd_number value,
                   struct sd_slice unit)
{
    struct sd_series *series = &column->series;
    double scale = unit.len ? scale_of(column, unit) : column->meaning.scale;
    if (scale != 1)
        value = sd_number_times(value, scale);
    if (book->stamp.value)
        follow_lead(book, column);
    /* The square of a larger value would overflow. */
    if (!(fabs(value.value) < 1e100)) {
        count_not_finite(column, book->context.step);
        return;
    }
    if (value.value <= 0 && column->meaning.priority) {
        series->not_positive++;
        return;
    }
    if (column->meaning.role == SD_VALUE_MEMORY)
        sd_logbook_memory(book, column->meaning.figure, value.value);
    else if (column->meaning.role == SD_VALUE_MEMORY_LIMIT && is_size(value.value))
        book->source->log.limit_bytes = (int64_t)value.value;
    if (book->step_hash & series->sample_mask)
        return;
    sd_series_take(series, &column->stepper, &book->context, value);
    if (series->points.len == MOST_SAMPLED && !series->spilled)
        sample_if_outranked(book, column);
    if (!column->is_whole && (series->points.len > MOST_SAMPLED ||
                              series->points.len * book->columns.len > MOST_SAMPLED_IN_ALL))
        sd_series_thin(series);
}

void sd_logbook_value(struct sd_logbook *book, struct sd_slice name, struct sd_number value)
{
    struct sd_log_column *column = sd_logbook_column(book, name);
    if (column)
        sd_column_add(book, column, value, (struct sd_slice){0});
}
