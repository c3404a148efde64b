/*
 * The ends are compared by ranks, so that a stalled run neither hides a change nor fakes one. The
 * search is Bayesian, with heavy-tailed noise. Both levels and the noise are integrated out over a
 * grid, so every run sharpens them and few runs of the ends are needed.
 */
#include "analyze/stats/bisection.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdint.h>

static const double CERTAINTY = 0.98;
/* The runs of each end after which they are tested. Each test gets an equal share of alpha. */
static const size_t LOOKS[] = {5, 7, 10, 14, SD_MOST_END_RUNS};
/* The noise may be these multiples of what the ends showed. */
static const double SCALES[] = {0.5, 0.7, 1, 1.4, 2, 2.8};

enum {
    LEVELS = 25, /* in steps of a quarter of the noise, around the median of each end */
    /* The culprit and its parent get this many runs, for the diff between them. */
    LEAST_RUNS_BESIDE = 2,
};

typedef SD_VEC(double) numbers;

static numbers costs_of(const struct sd_bisection *bisection, size_t first, size_t last,
                        size_t most)
{
    numbers costs = {0};
    SD_EACH (run, &bisection->runs)
        if (run->commit >= first && run->commit <= last && costs.len < most)
            sd_push(&costs, run->cost);
    return costs;
}

/* Frees the values. */
static double median_of(numbers values)
{
    double median = values.len ? gsl_stats_median(values.at, 1, values.len) : NAN;
    sd_vec_free(&values);
    return median;
}

double sd_level_of(const struct sd_bisection *bisection, size_t first, size_t last)
{
    return median_of(costs_of(bisection, first, last, SIZE_MAX));
}

/* The exact one-sided p-value of Mann and Whitney, for n runs a side. A tie counts against. */
static double rank_test(const double *good, const double *bad, size_t n)
{
    size_t inversions = 0;
    for (size_t i = 0; i < n * n; i++)
        inversions += good[i / n] >= bad[i % n];
    /* The numbers of orderings with each count are the coefficients of a Gaussian binomial. */
    double ways[SD_MOST_END_RUNS * SD_MOST_END_RUNS + 1] = {1}, all = 0, as_few = 0;
    for (size_t k = 1; k <= n; k++) {
        for (size_t count = n * n; count >= n + k; count--)
            ways[count] -= ways[count - n - k];
        for (size_t count = k; count <= n * n; count++)
            ways[count] += ways[count - k];
    }
    for (size_t count = 0; count <= n * n; count++) {
        all += ways[count];
        as_few += count <= inversions ? ways[count] : 0;
    }
    return as_few / all;
}

struct sd_ends_test sd_test_ends(const struct sd_bisection *bisection, double alpha)
{
    size_t last = bisection->commits - 1, looks = SD_COUNT(LOOKS);
    numbers good = costs_of(bisection, 0, 0, SIZE_MAX);
    numbers bad = costs_of(bisection, last, last, SIZE_MAX);
    size_t pairs = SD_MIN(good.len, bad.len);
    struct sd_ends_test test = {SD_ENDS_OPEN, pairs, .p_value = NAN};
    for (size_t look = 0; look < looks && LOOKS[look] <= pairs && !test.result; look++) {
        double p_value = rank_test(good.at, bad.at, LOOKS[look]);
        test.p_value = fmin(p_value * (double)looks, 1);
        if (test.p_value <= alpha)
            test.result = SD_ENDS_DIFFER;
        else if (look == looks - 1 || (look > 0 && p_value > 0.5))
            test.result = SD_ENDS_ALIKE;
        test.runs = test.result ? LOOKS[look] : pairs;
    }
    good.len = bad.len = test.runs;
    test.change = median_of(bad) - median_of(good);
    return test;
}

/* From the ends' median absolute deviation. The floor is for scores that are rounded or constant.
 */
static double noise_of(const struct sd_bisection *bisection, const double levels[2], double change)
{
    numbers deviations = {0};
    SD_EACH (run, &bisection->runs)
        if (run->commit == 0 || run->commit == bisection->commits - 1)
            sd_push(&deviations, fabs(run->cost - levels[run->commit > 0]));
    return fmax(1.4826 * median_of(deviations), fmax(change / 20, 1e-12));
}

static double log_sum(double a, double b)
{
    return a < b ? b + log1p(exp(a - b)) : a + log1p(exp(b - a));
}

struct grid {
    double centre, step, scale;
};

/*
 * Sets fits[k] to the log-likelihood that the first k runs share a level near the grid's centre,
 * under Student's t with 4 degrees of freedom. With a `direction` of -1, they are the last k.
 */
