#include "analyze/stats/change_points.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_rng.h>
#include <gsl/gsl_sf_gamma.h>
#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdint.h>

#include "formats/base/macros.h"

/* A segment's alpha is shared by a scan of all of it, scans of its parts, and a test of its end. */
static const double WHOLE_SHARE = 0.7, PARTS_SHARE = 0.15, END_SHARE = 0.15;
/* Below this, Bonferroni's bound on a scan's p-value is used, and nothing is shuffled. */
static const double CLEAR_P = 5e-4;
/* Page's cumulative sum: what each normal score must exceed, and the sum that raises an alarm. */
static const double ALLOWANCE = 0.5, ALARM = 5.5;
/* A change with a p-value below this needs no such alarm. */
static const double CONFIRMING_P = 0.003;

enum {
    MOST_SHUFFLES = 1500,
    /* A p-value that is clearly large needs few shuffles (Besag and Clifford). */
    ENOUGH_EXCEEDING = 30,
    LONGEST_END = 5,
    /* The CUSUM ranks each value among the values before it: at least and at most this many. */
    LEAST_MEMORY = 10,
    MOST_MEMORY = 500,
};

struct stretch {
    size_t begin, end;
};

struct finding {
    size_t index;
    double p_value;
    struct stretch within;
};

struct search {
    const double *values;
    size_t count;
    gsl_rng *random;
    double *ranks, *weights; /* of the segment that was last ranked */
    size_t *order;
};

/* Ranks are centred on zero, and equal values share theirs. */
static void rank(const struct search *search, struct stretch stretch)
{
    size_t count = stretch.end - stretch.begin, *order = search->order;
    const double *values = search->values + stretch.begin;
    gsl_sort_index(order, values, 1, count);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && values[order[last + 1]] == values[order[first]])
            last++;
        for (size_t i = first; i <= last; i++)
            search->ranks[order[i]] = ((double)(first + last) - (double)(count - 1)) / 2;
    }
    for (size_t k = 1; k < count; k++)
        search->weights[k] = sqrt(12 / ((double)k * (double)(count - k) * (double)(count + 1)));
}

/* Returns the largest standardised rank sum of the values before any split, and that split. */
static double scan(const struct search *search, size_t count, size_t *split)
{
    double sum = 0, largest = 0;
    *split = SD_SHORTEST_LEVEL;
    for (size_t k = 1; k + SD_SHORTEST_LEVEL <= count; k++) {
        sum += search->ranks[k - 1];
        if (k >= SD_SHORTEST_LEVEL && fabs(sum) * search->weights[k] > largest) {
            largest = fabs(sum) * search->weights[k];
            *split = k;
        }
    }
    return largest;
}

/* Several times as fast as GSL's, which swaps byte by byte. The generator gives 32 bits. */
static void shuffle(const struct search *search, size_t count)
{
    for (size_t left = count; left > 1; left--) {
        size_t chosen = (size_t)((uint64_t)gsl_rng_get(search->random) * left >> 32);
        double last = search->ranks[left - 1];
        search->ranks[left - 1] = search->ranks[chosen];
        search->ranks[chosen] = last;
    }
}

static double shuffled_p(const struct search *search, size_t count, double observed)
{
    int exceeding = 0, shuffles = 0;
    for (size_t split; shuffles < MOST_SHUFFLES && exceeding < ENOUGH_EXCEEDING; shuffles++) {
        shuffle(search, count);
        exceeding += scan(search, count, &split) >= observed * (1 - 1e-12);
    }
    return (exceeding + 1.0) / (shuffles + 1);
}

/* Shuffles only where the p-value might turn out to be below `wanted`. */
static struct finding test_segment(const struct search *search, struct stretch stretch,
                                   double wanted)
{
    size_t count = stretch.end - stretch.begin, split;
    rank(search, stretch);
    double largest = scan(search, count, &split), alone = 2 * gsl_cdf_ugaussian_Q(largest);
    double p_value = alone * (double)(count + 1 - 2 * (size_t)SD_SHORTEST_LEVEL);
    if (p_value > CLEAR_P && wanted > CLEAR_P && alone < wanted / 2)
        p_value = shuffled_p(search, count, largest);
    return (struct finding){stretch.begin + split, p_value, stretch};
}

/* A level that later returns hides from a scan of the whole, but not from one of a part. */
static struct finding test_parts(const struct search *search, struct stretch whole)
{
    struct finding best = {.p_value = INFINITY};
    double parts = 0;
    for (size_t size = (whole.end - whole.begin) / 2; size >= SD_SHORTEST_SERIES; size /= 2) {
        for (size_t begin = whole.begin; begin + size / 2 + 1 < whole.end; begin += size / 2) {
            size_t end = SD_MIN(begin + size, whole.end);
            struct finding found = test_segment(search, (struct stretch){end - size, end}, 0);
            best = found.p_value < best.p_value ? found : best;
            parts++;
        }
    }
    best.p_value *= fmax(parts, 1);
    return best;
}

/* Tests whether the latest few values all lie above all others, or below. A rank sum has little
 * power there. */
