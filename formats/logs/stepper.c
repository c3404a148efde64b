#include "formats/logs/stepper.h"

enum {
    /* Ranks that share a stream may lag by this many records. A larger jump back is a restart. */
    MOST_LAG = 2
};

static int by_step(const void *a, const void *b)
{
    return SD_ORDER(((const struct sd_point *)a)->step, ((const struct sd_point *)b)->step);
}

/* Finds a step among the points since the latest restart that are still in memory. */
static struct sd_point *find_step(const struct sd_series *series, int64_t step)
{
    size_t begin = series->restarts.len ? *sd_last(&series->restarts) : 0;
    size_t from = begin > series->spilled ? begin - series->spilled : 0;
    return bsearch(&(struct sd_point){step}, series->points.at + from, series->points.len - from,
                   sizeof(struct sd_point), by_step);
}

/* Merges a value for a step that does not rise. Returns false if the job restarted instead. */
static bool merge_repeat(struct sd_series *series, const struct sd_stepper *stepper,
                         const struct sd_record_context *context, double value)
{
    struct sd_point *earlier = find_step(series, context->step);
    if (earlier && earlier->value == value)
        return true;
    bool is_other_rank =
        context->writer != 0 || (context->among_writers && context->step > stepper->own_step);
    bool is_recent =
        earlier && sd_last(&series->points) - earlier < MOST_LAG && !context->after_pause;
    if (!earlier || (!is_recent && !is_other_rank))
        return is_other_rank;
    series->conflicts += !is_other_rank;
    if (series->direction == SD_DIRECTION_UNKNOWN ||
        (value > earlier->value) == (series->direction == SD_LOWER_IS_BETTER))
        earlier->value = value;
    return true;
}

void sd_series_take(struct sd_series *series, struct sd_stepper *stepper,
                    const struct sd_record_context *context, struct sd_number value)
{
    /* Printers drop trailing zeros, so the finest value tells the rounding. */
    if (!series->points.len || value.resolution < series->resolution)
        series->resolution = value.resolution;
    if (!series->points.len)
        stepper->own_step = INT64_MIN;
    bool rises = !series->points.len || context->step > sd_last(&series->points)->step;
    if (rises && context->startups != stepper->startups && series->points.len > 1 &&
        (!series->restarts.len || *sd_last(&series->restarts) + 1 < sd_series_length(series)))
        sd_push(&series->restarts, sd_series_length(series));
    if (rises || !merge_repeat(series, stepper, context, value.value))
        sd_series_add(series, (struct sd_point){context->step, value.value});
    stepper->startups = context->startups;
    if (!context->writer)
        stepper->own_step = context->step;
}

void sd_series_sort_if_shuffled(struct sd_series *series)
{
    bool goes_back = false;
    for (size_t i = 0; i < series->restarts.len && !goes_back; i++) {
        size_t at = series->restarts.at[i];
        goes_back = sd_series_at(series, at).step <= sd_series_at(series, at - 1).step;
    }
    if (!goes_back)
        return;
    size_t count = sd_series_length(series);
    struct sd_point *sorted = sd_alloc(count, sizeof *sorted);
    sd_series_read(series, 0, count, sorted);
    qsort(sorted, count, sizeof *sorted, by_step);
    size_t distinct = 1;
    while (distinct < count && sorted[distinct].step != sorted[distinct - 1].step)
        distinct++;
    if (distinct == count) {
        sd_series_clear(series);
        for (size_t i = 0; i < count; i++)
            sd_series_add(series, sorted[i]);
    }
    free(sorted);
}
