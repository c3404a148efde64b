#include "formats/logs/choice.h"

#include <time.h>

#include "formats/io/text/words.h"

enum {
    LISTED_NAMES = 24
};

/* Appends the names of the numeric columns or, without `book`, all the names. */
static void list_names(struct sd_text *text, const struct sd_names *names,
                       const struct sd_logbook *book, struct sd_suggestion *suggestion)
{
    size_t count = 0;
    for (uint32_t i = 0; i < sd_names_count(names); i++) {
        if (book && !book->columns.at[i].is_numeric)
            continue;
        if (suggestion->typed)
            sd_suggest(suggestion, sd_name(names, i));
        if (count++ < LISTED_NAMES)
            sd_text_printf(text, "%s%.60s", count > 1 ? ", " : "", sd_name(names, i));
    }
    if (count > LISTED_NAMES)
        sd_text_printf(text, " and %zu more", count - LISTED_NAMES);
}

static int check_runs(const struct sd_logbook *book, struct sd_error *err)
{
    const char *member = book->options->member;
    size_t runs = sd_names_count(&book->runs);
    if (member ? sd_names_find(&book->runs, member, strlen(member)) != SD_NO_NAME : runs < 2)
        return 0;
    if (!runs)
        return sd_fail(err, "the file holds only one run, so leave out #%s", member);
    struct sd_text list = {0};
    list_names(&list, &book->runs, NULL, &(struct sd_suggestion){0});
    if (member)
        sd_error_set(err, "no run is named '%s'; the file holds %s", member, list.at);
    else
        sd_error_set(err, "holds %zu runs; choose one as FILE#NAME from %s", runs, list.at);
    free(list.at);
    return -1;
}

static int refuse(const struct sd_logbook *book, struct sd_error *err)
{
    struct sd_text list = {0};
    struct sd_suggestion suggestion = {.typed = book->options->metric};
    list_names(&list, &book->names, book, &suggestion);
    if (!list.len) {
        free(list.at);
        return 0;
    }
    if (suggestion.best)
        sd_error_set(err, "no series is named '%s'; did you mean '%s'?", suggestion.typed,
                     suggestion.best);
    else if (suggestion.typed)
        sd_error_set(err, "no series is named '%s'; there are: %s", suggestion.typed, list.at);
    else
        sd_error_set(err, "no one series is clearly the step time; choose with --metric from: %s",
                     list.at);
    free(list.at);
    return SD_FOREIGN;
}

/* A clock that was logged as "time_s" rises at every step, and in the end by far. */
static bool is_clock(const struct sd_series *series)
{
    const struct sd_point *points = series->points.at;
    size_t count = series->points.len;
    for (size_t i = 1; i < count; i++)
        if (points[i].value <= points[i - 1].value)
            return false;
    return count >= 8;
}

static int priority_of(const struct sd_logbook *book, const struct sd_log_column *column)
{
    enum {
        VAGUE_PRIORITY = 6
    };
    if (!column->series.points.len)
        return 0;
    if (book->options->metric) {
        const char *name = sd_name(&book->names, (uint32_t)(column - book->columns.at));
        return column->is_asked + sd_same(name, book->options->metric);
    }
    int priority = column->meaning.priority;
    return priority == VAGUE_PRIORITY && is_clock(&column->series) ? 0 : priority;
}

static struct sd_log_column *best_column(const struct sd_logbook *book)
{
    struct sd_log_column *best = NULL;
    int best_priority = 0;
    SD_EACH (column, &book->columns) {
        int priority = priority_of(book, column);
        if (priority >= best_priority)
            best = priority > best_priority ? column : NULL;
        best_priority = SD_MAX(best_priority, priority);
    }
    return best;
}

static void move_series(struct sd_logbook *book, struct sd_log_column *column, const char *shown_as)
{
    struct sd_series *series = &column->series;
    uint32_t number = (uint32_t)(column - book->columns.at);
    sd_series_settle(series);
    series->metric = sd_metric_name(sd_slice_of(sd_name(&book->names, number)));
    series->unit = column->meaning.unit;
    series->direction = column->meaning.direction;
    series->shown_as = shown_as;
    sd_push(&book->source->log.series, *series);
    *series = (struct sd_series){0};
}

static bool is_shown(const struct sd_log *log, const char *label)
{
    SD_EACH (series, &log->series)
        if (sd_same(series->shown_as, label))
            return true;
    return false;
}

/* A logged value stands for all the steps since the one before. */
static double hours_of_steps(const struct sd_series *series)
{
    struct sd_point block[1024];
    double seconds = 0, previous = 0;
    for (size_t at = 0, count; at < sd_series_length(series); at += count) {
        count = SD_MIN(SD_COUNT(block), sd_series_length(series) - at);
        sd_series_read(series, at, count, block);
        for (size_t i = 0; i < count; i++) {
            double step = (double)block[i].step;
            seconds += block[i].value * (at + i && step > previous ? step - previous : 1);
            previous = step;
        }
    }
    return seconds / 3600;
}

static void set_times(const struct sd_logbook *book)
{
    struct sd_log *log = &book->source->log;
    if (book->latest_time > book->first_time)
        sd_log_set_hours(log, (book->latest_time - book->first_time) / 3600, false);
    else if (log->series.len && sd_same(log->series.at->unit, "s"))
        sd_log_set_hours(log, hours_of_steps(log->series.at), true);
    time_t first = (time_t)book->first_time;
    struct tm parts;
    char started[32];
    if (first && gmtime_r(&first, &parts) && strftime(started, sizeof started, "%FT%T", &parts))
        sd_fact_add(&book->source->facts, SD_FACT_STARTED, started);
}

/* rank3.log, or output-task3.log as `record` names it. */
static char *writer_in_name(const char *path)
{
    static const char *const stems[] = {"rank", "task", "output-"};
    for (size_t i = 0; i < SD_COUNT(stems); i++) {
        struct sd_slice rest = sd_slice_of(basename(path));
        int64_t number;
        if (!sd_take_through(&rest, stems[i]))
            continue;
        if (sd_peek(rest) == '_' || sd_peek(rest) == '-')
            sd_skip(&rest, 1);
        if (sd_take_digits(&rest, &number))
            return sd_format("%lld", (long long)number);
    }
    return NULL;
}

int sd_logbook_choose(struct sd_logbook *book, const char *path, struct sd_error *err)
{
    struct sd_log *log = &book->source->log;
    if (check_runs(book, err) < 0)
        return -1;
    struct sd_log_column *best = best_column(book);
    if (!best && !log->cells.len && refuse(book, err) < 0)
        return SD_FOREIGN;
    if (best)
        move_series(book, best, NULL);
    SD_EACH (column, &book->columns) {
        const char *label = column->meaning.shown_as;
        if (best && label && column->series.points.len && !is_shown(log, label))
            move_series(book, column, label);
    }
    set_times(book);
    bool has_one_label = sd_names_count(&book->writers) == 1 && *sd_name(&book->writers, 0);
    log->writer = has_one_label ? sd_strdup(sd_name(&book->writers, 0)) : writer_in_name(path);
    return 0;
}
