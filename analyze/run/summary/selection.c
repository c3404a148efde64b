#include "analyze/run/summary/selection.h"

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

static void add_stretch(struct sd_selection *selection, size_t begin, size_t end)
{
    if (begin < end)
        sd_push(&selection->stretches,
                (struct sd_stretch_of_points){begin, end - begin, 0,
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
        add_stretch(selection, begin, index_above(series, begin, end, span->first - 1));
        begin = index_above(series, begin, end, span->last);
    }
    add_stretch(selection, begin, end);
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
    return SD_ORDER(((const struct sd_stretch_of_points *)a)->first_step,
                    ((const struct sd_stretch_of_points *)b)->first_step);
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
    sd_sort(&selection.stretches, by_first_step);
    SD_EACH (stretch, &selection.stretches) {
        stretch->position = selection.count;
        selection.count += stretch->count;
    }
    return selection;
}

struct sd_selection sd_selection_part(const struct sd_selection *whole, size_t from, size_t to)
{
    struct sd_selection part = {.series = whole->series, .count = to - from};
    SD_EACH (stretch, &whole->stretches) {
        size_t begin = SD_MAX(from, stretch->position);
        size_t end = SD_MIN(to, stretch->position + stretch->count);
        if (begin < end)
            sd_push(&part.stretches,
                    (struct sd_stretch_of_points){stretch->index + begin - stretch->position,
                                                  end - begin, begin - from});
    }
    return part;
}

void sd_selection_free(struct sd_selection *selection)
{
    sd_vec_free(&selection->stretches);
}

static int against_position(const void *key, const void *item)
{
    size_t position = *(const size_t *)key;
    const struct sd_stretch_of_points *stretch = item;
    return position < stretch->position ? -1 : position >= stretch->position + stretch->count;
}

/* Copies points from a position on, as far as they are consecutive in the series. */
static size_t read_from(const struct sd_selection *selection, size_t position, size_t room,
                        struct sd_point *points)
{
    const struct sd_stretch_of_points *stretch =
        bsearch(&position, selection->stretches.at, selection->stretches.len, sizeof *stretch,
                against_position);
    size_t offset = position - stretch->position;
    size_t count = SD_MIN(room, stretch->count - offset);
    sd_series_read(selection->series, stretch->index + offset, count, points);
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
 * The median of more values than may be held: each pass keeps only those within a bracket. If
 * they are too many, an even sample of them tells where to put the next, far narrower, bracket.
 */
enum {
    HELD_VALUES = 1 << 20,
    SAMPLED_VALUES = 1 << 15,
};

struct bracket {
    double low, high;
    /* What a pass found: values below it, at its ends and inside it. */
    size_t below, at_low, inside, at_high;
    SD_VEC(double) held; /* every `stride`th of those inside */
    size_t stride;
};

/* The values are the points' own or, unless `centre` is NAN, their distances from it. */
static double value_of(struct sd_point point, double centre)
{
    return isnan(centre) ? point.value : fabs(point.value - centre);
}

static void hold(struct bracket *bracket, double value)
{
    if (bracket->inside++ & (bracket->stride - 1))
        return;
    if (bracket->held.len == HELD_VALUES) {
        bracket->held.len /= 2;
        bracket->stride *= 2;
        for (size_t i = 0; i < bracket->held.len; i++)
            bracket->held.at[i] = bracket->held.at[2 * i];
    }
    sd_push(&bracket->held, value);
}

static void pass(const struct sd_selection *selection, double centre, struct bracket *bracket)
{
    double low = bracket->low;
    double high = bracket->high;
    size_t below = 0;
    bracket->held.len = bracket->inside = bracket->at_low = bracket->at_high = 0;
    bracket->stride = 1;
    for (struct sd_chunk chunk = {selection}; sd_next_chunk(&chunk);) {
        for (size_t i = 0; i < chunk.len; i++) {
            double value = value_of(chunk.at[i], centre);
            below += value < low;
            if ((value < low) | (value > high))
                continue;
            if (value == low)
                bracket->at_low++;
            else if (value == high)
                bracket->at_high++;
            else
                hold(bracket, value);
        }
    }
    bracket->below = below;
}

static int by_value(const void *a, const void *b)
{
    return SD_ORDER(*(const double *)a, *(const double *)b);
}

/* Puts the bracket around a share of the held values, six standard errors to either side. */
static void narrow_to(struct bracket *bracket, double share)
{
    sd_sort(&bracket->held, by_value);
    double count = (double)bracket->held.len;
    double reach = 3 * sqrt(count);
    bracket->low = bracket->held.at[(size_t)fmax(0, share * count - reach)];
    bracket->high = bracket->held.at[(size_t)fmin(count - 1, share * count + reach)];
}

/* The value of that rank, from 0. A bracket left by an earlier call is tried first. */
static double value_at_rank(const struct sd_selection *selection, double centre, size_t rank,
                            struct bracket *bracket)
{
    for (;; pass(selection, centre, bracket)) {
        size_t first_inside = bracket->below + bracket->at_low;
        size_t first_high = first_inside + bracket->inside;
        if (rank < bracket->below) {
            bracket->high = bracket->low;
            bracket->low = -INFINITY;
        } else if (rank < first_inside) {
            return bracket->low;
        } else if (rank < first_high && bracket->stride == 1) {
            sd_sort(&bracket->held, by_value);
            return bracket->held.at[rank - first_inside];
        } else if (rank < first_high) {
            narrow_to(bracket, (double)(rank - first_inside) / (double)bracket->inside);
        } else if (rank < first_high + bracket->at_high) {
            return bracket->high;
        } else {
            bracket->low = bracket->high;
            bracket->high = INFINITY;
        }
    }
}

static double median_of(const struct sd_selection *selection, double centre)
{
    struct bracket bracket = {.low = -INFINITY, .high = INFINITY};
    size_t count = selection->count;
    if (count > SAMPLED_VALUES) {
        for (size_t i = 0; i < SAMPLED_VALUES; i++)
            sd_push(&bracket.held,
                    value_of(sd_selected(selection, i * count / SAMPLED_VALUES), centre));
        narrow_to(&bracket, 0.5);
    }
    pass(selection, centre, &bracket);
    double lower = value_at_rank(selection, centre, (count - 1) / 2, &bracket);
    double upper = count % 2 ? lower : value_at_rank(selection, centre, count / 2, &bracket);
    sd_vec_free(&bracket.held);
    return lower / 2 + upper / 2;
}

double sd_selection_median(const struct sd_selection *selection)
{
    return median_of(selection, NAN);
}

double sd_selection_mad(const struct sd_selection *selection, double median)
{
    return median_of(selection, median);
}
