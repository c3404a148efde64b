#include "formats/logs/derive.h"

#include <float.h>
#include <math.h>

enum {
    /* With fewer values than this, a series could rise throughout by chance. */
    VALUES_OF_A_CLOCK = 8,
    WARM_UP_VALUES = 5,
};

/*
 * Returns the first column with values whose name has that ending, or NULL. The pointer is valid
 * until a column is added.
 */
static struct sd_log_column *column_ending(struct sd_logbook *book, const char *ending)
{
    for (uint32_t i = 0; i < book->columns.len; i++) {
        struct sd_log_column *column = &book->columns.at[i];
        if (sd_ends_with(sd_name(&book->names, i), ending) &&
            (column->series.points.len || column->series.not_finite))
            return column;
    }
    return NULL;
}

static void lower_priority(struct sd_series *series, int priority)
{
    if (series->priority < SD_PRIORITY_ASKED)
        series->priority = SD_MIN(series->priority, priority);
}

static void replace_series(struct sd_log_column *column, struct sd_series series)
{
    series.priority = column->series.priority;
    sd_series_free(&column->series);
    column->series = series;
}

void sd_logbook_adopt(struct sd_logbook *book, const char *name, struct sd_series series,
                      const char *derived_from)
{
    struct sd_log_column *column =
        series.points.len ? sd_logbook_column(book, sd_slice_of(name)) : NULL;
    if (!column || column->series.points.len) {
        sd_series_free(&series);
        return;
    }
    series.derived_from = derived_from;
    replace_series(column, series);
    lower_priority(&column->series, SD_PRIORITY_DERIVED);
    column->meaning.preference = 0;
    column->meaning.shown_as = NULL;
    if (column->meaning.role == SD_VALUE_TIME)
        column->meaning.unit = "s";
}

/* Whether every value lies at least `least` above the one before, except across a restart. */
static bool rises(const struct sd_series *series, double least)
{
    size_t restart = 0, count = sd_series_length(series);
    for (size_t i = 1; i < count; i++) {
        if (restart < series->restarts.len && series->restarts.at[restart] == i)
            restart++;
        else if (sd_series_at(series, i).value - sd_series_at(series, i - 1).value < least)
            return false;
    }
    return count > 1 && 4 * series->restarts.len < count;
}

struct sd_series sd_rise_per_step(const struct sd_series *total)
{
    struct sd_series rise = {0};
    size_t restart = 0;
    for (size_t i = 1, from = 0; i < sd_series_length(total); i++) {
        struct sd_point start = sd_series_at(total, from), end = sd_series_at(total, i);
        bool is_restart = restart < total->restarts.len && total->restarts.at[restart] == i;
        restart += is_restart;
        if (is_restart || end.value < start.value)
            from = i;
        if (from == i || end.value == start.value)
            continue;
        double steps = (double)(end.step - start.step);
        rise.resolution = fmax(rise.resolution, total->resolution * (double)(i - from) / steps);
        while (from < i)
            sd_series_add(&rise, (struct sd_point){sd_series_at(total, ++from).step,
                                                   (end.value - start.value) / steps});
    }
    return rise;
}

/* Applies '+', '*' or '/' to the values of the steps that both series have. */
static struct sd_series combine(const struct sd_series *left, char operation,
                                const struct sd_series *right)
{
    struct sd_series result = {0};
    for (size_t i = 0, j = 0; i < sd_series_length(left) && j < sd_series_length(right);) {
        struct sd_point a = sd_series_at(left, i), b = sd_series_at(right, j);
        i += a.step <= b.step;
        j += b.step <= a.step;
        double value = operation == '+'   ? a.value + b.value
                       : operation == '*' ? a.value * b.value
                                          : a.value / b.value;
        if (a.step == b.step && value > 0 && value < 1e100)
            sd_series_add(&result, (struct sd_point){a.step, value});
    }
    return result;
}

