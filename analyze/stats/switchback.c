#include "analyze/stats/switchback.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

static const double POWER = 0.8;
/* The chance that a random order is taken for a pattern, for each period that is tried. */
static const double PATTERN_ALPHA = 2e-4;

enum {
    /* With more rounds, the normal approximation is close, and errs on the safe side. */
    MOST_EXACT_ROUNDS = 200,
    LONGEST_PERIOD = 12,
    MOST_NEEDED = 100000000,
};

static double level_of(struct sd_risk risk)
{
    return risk.alpha / (double)risk.tests;
}

int64_t sd_fewest_rounds(struct sd_risk risk)
{
    return (int64_t)ceil(1 - log2(level_of(risk)));
}

/* The distribution of the signed-rank sum when there is no effect. */
struct rank_sum {
    size_t rounds, largest;
    double *cumulative; /* P(sum <= index); NULL where it is approximated */
};

static struct rank_sum rank_sum_of(size_t rounds)
{
    struct rank_sum sum = {rounds, rounds * (rounds + 1) / 2};
    if (rounds > MOST_EXACT_ROUNDS)
        return sum;
    double *chance = sum.cumulative = sd_alloc(sum.largest + 1, sizeof *chance);
    chance[0] = ldexp(1, -(int)rounds);
    for (size_t rank = 1; rank <= rounds; rank++)
        for (size_t total = rank * (rank + 1) / 2; total >= rank; total--)
            chance[total] += chance[total - rank];
    for (size_t total = 1; total <= sum.largest; total++)
        chance[total] += chance[total - 1];
    return sum;
}

static double chance_of_at_most(const struct rank_sum *sum, size_t total)
{
    if (sum->cumulative)
        return sum->cumulative[total];
    double largest = (double)sum->largest, variance = largest * (2 * (double)sum->rounds + 1) / 12;
    return gsl_cdf_gaussian_P((double)total + 0.5 - largest / 2, sqrt(variance));
}

/* The largest k with 2 P(sum <= k - 1) <= level, which is 0 if the rounds are too few. */
static size_t critical_rank(const struct rank_sum *sum, double level)
{
    size_t low = 0, high = sum->largest;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (2 * chance_of_at_most(sum, middle) <= level)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where a limit falls among the Walsh averages, which are those of all pairs of values. */
struct split {
    size_t at_most;      /* the number of averages that do not exceed the limit */
    double below, above; /* the largest of those, and the smallest of the rest */
};

static struct split split_averages(const sd_reals *sorted, double limit)
{
    struct split split = {0, -INFINITY, INFINITY};
    const double *value = sorted->at;
    size_t end = sorted->len;
    for (size_t i = 0; i < sorted->len; i++) {
        while (end > i && (value[i] + value[end - 1]) / 2 > limit)
            end--;
        size_t next = SD_MAX(end, i);
        split.at_most += next - i;
        if (next > i)
            split.below = SD_MAX(split.below, (value[i] + value[next - 1]) / 2);
        if (next < sorted->len)
            split.above = SD_MIN(split.above, (value[i] + value[next]) / 2);
    }
    return split;
}

/* The Walsh average of that rank, from 1. Bisection finds it without listing all the pairs. */
static double walsh_average(const sd_reals *sorted, size_t rank)
{
    double low = sorted->at[0], high = *sd_last(sorted);
    while (low < high) {
        double middle = low + (high - low) / 2;
        struct split split = split_averages(sorted, middle < high ? middle : low);
        if (split.at_most >= rank)
            high = split.below;
        else
            low = split.above;
    }
    return low;
}

static int ascending(const void *left, const void *right)
{
    return SD_ORDER(*(const double *)left, *(const double *)right);
}

struct sd_shift sd_signed_rank_test(sd_reals *differences, struct sd_risk risk)
{
    struct sd_shift shift = {NAN, NAN, NAN, NAN, NAN};
    if (differences->len == 0)
        return shift;
    sd_sort(differences, ascending);
    struct rank_sum sum = rank_sum_of(differences->len);
    shift.estimate = walsh_average(differences, (sum.largest + 1) / 2);
    if (sum.largest % 2 == 0) {
        struct split split = split_averages(differences, shift.estimate);
        if (split.at_most == sum.largest / 2)
            shift.estimate = (shift.estimate + split.above) / 2;
    }
    size_t rank = critical_rank(&sum, level_of(risk));
    if (rank > 0) {
        shift.low = walsh_average(differences, rank);
        shift.high = walsh_average(differences, sum.largest + 1 - rank);
        size_t not_above = split_averages(differences, 0).at_most;
        size_t not_below = sum.largest - split_averages(differences, nextafter(0, -1)).at_most;
        double tail = chance_of_at_most(&sum, SD_MIN(not_above, not_below));
        shift.p_value = fmin(1, 2 * tail * (double)risk.tests);
        double critical = gsl_cdf_ugaussian_Qinv(level_of(risk) / 2);
        shift.detectable =
            (shift.high - shift.low) / 2 * (1 + gsl_cdf_ugaussian_Pinv(POWER) / critical);
    }
    free(sum.cumulative);
    return shift;
}

struct sd_shift sd_mean_test(const sd_reals *differences, double least_error, struct sd_risk risk)
{
    size_t count = differences->len;
    double mean = count > 0 ? gsl_stats_mean(differences->at, 1, count) : NAN;
    struct sd_contrast contrast = {.difference = mean, .error = NAN, .df = (double)count - 1};
    if (count > 1)
        contrast.error = fmax(gsl_stats_sd_m(differences->at, 1, count, mean) / sqrt((double)count),
                              least_error);
    struct sd_inference inference = sd_infer(&contrast, risk);
    return (struct sd_shift){mean, mean - inference.half_width, mean + inference.half_width,
                             inference.p_value, inference.detectable};
}

double sd_deviation_behind(struct sd_shift shift, size_t count, struct sd_risk risk)
{
    struct sd_contrast unit = {.error = count > 1 ? 1 : NAN, .df = (double)count - 1};
    return shift.detectable / sd_infer(&unit, risk).detectable * sqrt((double)count);
}

int64_t sd_differences_needed(struct sd_shift shift, size_t count, double margin)
{
    double size = fabs(shift.estimate);
    double factor = pow(shift.detectable / fmax(size, margin - size), 2);
    return (int64_t)fmin(fmax(ceil((double)count * factor), (double)count + 1), MOST_NEEDED);
}

bool sd_order_has_pattern(const bool *arm_was_first, size_t rounds)
{
    /* A period of 0 stands for the results themselves. Any other compares each with an earlier. */
    for (size_t period = 0; period <= LONGEST_PERIOD && period + 1 < rounds; period++) {
        size_t tosses = rounds - period, heads = 0;
        for (size_t i = period; i < rounds; i++)
            heads += arm_was_first[i] != (period > 0 && arm_was_first[i - period]);
        size_t rarer = SD_MIN(heads, tosses - heads);
        if (period == 0 && rarer == 0)
            return true;
        /* Sums of fair tosses have lighter tails than the normal distribution. */
        double deviations = ((double)tosses - 2 * (double)rarer - 1) / sqrt((double)tosses);
        double tail = rarer == 0 ? pow(0.5, (double)tosses) : gsl_cdf_ugaussian_Q(deviations);
        if (2 * tail <= PATTERN_ALPHA)
            return true;
    }
    return false;
}
