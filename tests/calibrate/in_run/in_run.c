/*
 * Makes up the steps of runs whose arms take turns by the collector's schedule, and has them cut
 * into blocks and judged as real ones are. Prints the table of stepdiff-method(7), and fails if a
 * design breaks a promise of that page.
 */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>

#include "analyze/compare/verdict/verdict.h"
#include "analyze/run/arms/switched.h"
#include "formats/base/parallel.h"

static const double ALPHA = 0.05;
/* A rate may miss its goal by this many standard errors of the simulation. */
static const double TOLERANCE = 3;
/* The true changes in step time that each design is tried with, in percent. */
static const double effects[] = {0, -0.5, -1};

/* Sizes are percentages of the step time. Only the first arm has an effect. */
struct design {
    const char *name;
    int rounds, block, washout;
    int more_arms, more_runs;
    double entry_cost;    /* of the first step after a switch to the arm */
    double lagging_share; /* of the effect, which follows the schedule over about 20 steps */
    double effect_noise;  /* the standard deviation of the effect between runs */
    bool by_mean;         /* as with --score mean */
    bool alternates;      /* a table in the order ABAB, instead of a sweep's schedule */
    double power;         /* with which -0.5% must be found */
    bool may_claim_falsely, may_miss_truth; /* it breaks an assumption, and shows what that costs */
};

static const struct design designs[] = {
    {"8 rounds of 1 step", 8, 1, 0},
    {"45 rounds of 1 step", 45, 1, 0},
    {"6 rounds", 6, 4, 1},
    {"12 rounds", 12, 4, 1},
    {"30 rounds", 30, 4, 1, .power = 0.82},
    {"30 rounds, 3 arms", 30, 4, 1, .more_arms = 2},
    {"30 rounds, `--score mean`", 30, 4, 1, .by_mean = true},
    {"30 rounds, entering the arm costs 2%", 30, 4, 1, .entry_cost = 2, .power = 0.82},
    {"2 runs of 15 rounds", 15, 4, 1, .more_runs = 1, .power = 0.82},
    {"4 runs of 30 rounds, the effect varies by 0.3% between runs", 30, 4, 1, .more_runs = 3,
     .effect_noise = 0.3},
    {"a table of 120 rounds in the order ABAB", 120, 1, 0, .alternates = true},
    {"broken: entering the arm costs 2%, and `--washout 0`", 30, 4, 0, .entry_cost = 2,
     .may_claim_falsely = true, .may_miss_truth = true},
    {"broken: half of the effect lags by 20 steps", 30, 4, 1, .lagging_share = 0.5,
     .may_miss_truth = true},
    {"broken: 1 run is taken to speak for others, whose effects vary by 0.3%", 30, 4, 1,
     .effect_noise = 0.3, .may_claim_falsely = true, .may_miss_truth = true},
};

struct trial {
    const struct design *design;
    double effect;
    gsl_rng *random;
    struct sd_rotation *rotation;
};

static int steps_of(const struct design *design)
{
    return design->rounds * design->block * (design->more_arms + 2);
}

/*
 * Steps have an autocorrelated noise of 0.6% and drift by 1%. One in ten is slower by 2% on
 * average, every 16th by 30%, and every other one by 0.5%.
 */
static void draw_steps(const struct trial *trial, struct sd_switched_run *run)
{
    const double noise = 0.6, correlation = 0.4;
    const struct design *design = trial->design;
    gsl_rng *random = trial->random;
    double effect = trial->effect + gsl_ran_gaussian(random, design->effect_noise);
    double wander = gsl_ran_gaussian(random, noise), lagged = 0;
    int steps = steps_of(design), heavy = (int)gsl_rng_uniform_int(random, 16);
    uint64_t first_turn = sd_round_start(trial->rotation, 0);
    bool was_on = false;
    for (int step = 0; step < steps; step++) {
        struct sd_slot slot = sd_slot_of(trial->rotation, first_turn + (uint64_t)step);
        slot.arm = design->alternates ? (uint32_t)step % 2 : slot.arm;
        bool is_on = slot.arm == 1;
        wander = correlation * wander +
                 gsl_ran_gaussian_ziggurat(random, noise * sqrt(1 - correlation * correlation));
        lagged += 0.05 * (is_on - lagged);
        double percent = wander + (double)step / steps + 30 * (step % 16 == heavy) +
                         0.5 * (step % 2) + design->entry_cost * (is_on && !was_on);
        percent += gsl_rng_uniform(random) < 0.1 ? gsl_ran_exponential(random, 2) : 0;
        double share = (1 - design->lagging_share) * is_on + design->lagging_share * lagged;
        sd_push(&run->turns, (struct sd_turn){step, slot.round, slot.arm});
        sd_series_add(&run->scored,
                      (struct sd_point){step, exp(percent / 100) * (1 + share * effect / 100)});
        was_on = is_on;
    }
}