/* Hugging Face's Trainer logs its rates as averages since the start, compilation included. */
static void undo_trainers_averages(struct sd_logbook *book)
{
    const struct sd_log_column *runtime = column_ending(book, "train_runtime");
    const struct sd_log_column *seen = column_ending(book, "num_input_tokens_seen");
    struct sd_log_column *rates[] = {column_ending(book, "train_tokens_per_second"),
                                     column_ending(book, "train_samples_per_second"),
                                     column_ending(book, "train_steps_per_second")};
    if (!runtime && !(seen && rates[0]) && !column_ending(book, "train/train_tokens_per_second"))
        return;
    /* W&B's history lacks the runtime, which is the count of tokens over their average rate. */
    struct sd_series implied = {0};
    if (!runtime && seen && rates[0])
        implied = combine(&seen->series, '/', &rates[0]->series);
    struct sd_series seconds = sd_rise_per_step(runtime ? &runtime->series : &implied);
    sd_series_free(&implied);
    struct sd_series tokens = seen ? sd_rise_per_step(&seen->series) : (struct sd_series){0};
    struct sd_series steady = combine(&tokens, '/', &seconds);
    for (size_t i = 0; i < SD_COUNT(rates); i++) {
        if (!rates[i])
            continue;
        bool is_undone = i == 0 && steady.points.len;
        if (is_undone) {
            /* The clock's rounding, as a share of its rise, is also that of the rate. */
            steady.resolution = seconds.resolution / sd_last(&seconds.points)->value *
                                sd_last(&steady.points)->value;
            steady.derived_from = "the rise of num_input_tokens_seen over that of train_runtime";
            replace_series(rates[i], steady);
            steady = (struct sd_series){0};
        }
        lower_priority(&rates[i]->series, is_undone ? SD_PRIORITY_DERIVED + 1 : 0);
        rates[i]->meaning.shown_as = NULL;
    }
    sd_series_free(&steady);
    sd_series_free(&seconds);
    sd_series_free(&tokens);
    if (rates[1] && rates[2])
        sd_logbook_adopt(book, "samples per step",
                         combine(&rates[1]->series, '/', &rates[2]->series), NULL);
}

/* By default the Trainer leaves NaN out of its mean loss, so a run that has diverged logs 0. */
static void reveal_nan_loss(struct sd_logbook *book)
{
    const struct sd_log_column *norm = column_ending(book, "grad_norm");
    SD_EACH (column, &book->columns) {
        struct sd_series *loss = &column->series;
        if (!norm || !norm->series.not_finite || column->meaning.role != SD_VALUE_LOSS ||
            loss->spilled || loss->not_finite)
            continue;
        size_t least = loss->restarts.len ? *sd_last(&loss->restarts) + 1 : 0;
        for (; loss->points.len > least && sd_last(&loss->points)->value == 0; loss->not_finite++)
            loss->first_not_finite = loss->points.at[--loss->points.len].step;
    }
}

/* DeepSpeed's monitor times the parts of a step, and counts samples where others count steps. */
static bool derive_for_deepspeed(struct sd_logbook *book)
{
    const struct sd_log_column *forward = column_ending(book, "/elapsed_time_ms_forward");
    const struct sd_log_column *backward = column_ending(book, "/elapsed_time_ms_backward");
    const struct sd_log_column *optimizer = column_ending(book, "/elapsed_time_ms_step");
    struct sd_series part = {0};
    if (forward && backward && optimizer) {
        part = combine(&forward->series, '+', &backward->series);
        sd_logbook_adopt(book, "step_time", combine(&part, '+', &optimizer->series),
                         "the sum of DeepSpeed's forward, backward and optimizer times");
    } else if (column_ending(book, "Samples/train_loss") || column_ending(book, "Samples/lr")) {
        part = sd_rise_per_step(&book->clock.series);
        struct sd_series squares = combine(&part, '*', &part);
        sd_logbook_adopt(book, "samples_per_second", combine(&part, '/', &squares),
                         "the count of samples and the time stamps");
        sd_series_free(&squares);
    } else {
        return false;
    }
    sd_series_free(&part);
    return true;
}

static bool is_clock(const struct sd_series *series)
{
    return sd_series_length(series) >= VALUES_OF_A_CLOCK && rises(series, DBL_MIN);
}

