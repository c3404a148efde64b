/* Simulates bisections of 64 commits, prints the manual's table, and fails if a target is missed.
 */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>

#include "analyze/stats/bisection.h"

enum {
    COMMITS = 65, /* with the good end */
};

static const double NOISE_PCT = 0.6, ALPHA = 0.05;

static const struct design {
    const char *name;
    double change_pct;
    double stalled_share; /* of runs, which are slower by 5% on average */
    double drift_pct;     /* over 40 runs */
    double least_right, most_wrong, most_runs;
} designs[] = {
    {"+1.2%", 1.2, 0, 0, 0.9, 0.05, 45},
    {"+1.2%, 1 run in 20 stalls", 1.2, 0.05, 0, 0.9, 0.05, 45},
    {"+1.2%, the machine drifts by 0.6% in 40 runs", 1.2, 0, 0.6, 0, 1, INFINITY},
    {"+2.4%", 2.4, 0, 0, 0.97, 0.03, 30},
    {"+0.6%", 0.6, 0, 0, 0, 0.1, INFINITY},
    {"no change", 0, 0.05, 0, 0, 0.05, 40},
};

struct simulation {
    const struct design *design;
    gsl_rng *random;
    size_t culprit;
    struct sd_bisection bisection;
};

static void run(struct simulation *simulation, size_t commit)
{
    const struct design *design = simulation->design;
    double cost = gsl_ran_gaussian(simulation->random, NOISE_PCT);
    cost += commit >= simulation->culprit ? design->change_pct : 0;
    cost += design->drift_pct * (double)simulation->bisection.runs.len / 40;
    if (gsl_rng_uniform(simulation->random) < design->stalled_share)
        cost += gsl_ran_exponential(simulation->random, 5);
    sd_push(&simulation->bisection.runs, (struct sd_commit_cost){commit, cost / 100});
}

/* Returns the commit that is blamed, or 0. */
static size_t bisect(struct simulation *simulation)
{
    const struct sd_bisection *bisection = &simulation->bisection;
    struct sd_ends_test ends;
    while ((ends = sd_test_ends(bisection, ALPHA)).result == SD_ENDS_OPEN) {
        run(simulation, ends.runs % 2 ? COMMITS - 1 : 0);
        run(simulation, ends.runs % 2 ? 0 : COMMITS - 1);
    }
    while (ends.result == SD_ENDS_DIFFER) {
        double *chances = sd_locate_change(bisection, &ends);
        struct sd_suspects suspects = sd_likeliest(bisection, chances);
        size_t commit, count = sd_choose_probes(bisection, &ends, chances, &commit, 1);
        free(chances);
        if (!count)
            return sd_is_located(suspects) ? suspects.last : 0;
        run(simulation, commit);
    }
    return 0;
}

static bool calibrate(const struct design *design, double draws)
{
    static const bool none_skipped[COMMITS];
    struct simulation simulation = {design, gsl_rng_alloc(gsl_rng_mt19937),
                                    .bisection = {COMMITS, none_skipped}};
    double right = 0, wrong = 0, runs = 0;
    for (long draw = 0; draw < (long)draws; draw++) {
        simulation.culprit = 1 + gsl_rng_uniform_int(simulation.random, COMMITS - 1);
        simulation.bisection.runs.len = 0;
        size_t blamed = bisect(&simulation);
        bool is_right = design->change_pct > 0 && blamed == simulation.culprit;
        right += is_right / draws;
        wrong += (blamed && !is_right) / draws;
        runs += (double)simulation.bisection.runs.len / draws;
    }
    sd_vec_free(&simulation.bisection.runs);
    gsl_rng_free(simulation.random);
    printf("| %s | %.1f%% | %.1f%% | %.0f |\n", design->name, 100 * right, 100 * wrong, runs);
    return right >= design->least_right && wrong <= design->most_wrong && runs <= design->most_runs;
}

int main(int argc, char **argv)
{
    double draws = argc > 1 ? strtod(argv[1], NULL) : 2000;
    bool is_met = true;
    puts("| the culprit | named | another named | mean runs in all |\n|---|--:|--:|--:|");
    for (size_t i = 0; i < SD_COUNT(designs); i++)
        is_met &= calibrate(&designs[i], draws);
    return !is_met;
}
