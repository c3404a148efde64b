/* Makes up runs and hands them to sd_judge, as the verdict command does with real ones. */
#include <ctype.h>
#include <gsl/gsl_randist.h>
#include <math.h>

#include "analyze/compare/verdict/verdict.h"
#include "tests/calibrate/design.h"

static const double USUAL_NOISE = 0.7;
static const double SOAK_HOURS = 24;
static const double SCREENING_T = 3;

struct trial {
    const struct design *design;
    gsl_rng *random;
    struct sd_policy policy;
    struct sd_measurements all;
    bool decided[27]; /* by arm */
    bool happened, missed, has_win;
    sd_reals unused_scores;
};

static double effect_in(const struct design *design, size_t cell)
{
    return design->effect +
           (cell < SD_COUNT(design->cell_effects) ? design->cell_effects[cell] : 0);
}

static double draw_score(struct trial *trial, bool is_arm, size_t cell, double shift)
{
    const struct design *design = trial->design;
    if (design->real_scores)
        return trial->unused_scores.at[--trial->unused_scores.len];
    double noise = (design->noise > 0 ? design->noise : USUAL_NOISE) / 100;
    if (is_arm && design->arm_noise_factor > 0)
        noise *= design->arm_noise_factor;
    double luck = design->shape == SKEWED ? gsl_ran_exponential(trial->random, 1) - 1
                                          : gsl_ran_ugaussian(trial->random);
    double score = exp(shift + noise * luck) * (is_arm ? 1 + effect_in(design, cell) / 100 : 1);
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

static double draw_guarded(const struct trial *trial, bool is_arm, double score)
{
    const struct guarded *guarded = &trial->design->guarded;
    double value = exp(gsl_ran_gaussian(trial->random, guarded->noise / 100));
    if (gsl_rng_uniform(trial->random) < guarded->stall_chance)
        value *= 1 + 0.2 * gsl_rng_uniform(trial->random);
    return value * (is_arm ? 1 + guarded->effect / 100 : 1) *
           (guarded->rule == SD_GUARD_MEAN ? score : 1);
}

static void add_metrics(struct trial *trial)
{
    const struct design *design = trial->design;
    for (int i = 0; design->bursts == 0 && i < SD_MAX(design->cells, 1); i++) {
        char *cell = design->cells ? sd_format("size=%d", i) : NULL;
        sd_add_metric(&trial->all, (struct sd_metric){"time", cell, "s", SD_LOWER_IS_BETTER});
        free(cell);
    }
    struct sd_guard guard = {design->guarded.rule, design->guarded.limit};
    if (design->guarded.noise > 0)
        sd_add_metric(&trial->all, (struct sd_metric){"guarded", NULL, "", SD_LOWER_IS_BETTER,
                                                      SD_USE_GUARD, .guard = guard});
}

static void add_prior(struct trial *trial)
{
    const struct design *design = trial->design;
    sd_reals series = {0};
    for (size_t i = 0; i < design->history; i++)
        sd_push(&series, log(draw_score(trial, false, 0, 0)));
    struct sd_noise noise = {pow(design->stated_noise / 100, 2), SD_STATED_DF};
    if (design->history)
        noise = sd_noise_of_series(&series);
    if (noise.variance > 0 && trial->all.metrics.len > 0)
        trial->all.metrics.at->prior = (struct sd_prior){sqrt(noise.variance), noise.df};
    sd_vec_free(&series);
}

static struct sd_measurement add_run(struct trial *trial, struct sd_measured_run run)
{
    struct sd_measurements *all = &trial->all;
    while (all->arms.len <= run.arm)
        sd_append(&all->arms)->name = sd_strdup("arm");
    run.label = sd_strdup("run");
    run.hours = SOAK_HOURS;
    run.peak_bytes = SD_UNKNOWN;
    sd_push(&all->arms.at[run.arm].usable, all->runs.len);
    sd_push(&all->runs, run);
    return (struct sd_measurement){run.arm, all->runs.len - 1,
                                   .rounding = trial->design->rounding / 100};
}

static void draw_run(struct trial *trial, struct sd_measured_run run, double shift)
{
    struct sd_measurement measurement = add_run(trial, run);
    bool is_arm = run.arm != SD_CONTROL_ARM;
    if (trial->design->bursts > 0) {
        draw_errors(trial, measurement);
        return;
    }
    for (size_t i = 0; i < trial->all.metrics.len; i++) {
        struct sd_metric *metric = &trial->all.metrics.at[i];
        measurement.value = metric->use == SD_USE_GUARD
                                ? draw_guarded(trial, is_arm, measurement.value)
                                : draw_score(trial, is_arm, i, shift);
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
        size_t arm =
            letters.at[i] == '.' ? SD_CONTROL_ARM : (size_t)(tolower(letters.at[i]) - 'a' + 1);
        if (trial->decided[arm])
            continue;
        double shift = level + (double)order++ * design->order_effect / 100;
        shift += isupper(letters.at[i]) ? log(1.5) : 0;
        shift += arm == 1 ? log1p(design->first_effect / 100) : 0;
        draw_run(trial, (struct sd_measured_run){arm, block, design->ordered ? order : 0}, shift);
    }
}

static bool is_claim(const struct design *design, enum sd_result result)
{
    return (result == SD_RESULT_BETTER && design->effect <= 0) ||
           (result == SD_RESULT_WORSE && design->effect >= 0);
}

static void count_event(struct trial *trial, const struct sd_verdict *verdict)
{
    const struct design *design = trial->design;
    const struct sd_arm *arm = &verdict->arms.at[SD_CONTROL_ARM + 1];
    SD_EACH (comparison, &verdict->comparisons) {
        trial->happened |= design->counted == CLAIM && is_claim(design, comparison->result);
        trial->happened |= design->counted == WORSE && comparison->result == SD_RESULT_WORSE;
        trial->has_win |= comparison->result == SD_RESULT_BETTER;
    }
    SD_EACH (check, &arm->guards)
        trial->happened |= design->counted == TRIPPED && check->tripped;
    trial->happened |= design->counted == PASS && arm->passes_gate;
    if (design->counted == BETTER)
        trial->happened = arm->result == SD_RESULT_BETTER;
}

/* Returns whether some arm is still to run. */
static bool look(struct trial *trial)
{
    const struct design *design = trial->design;
    struct sd_verdict verdict;
    sd_judge(&trial->all, &(struct sd_design){design->sequential}, &trial->policy, &verdict);
    count_event(trial, &verdict);
    SD_EACH (comparison, &verdict.comparisons)
        trial->missed |= design->effect < comparison->interval_pct.low ||
                         design->effect > comparison->interval_pct.high;
    bool goes_on = false;
    for (size_t i = SD_CONTROL_ARM + 1; i < verdict.arms.len; i++) {
        trial->decided[i] = verdict.arms.at[i].settled;
        goes_on |= !trial->decided[i];
    }
    sd_verdict_free(&verdict);
    return goes_on;
}

/*
 * A thousand looks at a thousand waves would take hours. A look can claim something only if the
 * paired t is large, so the judge is called only then. No look's critical value is below 3.8.
 */
static int run_endless_trial(struct trial *trial)
{
    const int waves = trial->design->endless_waves;
    double(*scores)[SD_ROLES] = sd_alloc((size_t)waves, sizeof *scores), sum = 0, squares = 0;
    int count = 0;
    for (bool goes_on = true; goes_on && count < waves;) {
        for (int role = 0; role < SD_ROLES; role++)
            scores[count][role] = draw_score(trial, role == SD_TREATED, 0, 0);
        double difference = log(scores[count][SD_TREATED] / scores[count][SD_CONTROL]);
        double n = ++count;
        sum += difference;
        squares += difference * difference;
        if (!(fabs(sum) > SCREENING_T * sqrt(n * (squares - sum * sum / n) / (n - 1))))
            continue;
        for (size_t *wave = &trial->all.blocks; *wave < (size_t)count; ++*wave) {
            for (size_t role = 0; role < SD_ROLES; role++) {
                struct sd_measurement run = add_run(trial, (struct sd_measured_run){role, *wave});
                run.value = scores[*wave][role];
                sd_add_measurement(trial->all.metrics.at, run);
            }
        }
        goes_on = look(trial);
    }
    free(scores);
    return SD_ROLES * count;
}

static void rerun_worse_arms(struct trial *trial)
{
    bool was_rerun[SD_COUNT(trial->decided)] = {0};
    for (bool any = true; any;) {
        struct sd_verdict verdict;
        bool is_due[SD_COUNT(was_rerun)] = {[SD_CONTROL_ARM] = true};
        any = false;
        sd_judge(&trial->all, &(struct sd_design){0}, &trial->policy, &verdict);
        SD_EACH (arm, &verdict.arms)
            if (arm->result == SD_RESULT_WORSE && !was_rerun[arm->number])
                any = is_due[arm->number] = was_rerun[arm->number] = true;
        sd_verdict_free(&verdict);
        for (size_t arm = 0; any && arm < SD_COUNT(is_due); arm++)
            if (is_due[arm])
                draw_run(trial, (struct sd_measured_run){arm, trial->all.blocks, .is_rerun = true},
                         0);
        trial->all.blocks += any;
    }
}

static void run_trial(struct trial *trial)
{
    const struct design *design = trial->design;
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
    if (design->reruns)
        rerun_worse_arms(trial);
    if (!design->sequential)
        look(trial);
}

struct outcome simulate(const struct design *design, int experiments, double alpha)
{
    struct outcome outcome = {experiments};
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    uint32_t seed = 0;
    for (const char *letter = design->name; *letter; letter++)
        seed = seed * 31 + (unsigned char)*letter;
    gsl_rng_set(random, seed);
    for (int i = 0; i < experiments; i++) {
        struct trial trial = {design,
                              random,
                              {alpha, design->endless_waves ? 1e-9 : 0, design->rule,
                               .gate = design->counted == PASS, .steady = design->steady}};
        if (design->real_scores) {
            SD_EACH (score, design->real_scores)
                sd_push(&trial.unused_scores, *score);
            gsl_ran_shuffle(random, trial.unused_scores.at, trial.unused_scores.len,
                            sizeof(double));
        }
        add_metrics(&trial);
        add_prior(&trial);
        if (design->endless_waves) {
            outcome.runs += run_endless_trial(&trial);
        } else {
            run_trial(&trial);
            outcome.runs += (int)trial.all.runs.len;
        }
        outcome.events += trial.happened;
        outcome.wins += trial.has_win;
        sd_vec_free(&trial.unused_scores);
        outcome.covered += !trial.missed;
        sd_measurements_free(&trial.all);
    }
    gsl_rng_free(random);
    return outcome;
}