static struct finding test_end(const struct search *search, struct stretch stretch)
{
    struct finding best = {.p_value = INFINITY};
    for (size_t length = SD_SHORTEST_LEVEL; length <= LONGEST_END; length++) {
        double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
        for (size_t i = stretch.begin; i < stretch.end; i++) {
            bool is_late = i + length >= stretch.end;
            low[is_late] = fmin(low[is_late], search->values[i]);
            high[is_late] = fmax(high[is_late], search->values[i]);
        }
        double ways = gsl_sf_choose((unsigned)(stretch.end - stretch.begin), (unsigned)length);
        if (low[1] > high[0] || high[1] < low[0])
            best = (struct finding){stretch.end - length,
                                    2 * (LONGEST_END - SD_SHORTEST_LEVEL + 1) / ways, stretch};
    }
    return best;
}

static double median_of(const struct search *search, size_t begin, size_t end)
{
    memcpy(search->ranks, search->values + begin, (end - begin) * sizeof *search->ranks);
    return sd_median(&(sd_reals){search->ranks, end - begin});
}

/* Ranks draw a split towards the middle. This moves it to where the two levels fit best. */
static size_t place(const struct search *search, struct stretch stretch, size_t index)
{
    double before = median_of(search, stretch.begin, index);
    double after = median_of(search, index, stretch.end), sum = 0, least = INFINITY;
    for (size_t k = stretch.begin + 1; before != after && k + SD_SHORTEST_LEVEL <= stretch.end;
         k++) {
        double position = (search->values[k - 1] - before) / (after - before);
        sum += fmax(-0.75, fmin(0.75, position - 0.5));
        if (k >= stretch.begin + SD_SHORTEST_LEVEL && sum < least) {
            least = sum;
            index = k;
        }
    }
    return index;
}

/* Each segment gets a share of alpha in proportion to its length. */
static void split(const struct search *search, struct stretch stretch, double alpha,
                  sd_change_points *points)
{
    if (stretch.end - stretch.begin < SD_SHORTEST_SERIES)
        return;
    double share = (double)(stretch.end - stretch.begin) / (double)search->count;
    struct finding best = test_segment(search, stretch, alpha * share * WHOLE_SHARE);
    struct finding end = test_end(search, stretch);
    best.p_value /= share * WHOLE_SHARE;
    end.p_value /= share * END_SHARE;
    best = end.p_value < best.p_value ? end : best;
    if (!(best.p_value < alpha)) {
        best = test_parts(search, stretch);
        best.p_value /= share * PARTS_SHARE;
    }
    if (!(best.p_value < alpha))
        return;
    size_t index = place(search, best.within, best.index);
    split(search, (struct stretch){stretch.begin, index}, alpha, points);
    sd_push(points, (struct sd_change_point){.index = index, .p_value = best.p_value});
    split(search, (struct stretch){index, stretch.end}, alpha, points);
}

static struct stretch around(const struct search *search, const sd_change_points *points, size_t i)
{
    return (struct stretch){i ? points->at[i - 1].index : 0,
                            i + 1 < points->len ? points->at[i + 1].index : search->count};
}

/* A change that was found among several levels is placed again between its own two. */
static void measure_levels(const struct search *search, sd_change_points *points)
{
    for (size_t i = 0; i < points->len; i++)
        points->at[i].index = place(search, around(search, points, i), points->at[i].index);
    for (size_t i = 0; i < points->len; i++) {
        struct sd_change_point *point = &points->at[i];
        struct stretch stretch = around(search, points, i);
        point->before = median_of(search, stretch.begin, point->index);
        point->after = median_of(search, point->index, stretch.end);
    }
}

void sd_find_change_points(const sd_reals *series, double alpha, sd_change_points *points)
{
    struct search search = {
        series->at,
        series->len,
        gsl_rng_alloc(gsl_rng_taus2),
        sd_alloc(series->len + 1, sizeof *search.ranks),
        sd_alloc(series->len + 1, sizeof *search.weights),
        sd_alloc(series->len + 1, sizeof *search.order),
    };
    gsl_rng_set(search.random, 1);
    split(&search, (struct stretch){0, series->len}, alpha, points);
    measure_levels(&search, points);
    gsl_rng_free(search.random);
    free(search.ranks);
    free(search.weights);
    free(search.order);
}

/*
 * Replays a CUSUM of each value's rank among those before it, from the start of the previous level.
 * Its past values do not change as the series grows.
 */
bool sd_last_rise_is_confirmed(const sd_reals *series, const sd_change_points *points)
{
    const struct sd_change_point *last = sd_last(points);
    size_t begin = points->len > 1 ? last[-1].index : 0;
    double sum = 0;
    for (size_t i = begin + LEAST_MEMORY; i < series->len; i++) {
        size_t memory = SD_MIN(i - begin, MOST_MEMORY);
        double place = 1;
        for (size_t j = i - memory; j < i; j++)
            place += (series->at[j] < series->at[i]) + (series->at[j] == series->at[i]) / 2.0;
        sum = fmax(0, sum + gsl_cdf_ugaussian_Pinv(place / (double)(memory + 2)) - ALLOWANCE);
        if (sum > ALARM && i >= last->index)
            return true;
    }
    return last->p_value < CONFIRMING_P;
}