static void fit_one_level(const struct sd_commit_cost *runs, size_t count, int direction,
                          struct grid grid, double *fits)
{
    double sums[LEVELS] = {0};
    for (size_t k = 1; k <= count; k++) {
        double cost = runs[direction > 0 ? k - 1 : count - k].cost, best = -INFINITY, total = 0;
        for (int i = 0; i < LEVELS; i++) {
            double z = (cost - grid.centre - (i - (LEVELS - 1) / 2.0) * grid.step) / grid.scale;
            sums[i] -= 2.5 * log1p(z * z / 4);
            best = fmax(best, sums[i]);
        }
        for (int i = 0; i < LEVELS; i++)
            total += exp(sums[i] - best);
        fits[k] = best + log(total) - (double)k * log(grid.scale);
    }
}

static int by_commit(const void *left, const void *right)
{
    const struct sd_commit_cost *a = left, *b = right;
    return a->commit != b->commit ? SD_ORDER(a->commit, b->commit) : SD_ORDER(a->cost, b->cost);
}

/* Returns, for each k, the log-likelihood that exactly the first k of the sorted runs are good. */
static double *fit_splits(const struct sd_bisection *sorted, double change)
{
    size_t count = sorted->runs.len, last = sorted->commits - 1;
    double levels[] = {sd_level_of(sorted, 0, 0), sd_level_of(sorted, last, last)};
    double noise = noise_of(sorted, levels, change);
    double *fits = sd_alloc(3 * (count + 1), sizeof *fits);
    double *good = fits + count + 1, *bad = good + count + 1;
    for (size_t i = 0; i < SD_COUNT(SCALES); i++) {
        struct grid grid = {levels[0], noise / 4, noise * SCALES[i]};
        fit_one_level(sorted->runs.at, count, 1, grid, good);
        grid.centre = levels[1];
        fit_one_level(sorted->runs.at, count, -1, grid, bad);
        for (size_t k = 0; k <= count; k++)
            fits[k] = i ? log_sum(fits[k], good[k] + bad[count - k]) : good[k] + bad[count - k];
    }
    return fits;
}

double *sd_locate_change(const struct sd_bisection *bisection, const struct sd_ends_test *ends)
{
    struct sd_bisection sorted = {bisection->commits};
    SD_EACH (run, &bisection->runs)
        sd_push(&sorted.runs, *run);
    sd_sort(&sorted.runs, by_commit);
    double *fits = fit_splits(&sorted, ends->change);
    double *chances = sd_alloc(bisection->commits, sizeof *chances), best = -INFINITY, total = 0;
    for (size_t commit = 1, before = 0; commit < bisection->commits; commit++) {
        while (before < sorted.runs.len && sorted.runs.at[before].commit < commit)
            before++;
        chances[commit] = fits[before];
        best = fmax(best, chances[commit]);
    }
    for (size_t commit = 1; commit < bisection->commits; commit++)
        total += chances[commit] = exp(chances[commit] - best);
    for (size_t commit = 1; commit < bisection->commits; commit++)
        chances[commit] /= total;
    free(fits);
    sd_vec_free(&sorted.runs);
    return chances;
}

struct sd_suspects sd_likeliest(const struct sd_bisection *bisection, const double *chances)
{
    struct sd_suspects best = {0}, group = {.first = 1};
    for (group.last = 1; group.last < bisection->commits; group.last++) {
        group.chance += chances[group.last];
        if (bisection->is_skipped[group.last])
            continue;
        best = group.chance > best.chance ? group : best;
        group.first = group.last + 1;
        group.chance = 0;
    }
    return best;
}

bool sd_is_located(struct sd_suspects suspects)
{
    return suspects.chance >= CERTAINTY;
}

/* Returns the runnable commit whose cumulative probability is nearest to `share`, or 0. */
static size_t commit_at(const struct sd_bisection *bisection, const double *chances, double share)
{
    size_t best = 0;
    double below = 0, distance = INFINITY;
    for (size_t commit = 1; commit + 1 < bisection->commits; commit++) {
        below += chances[commit];
        if (!bisection->is_skipped[commit] && fabs(below - share) < distance) {
            best = commit;
            distance = fabs(below - share);
        }
    }
    return best;
}

static bool needs_runs(const struct sd_bisection *bisection, size_t commit)
{
    numbers costs = costs_of(bisection, commit, commit, LEAST_RUNS_BESIDE);
    bool needs = costs.len < LEAST_RUNS_BESIDE;
    sd_vec_free(&costs);
    return needs;
}

size_t sd_choose_probes(const struct sd_bisection *bisection, const struct sd_ends_test *ends,
                        const double *chances, size_t *commits, size_t most)
{
    if (bisection->runs.len >= 2 * ends->runs + SD_MOST_PROBES)
        return 0;
    struct sd_suspects suspects = sd_likeliest(bisection, chances);
    size_t count = 0;
    if (sd_is_located(suspects)) {
        if (needs_runs(bisection, suspects.first - 1))
            commits[count++] = suspects.first - 1;
        if (count < most && needs_runs(bisection, suspects.last))
            commits[count++] = suspects.last;
        return count;
    }
    for (size_t i = 1; i <= most; i++) {
        size_t commit = commit_at(bisection, chances, (double)i / (double)(most + 1));
        if (commit && (!count || commit != commits[count - 1]))
            commits[count++] = commit;
    }
    return count;
}
