#include "analyze/run/summary/selection.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

struct span {
    int64_t first, last;
};

typedef SD_VEC(struct span) spans;

/* The first index from `low` to `high` whose step is above `step`, or else `high`. */
static size_t index_above(const struct sd_series *series, size_t low, size_t high, int64_t step)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sd_series_at(series, middle).step > step)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_range(struct sd_selection *selection, size_t begin, size_t end)
{
    if (begin < end)
        sd_push(&selection->ranges,
                (struct sd_point_range){begin, end - begin, 0,
                                        sd_series_at(selection->series, begin).step});
}

/* The index of the first span that reaches `step`. The spans are sorted and apart. */
static size_t first_span_from(const spans *taken, int64_t step)
{
    size_t low = 0, high = taken->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (taken->at[middle].last < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Adds the points of one launch that lie in none of the spans. */
static void add_outside(struct sd_selection *selection, size_t begin, size_t end,
                        const spans *taken)
{
    const struct sd_series *series = selection->series;
    if (begin >= end)
        return;
    struct span own = {sd_series_at(series, begin).step, sd_series_at(series, end - 1).step};
    for (size_t i = first_span_from(taken, own.first);
         i < taken->len && taken->at[i].first <= own.last; i++) {
        const struct span *span = &taken->at[i];
        add_range(selection, begin, index_above(series, begin, end, span->first - 1));
        begin = index_above(series, begin, end, span->last);
    }
    add_range(selection, begin, end);
}

static void add_span(spans *taken, struct span added)
{
    size_t from = first_span_from(taken, added.first);
    size_t to = from;
    for (; to < taken->len && taken->at[to].first <= added.last; to++)
        added = (struct span){SD_MIN(added.first, taken->at[to].first),
                              SD_MAX(added.last, taken->at[to].last)};
    sd_reserve(taken, taken->len + 1);
    memmove(taken->at + from + 1, taken->at + to, (taken->len - to) * sizeof added);
    taken->at[from] = added;
    taken->len = taken->len + 1 - (to - from);
}

static int by_first_step(const void *a, const void *b)
{
    return SD_ORDER(((const struct sd_point_range *)a)->first_step,
                    ((const struct sd_point_range *)b)->first_step);
}

static void count_positions(struct sd_selection *selection)
{
    SD_EACH (range, &selection->ranges) {
        range->position = selection->count;
        selection->count += range->count;
    }
}

void sd_selection_drop(struct sd_selection *selection, int64_t first, int64_t last)
{
    struct sd_selection rest = {.series = selection->series};
    SD_EACH (range, &selection->ranges)
        add_outside(&rest, range->index, range->index + range->count,
                    &(spans){&(struct span){first, last}, 1});
    count_positions(&rest);
    sd_selection_free(selection);
    *selection = rest;
}

struct sd_selection sd_select_steps(const struct sd_series *series, int64_t first, int64_t last,
                                    int64_t skip)
{
    struct sd_selection selection = {.series = series};
    spans rerun = {0};
    size_t end = sd_series_length(series);
    for (size_t launch = series->restarts.len; end > 0; launch--) {
        size_t begin = launch ? series->restarts.at[launch - 1] : 0;
        size_t from = begin + SD_MIN((size_t)skip, end - begin);
        if (first > INT64_MIN)
            from = index_above(series, from, end, first - 1);
        add_outside(&selection, from, index_above(series, from, end, last), &rerun);
        add_span(&rerun, (struct span){sd_series_at(series, begin).step,
                                       sd_series_at(series, end - 1).step});
        end = begin;
    }
    sd_vec_free(&rerun);
    sd_sort(&selection.ranges, by_first_step);
    count_positions(&selection);
    return selection;
}

struct sd_selection sd_selection_part(const struct sd_selection *whole, size_t from, size_t to)
{
    struct sd_selection part = {.series = whole->series, .count = to - from};
    SD_EACH (range, &whole->ranges) {
        size_t begin = SD_MAX(from, range->position);
        size_t end = SD_MIN(to, range->position + range->count);
        if (begin < end)
            sd_push(&part.ranges, (struct sd_point_range){range->index + begin - range->position,
                                                          end - begin, begin - from});
    }
    return part;
}

void sd_selection_free(struct sd_selection *selection)
{
    sd_vec_free(&selection->ranges);
}

static int against_position(const void *key, const void *item)
{
    size_t position = *(const size_t *)key;
    const struct sd_point_range *range = item;
    return position < range->position ? -1 : position >= range->position + range->count;
}

/* Copies points from a position on, as far as they are consecutive in the series. */
static size_t read_from(const struct sd_selection *selection, size_t position, size_t room,
                        struct sd_point *points)
{
    const struct sd_point_range *range = bsearch(
        &position, selection->ranges.at, selection->ranges.len, sizeof *range, against_position);
    size_t offset = position - range->position;
    size_t count = SD_MIN(room, range->count - offset);
    sd_series_read(selection->series, range->index + offset, count, points);
    return count;
}

struct sd_point sd_selected(const struct sd_selection *selection, size_t position)
{
    struct sd_point point;
    read_from(selection, position, 1, &point);
    return point;
}

bool sd_next_chunk(struct sd_chunk *chunk)
{
    chunk->position += chunk->len;
    if (chunk->position >= chunk->selection->count)
        return false;
    chunk->len = read_from(chunk->selection, chunk->position, SD_COUNT(chunk->at), chunk->at);
    return true;
}

/*
 * Exact quantiles of more values than may be held (Floyd and Rivest). A sample gives a narrow
 * bracket around each, and one pass keeps only the values inside it.
 */
enum {
    MOST_WITHOUT_SAMPLING = 1 << 16
};

struct bracket {
    double low, high;
    size_t below, at_low, at_high;
    SD_VEC(double) inside;
};

/* The values are the points' own or, unless `centre` is NAN, their distances from it. */
static double value_of(struct sd_point point, double centre)
{
    return isnan(centre) ? point.value : fabs(point.value - centre);
}

/* Puts each bracket six standard errors to either side of its quantile. */
static void place_brackets(const struct sd_selection *selection, double centre,
                           const double *shares, struct bracket *brackets, size_t count)
{
    size_t size = (size_t)pow((double)selection->count, 2.0 / 3) / 2;
    double *sample = sd_alloc(size, sizeof *sample);
    for (size_t i = 0; i < size; i++)
        sample[i] =
            value_of(sd_selected(selection, sd_step_hash((int64_t)i) % selection->count), centre);
    for (size_t i = 0; i < count; i++) {
        double rank = shares[i] * (double)size;
        double reach = 6 * sqrt(rank * (1 - shares[i])) + 6;
        if (rank - reach >= 0)
            brackets[i].low = gsl_stats_select(sample, 1, size, (size_t)(rank - reach));
        if (rank + reach < (double)size)
            brackets[i].high = gsl_stats_select(sample, 1, size, (size_t)(rank + reach));
    }
    free(sample);
}

static void sift(const struct sd_chunk *chunk, double centre, struct bracket *bracket)
{
    double low = bracket->low, high = bracket->high;
    size_t below = 0;
    for (size_t i = 0; i < chunk->len; i++) {
        double value = value_of(chunk->at[i], centre);
        below += value < low;
        if ((value < low) | (value > high))
            continue;
        if (value == low)
            bracket->at_low++;
        else if (value == high)
            bracket->at_high++;
        else
            sd_push(&bracket->inside, value);
    }
    bracket->below += below;
}

/* The value of that rank, from 0; NAN if it lies outside the bracket. */
static double value_at_rank(struct bracket *bracket, size_t rank)
{
    size_t first = bracket->below + bracket->at_low, end = first + bracket->inside.len;
    if (rank < bracket->below || rank >= end + bracket->at_high)
        return NAN;
    if (rank < first || rank >= end)
        return rank < first ? bracket->low : bracket->high;
    return gsl_stats_select(bracket->inside.at, 1, bracket->inside.len, rank - first);
}

static bool find_quantiles(const struct sd_selection *selection, double centre, bool may_sample,
                           double *quantiles, const double *shares, size_t count)
{
    struct bracket *brackets = sd_alloc(count, sizeof *brackets);
    for (size_t i = 0; i < count; i++)
        brackets[i] = (struct bracket){-INFINITY, INFINITY};
    if (may_sample && selection->count > MOST_WITHOUT_SAMPLING)
        place_brackets(selection, centre, shares, brackets, count);
    for (struct sd_chunk chunk = {selection}; sd_next_chunk(&chunk);)
        for (size_t i = 0; i < count; i++)
            sift(&chunk, centre, &brackets[i]);
    bool found = true;
    for (size_t i = 0; i < count; i++) {
        double rank = shares[i] * (double)(selection->count - 1), part = rank - floor(rank);
        double lower = value_at_rank(&brackets[i], (size_t)rank);
        double upper = value_at_rank(&brackets[i], (size_t)ceil(rank));
        quantiles[i] = lower == upper ? lower : lower * (1 - part) + upper * part;
        found &= !isnan(quantiles[i]);
        sd_vec_free(&brackets[i].inside);
    }
    free(brackets);
    return found;
}

void sd_selection_quantiles(const struct sd_selection *selection, double centre, double *quantiles,
                            const double *shares, size_t count)
{
    if (!find_quantiles(selection, centre, true, quantiles, shares, count))
        find_quantiles(selection, centre, false, quantiles, shares, count);
}

double sd_selection_median(const struct sd_selection *selection)
{
    double median;
    sd_selection_quantiles(selection, NAN, &median, &(double){0.5}, 1);
    return median;
}