static void derive_step_time(struct sd_logbook *book)
{
    const struct sd_log_column *runtime = column_ending(book, "train_runtime");
    const struct sd_series *own_clock =
        runtime && rises(&runtime->series, 0) ? &runtime->series : NULL;
    SD_EACH (column, &book->columns)
        if (!own_clock && column->meaning.role == SD_VALUE_TIME && column->meaning.is_total &&
            is_clock(&column->series))
            own_clock = &column->series;
    const struct sd_series *stamps = &book->clock.series;
    struct sd_series series = {0};
    const char *source = "the step numbers and the time stamps";
    if (own_clock) {
        series = sd_rise_per_step(own_clock);
        source = "the step numbers and the elapsed time (in seconds, unless its name gives a unit)";
    } else if (4 * stamps->restarts.len < stamps->points.len) {
        series = sd_rise_per_step(stamps);
    }
    struct sd_point end = runtime && runtime->series.points.len ? *sd_last(&runtime->series.points)
                                                                : (struct sd_point){0};
    if (!series.points.len && end.step > 0 && end.value > 0) {
        sd_series_add(&series, (struct sd_point){end.step, end.value / (double)end.step});
        source = "train_runtime, as one mean that includes warm-up and evaluation";
    }
    sd_logbook_adopt(book, "step_time", series, source);
}

static void derive_from_totals(struct sd_logbook *book)
{
    for (size_t i = 0, count = book->columns.len; i < count; i++) {
        struct sd_log_column *column = &book->columns.at[i];
        struct sd_series *series = &column->series;
        if (!column->meaning.is_total || column->meaning.role == SD_VALUE_TIME)
            continue;
        if (column->meaning.role != SD_VALUE_SKIPPED && rises(series, 1)) {
            bool is_tokens = sd_same(column->meaning.unit, "tokens");
            sd_logbook_adopt(book, is_tokens ? "tokens per step" : "samples per step",
                             sd_rise_per_step(series), NULL);
        } else if (column->meaning.role == SD_VALUE_SKIPPED && !series->spilled &&
                   rises(series, 0)) {
            for (struct sd_point *point = sd_last(&series->points); point > series->points.at;
                 point--)
                point->value = fmax(0, point->value - point[-1].value);
        }
    }
}

/* Returns the largest value over the smallest, less one, after warm-up. */
static double spread_of(const struct sd_series *series)
{
    double low = INFINITY, high = 0;
    for (size_t i = WARM_UP_VALUES; i < series->points.len; i++) {
        low = fmin(low, series->points.at[i].value);
        high = fmax(high, series->points.at[i].value);
    }
    return series->points.len >= 2 * (size_t)WARM_UP_VALUES ? high / low - 1 : NAN;
}

/* If a rate is just a step's work over its time, their product gives the work of a step. */
static void derive_from_rate(struct sd_logbook *book)
{
    const struct sd_log_column *time = NULL, *rate = NULL;
    SD_EACH (column, &book->columns) {
        const struct sd_meaning *meaning = &column->meaning;
        if (!column->series.points.len || column->series.spilled)
            continue;
        if (meaning->role == SD_VALUE_BATCH)
            return;
        if (meaning->priority >= SD_PRIORITY_STEP_TIME && sd_same(meaning->unit, "s"))
            time = time && time->meaning.priority >= meaning->priority ? time : column;
        if (meaning->priority &&
            (sd_same(meaning->unit, "tokens/s") || sd_same(meaning->unit, "samples/s")))
            rate = rate && rate->meaning.priority >= meaning->priority ? rate : column;
    }
    if (!time || !rate)
        return;
    struct sd_series work = combine(&time->series, '*', &rate->series);
    /* A rate that includes the wait for data makes the product vary, though less than the time. */
    if (!(spread_of(&work) < fmin(0.01, 0.02 * spread_of(&time->series))))
        sd_series_clear(&work);
    sd_logbook_adopt(book, *rate->meaning.unit == 't' ? "tokens per step" : "samples per step",
                     work, NULL);
}

void sd_logbook_derive(struct sd_logbook *book)
{
    undo_trainers_averages(book);
    reveal_nan_loss(book);
    bool has_speed = false;
    SD_EACH (column, &book->columns) {
        /* A clock may have been logged as "time_s". */
        if (column->series.priority == SD_PRIORITY_SOME_TIME && is_clock(&column->series))
            column->series.priority = 0;
        has_speed |= column->series.priority && column->series.points.len;
    }
    if (book->is_numbered) {
        derive_from_totals(book);
        if (!has_speed && !derive_for_deepspeed(book))
            derive_step_time(book);
    }
    derive_from_rate(book);
}
