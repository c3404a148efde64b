/* Histories of one job, searched once, and searched again after every run as a nightly gate does.
 */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>

#include "analyze/stats/change_points.h"
#include "formats/base/parallel.h"
#include "tests/calibrate/fewer/fewer.h"

static const double ALPHA = 0.05, MARGIN = 0.01;
static const double STALL_CHANCE = 0.05, MEAN_STALL = 5;

static const struct history {
    const char *name;
    size_t runs, first_slow, first_fast_again;
    double change, noise, wander;
    bool is_nightly;
    double goal; /* the least share that is placed, or with no change the most that is reported */
} histories[] = {
    {"60 runs, no change", 60, .goal = 0.05},
    {"60 runs, 0.6% slower from the 31st", 60, 30, .change = 0.6},
    {"60 runs, 1.2% slower from the 31st", 60, 30, .change = 1.2, .goal = 0.84},
    {"60 runs, 3% slower from the 56th", 60, 55, .change = 3},
    {"60 runs, 3% slower from the 21st to the 40th", 60, 20, 40, .change = 3},
    {"60 runs, no change, but the cluster wanders", 60, .wander = 0.4},

    {"100 nights, no change", 100, .is_nightly = true, .goal = 0.05},
    {"100 nights, no change, noise of 2%", 100, .noise = 2, .is_nightly = true, .goal = 0.05},
    {"100 nights, no change, but the cluster wanders", 100, .wander = 0.4, .is_nightly = true},
    {"45 nights, 1.5% slower from the 31st", 45, 30, .change = 1.5, .is_nightly = true},
    {"45 nights, 3% slower from the 31st", 45, 30, .change = 3, .is_nightly = true, .goal = 0.95},
};

struct tally {
    int experiments, reported;
    int placed; /* of a nightly history: the gate failed on some night */
    int nights; /* from the change to that night, summed */
};

static void draw(const struct history *history, gsl_rng *random, sd_reals *series)
{
    double noise = history->noise > 0 ? history->noise : NOISE, phi = history->wander;
    double luck = gsl_ran_gaussian(random, noise);
    series->len = 0;
    for (size_t i = 0; i < history->runs; i++) {
        luck = phi * luck + gsl_ran_gaussian(random, noise * sqrt(1 - phi * phi));
        bool stalls = gsl_rng_uniform(random) < STALL_CHANCE;
        bool is_slow = i >= history->first_slow &&
                       !(history->first_fast_again && i >= history->first_fast_again);
        double stall = stalls ? gsl_ran_exponential(random, MEAN_STALL) : 0;
        sd_push(series, (luck + stall + (is_slow ? history->change : 0)) / 100);
    }
}

static void search_once(const struct history *history, const sd_reals *series, struct tally *tally)
{
    sd_change_points points = {0};
    sd_find_change_points(series, ALPHA, &points);
    bool is_placed = false;
    SD_EACH (point, &points)
        is_placed |= fabs((double)point->index - (double)history->first_slow) <= 2;
    tally->reported += points.len > 0;
    tally->placed += is_placed;
    sd_vec_free(&points);
}

static void search_nightly(const struct history *history, const sd_reals *series,
                           struct tally *tally)
{
    bool is_reported = false, has_failed = false;
    sd_reals so_far = {series->at, SD_MAX(SD_SHORTEST_SERIES, history->first_slow + 1)};
    for (; so_far.len <= series->len && !has_failed; so_far.len++) {
        sd_change_points points = {0};
        sd_find_change_points(&so_far, ALPHA, &points);
        is_reported |= points.len > 0;
        has_failed = points.len > 0 &&
                     expm1(sd_last(&points)->after - sd_last(&points)->before) > MARGIN &&
                     sd_last_rise_is_confirmed(&so_far, &points);
        tally->nights += has_failed ? (int)(so_far.len - history->first_slow) : 0;
        sd_vec_free(&points);
    }
    tally->reported += is_reported;
    tally->placed += has_failed;
}

static int simulate_history(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    const struct history *history = &histories[index];
    struct tally *tally = (struct tally *)context + index;
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(random, index + 1);
    sd_reals series = {0};
    for (int i = 0; i < tally->experiments; i++) {
        draw(history, random, &series);
        (history->is_nightly ? search_nightly : search_once)(history, &series, tally);
    }
    sd_vec_free(&series);
    gsl_rng_free(random);
    return 0;
}

static void print_row(const struct history *history, struct tally tally)
{
    int all = tally.experiments;
    printf("| %s | %.1f%% | ", history->name, 100.0 * tally.reported / all);
    if (history->change > 0 || history->is_nightly)
        printf("%.1f%% |", 100.0 * tally.placed / all);
    else
        printf("- |");
    if (history->is_nightly && history->change > 0)
        printf(" %.1f |", (double)tally.nights / SD_MAX(tally.placed, 1));
    puts(history->is_nightly && history->change == 0 ? " - |" : "");
    if (history->change > 0)
        expect_at_least(history->name, tally.placed, all, history->goal);
    else if (history->goal > 0)
        expect_at_most(history->name, history->is_nightly ? tally.placed : tally.reported, all,
                       history->goal);
}

void calibrate_histories(int experiments)
{
    struct tally tallies[SD_COUNT(histories)];
    for (size_t i = 0; i < SD_COUNT(histories); i++)
        tallies[i] = (struct tally){SD_MAX(experiments / (histories[i].is_nightly ? 10 : 2), 1)};
    struct sd_error err;
    sd_parallel(SD_COUNT(histories), simulate_history, tallies, &err);
    puts("\n| a history, searched once | a change is reported | it is placed within 2 runs |\n"
         "|---|--:|--:|");
    for (size_t i = 0; i < SD_COUNT(histories); i++) {
        if (histories[i].is_nightly && !histories[i - 1].is_nightly)
            puts("\n| searched every night | a change is ever reported | `--gate` ever fails | "
                 "after nights |\n|---|--:|--:|--:|");
        print_row(&histories[i], tallies[i]);
    }
}

void calibrate_real_history(int experiments, const sd_reals *scores)
{
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    struct tally tally = {0};
    for (int i = 0; i < experiments && scores->len >= SD_SHORTEST_SERIES; i++) {
        gsl_ran_shuffle(random, scores->at, scores->len, sizeof *scores->at);
        search_once(histories, scores, &tally);
    }
    if (scores->len >= SD_SHORTEST_SERIES)
        printf("| a history | %.1f%% | - |\n", 100.0 * tally.reported / experiments);
    gsl_rng_free(random);
}
