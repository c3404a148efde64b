/* Prints the tables by which stepdiff-method(7) helps to choose a design, and checks their goals.
 */
#include "tests/calibrate/fewer/fewer.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>

#include "formats/base/parallel.h"

static const double ALPHA = 0.05, TOLERANCE = 3;
static const double gains[] = {0, 1, 2, 3, 5.4};

enum {
    GAINS = SD_COUNT(gains)
};

#define LONE "|.abc|.def|.ghi|.jkl"

static const struct choice {
    struct design design;
    double goals[GAINS]; /* the least share of experiments that must find each gain */
} choices[] = {
    {{"12 arms, each in one of 4 waves", LONE}, {[4] = 0.6}},
    {{"the same, with `--steady`", LONE, .steady = true}},
    {{"the same, with `--noise`", LONE, .stated_noise = NOISE}, {[3] = 0.4, 0.9}},
    {{"the same, with a `--history` of 20", LONE, .history = 20}, {[3] = 0.4, 0.9}},
    {{"the same, with `--noise` and `--steady`", LONE, .stated_noise = NOISE, .steady = true},
     {[3] = 0.66}},
    {{"the same, with that history and `--steady`", LONE, .history = 20, .steady = true},
     {[3] = 0.66}},
    {{"1 arm, 1 run a side, with `--noise`", ".a", .stated_noise = NOISE}},
    {{"a control and 3 arms of 2 runs, no waves", "..aabbcc"}, {[3] = 0.68}},
    {{"3 arms in each of 2 drifting waves", "|.abc", 2, .drift = 1}},
    {{"the same, with `--noise`", "|.abc", 2, .drift = 1, .stated_noise = NOISE}},
    {{"3 arms in each of 4 drifting waves", "|.abc", 4, .drift = 1}, {[2] = 0.85}},
    {{"3 arms in each of 8 drifting waves", "|.abc", 8, .drift = 1}},
    {{"1 arm in 4 drifting waves", "|.a", 4, .drift = 1}},
    {{"1 arm in 8 drifting waves", "|.a", 8, .drift = 1}},
};

static int status;

void expect_at_least(const char *name, int count, int experiments, double goal)
{
    if ((double)count / experiments >= goal - TOLERANCE * sqrt(goal * (1 - goal) / experiments))
        return;
    fprintf(stderr, "calibrate: '%s' misses its goal\n", name);
    status = 1;
}

void expect_at_most(const char *name, int count, int experiments, double limit)
{
    expect_at_least(name, experiments - count, experiments, 1 - limit);
}

struct calibration {
    int experiments;
    struct outcome outcomes[SD_COUNT(choices)][GAINS];
};

static int simulate_choice(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    struct calibration *calibration = context;
    struct design design = choices[index / GAINS].design;
    design.noise = NOISE;
    design.first_effect = -gains[index % GAINS];
    design.counted = index % GAINS ? BETTER : CLAIM;
    calibration->outcomes[index / GAINS][index % GAINS] =
        simulate(&design, calibration->experiments, ALPHA);
    return 0;
}

static void calibrate_choices(int experiments)
{
    struct calibration calibration = {experiments};
    struct sd_error err;
    sd_parallel(SD_COUNT(choices) * GAINS, simulate_choice, &calibration, &err);
    puts("| design | runs | false claims | finds 1% | 2% | 3% | 5.4% |\n"
         "|---|--:|--:|--:|--:|--:|--:|");
    for (size_t i = 0; i < SD_COUNT(choices); i++) {
        const struct outcome *outcomes = calibration.outcomes[i];
        const char *name = choices[i].design.name;
        printf("| %s | %d | %.1f%% |", name, outcomes->runs / experiments,
               100.0 * outcomes->events / experiments);
        expect_at_most(name, outcomes->events, experiments, ALPHA);
        for (size_t gain = 1; gain < GAINS; gain++) {
            printf(" %.0f%% |", 100.0 * outcomes[gain].events / experiments);
            expect_at_least(name, outcomes[gain].events, experiments, choices[i].goals[gain]);
        }
        puts("");
    }
}

/* Deals real scores of one job into each design that they are enough for. */
static void calibrate_real(int experiments, const sd_reals *scores)
{
    double deviation = gsl_stats_sd(scores->at, 1, scores->len);
    for (size_t i = 0; i < SD_COUNT(choices); i++) {
        struct design design = choices[i].design;
        size_t runs = (size_t)simulate(&design, 1, ALPHA).runs;
        if (runs + (design.history ? 6 : 0) > scores->len)
            continue;
        design.history = SD_MIN(design.history, scores->len - runs);
        design.stated_noise *= 100 * deviation / gsl_stats_mean(scores->at, 1, scores->len) / NOISE;
        design.real_scores = scores;
        struct outcome outcome = simulate(&design, experiments, ALPHA);
        printf("| %s | %.1f%% | %.1f%% |\n", design.name, 100.0 * outcome.events / experiments,
               100.0 * outcome.wins / experiments);
    }
    calibrate_real_history(experiments, scores);
}

int main(int argc, char **argv)
{
    int experiments = argc >= 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (experiments <= 0) {
        fputs("usage: fewer EXPERIMENTS [SCORE]...\n"
              "With the scores of real repeats of one job, prints the share of false claims, and\n"
              "of false gains, when those are dealt at random into each design.\n",
              stderr);
        return 2;
    }
    sd_reals scores = {0};
    for (int i = 2; i < argc; i++)
        sd_push(&scores, strtod(argv[i], NULL));
    if (scores.len > 1) {
        calibrate_real(experiments, &scores);
    } else {
        calibrate_choices(experiments);
        calibrate_screens(experiments);
        calibrate_histories(experiments);
    }
    sd_vec_free(&scores);
    return status;
}
