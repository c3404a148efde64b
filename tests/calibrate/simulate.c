/* Makes up runs and hands them to sd_judge, as the verdict command does with real ones. */
#include <gsl/gsl_randist.h>
#include <math.h>

#include "analyze/compare/verdict/verdict.h"
#include "tests/calibrate/design.h"

static const double USUAL_NOISE = 0.7;
static const double SOAK_HOURS = 24;

struct trial {
    const struct design *design;
    gsl_rng *random;
    struct sd_measurements all;
    bool decided[27]; /* by arm */
    bool claimed, missed;
};

static double draw_score(const struct trial *trial, bool is_arm, double shift)
{
    const struct design *design = trial->design;
    double noise = (design->noise > 0 ? design->noise : USUAL_NOISE) / 100;
    if (is_arm && design->arm_noise_factor > 0)
        noise *= design->arm_noise_factor;
    double luck = design->shape == SKEWED ? gsl_ran_exponential(trial->random, 1) - 1
                                          : gsl_ran_ugaussian(trial->random);
    double score = exp(shift + noise * luck) * (is_arm ? 1 + design->effect / 100 : 1);
    if (gsl_rng_uniform(trial->random) < design->stall_chance)
        score *= 1 + 0.1 * pow(20, gsl_rng_uniform(trial->random));
    double unit = design->rounding / 100;
    return unit > 0 ? round(score / unit) * unit : score;
}

static void draw_errors(struct trial *trial, struct sd_measurement count)
{
    const struct design *design = trial->design;
    double mean = design->bursts * (count.arm != SD_CONTROL_ARM ? 1 + design->effect / 100 : 1);
    count.events = gsl_ran_poisson(trial->random, mean);
    for (int burst = 0; burst < count.events; burst++)
        count.value += gsl_ran_geometric(trial->random, 1.0 / design->burst_size);
    struct sd_metric errors = {"errors", NULL, "", SD_LOWER_IS_BETTER, .is_count = true};
    sd_add_measurement(sd_add_metric(&trial->all, errors), count);
}

static void add_metrics(struct trial *trial)
{
    const struct design *design = trial->design;
    for (int i = 0; design->bursts == 0 && i < SD_MAX(design->cells, 1); i++) {
        char *cell = design->cells ? sd_format("size=%d", i) : NULL;
        sd_add_metric(&trial->all, (struct sd_metric){"time", cell, "s", SD_LOWER_IS_BETTER});
        free(cell);
    }
}

static void add_run(struct trial *trial, struct sd_measured_run run, double shift)
{
    const struct design *design = trial->design;
    struct sd_measurements *all = &trial->all;
    struct sd_measurement measurement = {run.arm, all->runs.len,
                                         .rounding = design->rounding / 100};
    while (all->arms.len <= run.arm)
        sd_append(&all->arms)->name = sd_strdup("arm");
    run.label = sd_strdup("run");
    run.hours = SOAK_HOURS;
    run.peak_bytes = SD_UNKNOWN;
    sd_push(&all->arms.at[run.arm].usable, measurement.run);
    sd_push(&all->runs, run);
    if (design->bursts > 0)
        draw_errors(trial, measurement);
    SD_EACH (metric, &all->metrics) {
        if (metric->is_count)
            continue;
        measurement.value = draw_score(trial, run.arm != SD_CONTROL_ARM, shift);
        sd_add_measurement(metric, measurement);
    }
}

static void run_wave(struct trial *trial, struct sd_slice letters, bool is_wave)
{
    const struct design *design = trial->design;
    double level = gsl_ran_gaussian(trial->random, design->drift / 100);
    size_t block = is_wave ? trial->all.blocks++ : 0;
    int64_t order = 0;
    for (size_t i = 0; i < letters.len; i++) {
        size_t arm = letters.at[i] == '.' ? SD_CONTROL_ARM : (size_t)(letters.at[i] - 'a' + 1);
        if (trial->decided[arm])
            continue;
        double shift = level + (double)order++ * design->order_effect / 100;
        add_run(trial, (struct sd_measured_run){arm, block, design->ordered ? order : 0}, shift);
    }
}

static bool is_claim(const struct design *design, enum sd_result result)
{
    return (result == SD_RESULT_BETTER && design->effect <= 0) ||
           (result == SD_RESULT_WORSE && design->effect >= 0);
}

/* Returns whether some arm is still undecided. */
static bool look(struct trial *trial)
{
    const struct design *design = trial->design;
    struct sd_verdict verdict;
    sd_judge(&trial->all, &(struct sd_design){design->sequential}, &(struct sd_policy){0},
             &verdict);
    SD_EACH (comparison, &verdict.comparisons) {
        trial->claimed |= is_claim(design, comparison->result);
        trial->missed |= design->effect < comparison->interval_pct.low ||
                         design->effect > comparison->interval_pct.high;
    }
    bool undecided = false;
    for (size_t i = 1; i < verdict.arms.len; i++) {
        const struct sd_arm *arm = &verdict.arms.at[i];
        trial->decided[i] = arm->result != SD_RESULT_INCONCLUSIVE;
        undecided |= arm->result == SD_RESULT_INCONCLUSIVE;
    }
    sd_verdict_free(&verdict);
    return undecided;
}

static void run_trial(struct trial *trial)
{
    const struct design *design = trial->design;
    add_metrics(trial);
    for (int repeat = 0; repeat < SD_MAX(design->repeats, 1); repeat++) {
        for (const char *rest = design->layout; *rest;) {
            bool is_wave = *rest == '|';
            struct sd_slice letters = {rest + is_wave, strcspn(rest + is_wave, "|")};
            run_wave(trial, letters, is_wave);
            rest = letters.at + letters.len;
            if (design->sequential && !look(trial))
                return;
        }
    }
    if (!design->sequential)
        look(trial);
}

struct outcome simulate(const struct design *design, int experiments)
{
    struct outcome outcome = {experiments};
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    uint32_t seed = 0;
    for (const char *letter = design->name; *letter; letter++)
        seed = seed * 31 + (unsigned char)*letter;
    gsl_rng_set(random, seed);
    for (int i = 0; i < experiments; i++) {
        struct trial trial = {design, random};
        run_trial(&trial);
        outcome.claims += trial.claimed;
        outcome.covered += !trial.missed;
        outcome.runs += (int)trial.all.runs.len;
        sd_measurements_free(&trial.all);
    }
    gsl_rng_free(random);
    return outcome;
}
