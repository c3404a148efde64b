/* Closes a logbook: hands over its series, and says who wrote the log and how long it ran. */
#include <math.h>
#include <time.h>

#include "formats/logs/derive.h"

static int check_runs(const struct sd_logbook *book, struct sd_error *err)
{
    const char *member = book->options->member;
    size_t runs = sd_names_count(&book->runs);
    if (member ? sd_names_find(&book->runs, member, strlen(member)) != SD_NO_NAME : runs < 2)
        return 0;
    if (!runs)
        return sd_fail(err, "the file holds only one run, so leave out #%s", member);
    struct sd_choices choices = {0};
    for (uint32_t i = 0; i < runs; i++)
        sd_offer(&choices, sd_name(&book->runs, i));
    if (member)
        return sd_fail(err, "no run is named '%s'; the file holds %s", member, choices.list);
    return sd_fail(err, "holds %zu runs; choose one as FILE#NAME from %s", runs, choices.list);
}

/* Returns the series with the highest priority. If two share it, neither is scored. */
static struct sd_series *settle_priorities(sd_series_list *list)
{
    struct sd_series *best = NULL;
    int best_priority = 0;
    SD_EACH (series, list) {
        if (!series->points.len)
            series->priority = 0;
        if (series->priority >= best_priority)
            best = series->priority > best_priority ? series : NULL;
        best_priority = SD_MAX(best_priority, series->priority);
    }
    for (size_t i = 0; !best && i < list->len; i++)
        list->at[i].priority = 0;
    return best;
}

/* Of two names that differ only in letter case or unit, the second gets its column's number. */
static void move_series(struct sd_logbook *book)
{
    struct sd_names taken = {0};
    for (uint32_t i = 0; i < book->columns.len; i++) {
        struct sd_series *series = &book->columns.at[i].series;
        const struct sd_meaning *meaning = &book->columns.at[i].meaning;
        if (!series->points.len && !series->not_finite && !series->not_positive)
            continue;
        struct sd_slice name = sd_slice_of(sd_name(&book->names, i));
        sd_take(&name, SD_OWN_COLUMN);
        series->metric = sd_metric_name(name);
        for (size_t known = sd_names_count(&taken); sd_intern(&taken, series->metric) < known;) {
            char *longer = sd_format("%s (%u)", series->metric, i + 1);
            free(series->metric);
            series->metric = longer;
        }
        series->unit = meaning->unit;
        series->direction = meaning->direction;
        series->role = meaning->role;
        series->preference = meaning->preference;
        series->shown_as = meaning->shown_as;
        sd_push(&book->source->log.series, *series);
        *series = (struct sd_series){0};
    }
    sd_names_free(&taken);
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

static void set_times(const struct sd_logbook *book, const struct sd_series *best)
{
    struct sd_log *log = &book->source->log;
    double stamped = (book->latest_time - book->first_time) / 3600;
    double yearless = book->yearless_seconds / 3600;
    /*
     * Stamps without a year may come from a library's few messages, which span only part of the
     * run.
     */
    double stepped = !stamped && best && sd_same(best->unit, "s") ? hours_of_steps(best) : 0;
    sd_log_set_hours(log, fmax(fmax(stamped, yearless), stepped), stepped > yearless);
    time_t first = (time_t)book->first_time;
    struct tm parts;
    char started[32];
    if (first && gmtime_r(&first, &parts) && strftime(started, sizeof started, "%FT%T", &parts))
        sd_fact_add(&book->source->facts, SD_FACT_STARTED, started);
}

/* Returns the rank or task in a file's name, as in rank3.log or output-task3.log. */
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

static void hand_over(struct sd_logbook *book, struct sd_input *input)
{
    struct sd_log *log = &book->source->log;
    if (sd_input_is_cut(input))
        sd_warn(&book->source->warnings, SD_WARN_LOG_CUT,
                "the gzip stream is cut or damaged; only what comes before is used");
    SD_EACH (column, &book->columns)
        sd_series_sort_if_shuffled(&column->series);
    sd_series_sort_if_shuffled(&book->clock.series);
    sd_logbook_derive(book);
    move_series(book);
    set_times(book, settle_priorities(&log->series));
    bool has_one_label = sd_names_count(&book->writers) == 1 && *sd_name(&book->writers, 0);
    log->writer = has_one_label ? sd_strdup(sd_name(&book->writers, 0))
                                : writer_in_name(sd_input_path(input));
}

int sd_logbook_close(struct sd_logbook *book, int status, struct sd_input *input,
                     struct sd_error *err)
{
    if (status == 0 && (status = check_runs(book, err)) == 0)
        hand_over(book, input);
    SD_EACH (column, &book->columns)
        sd_series_free(&column->series);
    sd_series_free(&book->clock.series);
    sd_vec_free(&book->columns);
    sd_vec_free(&book->entries);
    free(book->path.at);
    free(book->scratch.at);
    sd_names_free(&book->names);
    sd_names_free(&book->writers);
    sd_names_free(&book->runs);
    return status;
}