static void add_run(const struct trial *trial, const struct sd_switched_request *request,
                    struct sd_measurements *all)
{
    struct sd_entry entry = {.wave = "1"};
    struct sd_switched_entry read = {&entry};
    trial->rotation->seed = gsl_rng_get(trial->random);
    for (uint32_t arm = 0; arm < trial->rotation->count; arm++)
        sd_push(&read.steps.arms, sd_strdup(trial->rotation->arms[arm].name));
    read.steps.scored = (struct sd_series){sd_strdup("step_time"), "s", SD_LOWER_IS_BETTER};
    draw_steps(trial, &read.steps);
    struct sd_error err;
    if (sd_measure_switched(request, &read, all, &err) < 0) {
        fprintf(stderr, "calibrate: %s\n", err.message);
        exit(2);
    }
    sd_switched_entry_free(&read);
}

struct outcome {
    int claims;  /* without an effect, any better or worse; with one, the first arm's better */
    int covered; /* the first arm's interval does not exclude the effect */
};

static void run_trial(const struct trial *trial, struct outcome *outcome)
{
    const struct design *design = trial->design;
    struct sd_design plan = {.in_run = true,
                             .is_randomized = !design->alternates,
                             .block = design->block,
                             .washout = design->washout};
    struct sd_scoring scoring = {.statistic = design->by_mean ? SD_MEAN : SD_MEDIAN};
    struct sd_switched_request request = {
        &(sd_setups){0}, &plan, &(struct sd_read_options){0}, &scoring, &(sd_strings){0},
        ALPHA,           true};
    struct sd_measurements all = {0};
    sd_begin_switched(&scoring, &all);
    for (int run = 0; run <= design->more_runs; run++)
        add_run(trial, &request, &all);
    struct sd_verdict verdict;
    sd_judge(&all, &plan, &(struct sd_policy){ALPHA}, &verdict);
    const struct sd_comparison *first = verdict.comparisons.at;
    outcome->claims +=
        trial->effect == 0
            ? sd_verdict_has_result(&verdict, 1U << SD_RESULT_BETTER | 1U << SD_RESULT_WORSE)
            : first->result == SD_RESULT_BETTER;
    outcome->covered +=
        !(trial->effect < first->interval_pct.low || trial->effect > first->interval_pct.high);
    sd_verdict_free(&verdict);
    sd_measurements_free(&all);
}

struct calibration {
    int experiments;
    struct outcome outcomes[SD_COUNT(designs)][SD_COUNT(effects)];
};

static int simulate(void *context, size_t index, struct sd_error *err)
{
    (void)err;
    static const char *const names[] = {"a", "b", "c"};
    struct calibration *calibration = context;
    size_t row = index / SD_COUNT(effects), column = index % SD_COUNT(effects);
    struct trial trial = {&designs[row], effects[column], gsl_rng_alloc(gsl_rng_mt19937),
                          sd_alloc(1, sizeof *trial.rotation)};
    gsl_rng_set(trial.random, index + 1);
    sd_rotation_init(trial.rotation, 0);
    trial.rotation->block = (uint32_t)trial.design->block;
    for (size_t arm = 0; arm < SD_COUNT(names) && (int)arm <= trial.design->more_arms; arm++)
        sd_rotation_add_arm(trial.rotation, names[arm]);
    for (int i = 0; i < calibration->experiments; i++)
        run_trial(&trial, &calibration->outcomes[row][column]);
    free(trial.rotation);
    gsl_rng_free(trial.random);
    return 0;
}

static bool reaches(int count, int experiments, double goal)
{
    return (double)count / experiments >= goal - TOLERANCE * sqrt(goal * (1 - goal) / experiments);
}

static bool keeps_promises(const struct design *design, const struct outcome *outcomes, int all)
{
    return (design->may_claim_falsely || reaches(all - outcomes[0].claims, all, 1 - ALPHA)) &&
           reaches(outcomes[1].claims, all, design->power) &&
           (design->may_miss_truth || reaches(outcomes[2].covered, all, 1 - ALPHA));
}

int main(int argc, char **argv)
{
    struct calibration calibration = {argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0};
    if (calibration.experiments <= 0) {
        fputs("usage: in_run EXPERIMENTS\n", stderr);
        return 2;
    }
    struct sd_error err;
    sd_parallel(SD_COUNT(designs) * SD_COUNT(effects), simulate, &calibration, &err);
    puts("| arms within a run | steps | false claims | finds -0.5% | finds -1% | covers -1% |\n"
         "|---|--:|--:|--:|--:|--:|");
    int status = 0;
    for (size_t i = 0; i < SD_COUNT(designs); i++) {
        const struct outcome *outcomes = calibration.outcomes[i];
        double percent = 100.0 / calibration.experiments;
        printf("| %s | %d | %.1f%% | %.1f%% | %.1f%% | ", designs[i].name,
               steps_of(&designs[i]) * (designs[i].more_runs + 1), percent * outcomes[0].claims,
               percent * outcomes[1].claims, percent * outcomes[2].claims);
        if (designs[i].alternates)
            puts("- |");
        else
            printf("%.1f%% |\n", percent * outcomes[2].covered);
        if (!keeps_promises(&designs[i], outcomes, calibration.experiments)) {
            fprintf(stderr, "calibrate: '%s' misses its goal\n", designs[i].name);
            status = 1;
        }
    }
    return status;
}
