/* Makes up runs and hands them to sd_judge, as the verdict command does with real ones. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>

#include "analyze/compare/verdict/verdict.h"
#include "tests/calibrate/design.h"

static const double USUAL_NOISE = 0.7;
static const double SOAK_HOURS = 24;

struct trial {
    const struct design *design;
    gsl_rng *random;
    struct sd_experiment experiment;
    struct sd_summary_cache summaries; /* stand in for the files of benchmarks and soaks */
    bool decided[128];                 /* by an arm's letter */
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

static void draw_errors(const struct trial *trial, bool is_arm, struct sd_log *log)
{
    const struct design *design = trial->design;
    double mean = design->bursts * (is_arm ? 1 + design->effect / 100 : 1);
    int64_t lines = 0;
    unsigned bursts = gsl_ran_poisson(trial->random, mean);
    for (unsigned burst = 0; burst < bursts; burst++)
        lines += gsl_ran_geometric(trial->random, 1.0 / design->burst_size);
    if (lines > 0) {
        struct sd_count *count = sd_log_count(log, "errors");
        count->count = lines;
        count->events = bursts;
        count->is_error = true;
    }
    log->has_nccl_lines = true;
    sd_log_set_hours(log, SOAK_HOURS, false);
}

static void draw_summary(struct trial *trial, bool is_arm, double shift, struct sd_entry *entry)
{
    struct sd_summary *summary = sd_alloc(1, sizeof *summary);
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        summary->memory.peaks[figure].bytes = SD_UNKNOWN;
    for (int cell = 0; cell < trial->design->cells; cell++)
        sd_push(&summary->log.cells,
                (struct sd_cell){sd_format("size=%d", cell), "time", "s", SD_LOWER_IS_BETTER,
                                 draw_score(trial, is_arm, shift), .tested = true});
    if (trial->design->bursts > 0)
        draw_errors(trial, is_arm, &summary->log);
    entry->path = sd_format("run %zu", trial->summaries.summaries.len);
    sd_intern(&trial->summaries.paths, entry->path);
    sd_push(&trial->summaries.summaries, summary);
}

static bool has_scores(const struct design *design)
{
    return design->cells == 0 && design->bursts == 0;
}

static void run_wave(struct trial *trial, struct sd_slice letters, const char *wave)
{
    const struct design *design = trial->design;
    double level = gsl_ran_gaussian(trial->random, design->drift / 100);
    int64_t order = 0;
    for (size_t i = 0; i < letters.len; i++) {
        char name[] = {letters.at[i], '\0'};
        bool is_arm = *name != '.';
        if (trial->decided[(int)*name])
            continue;
        struct sd_entry *entry = sd_experiment_add(&trial->experiment, is_arm ? name : "control");
        double shift = level + (double)order++ * design->order_effect / 100;
        entry->wave = sd_strdup(wave);
        entry->order = design->ordered ? order : 0;
        entry->resolution = design->rounding / 100;
        if (has_scores(design))
            entry->score = draw_score(trial, is_arm, shift);
        else
            draw_summary(trial, is_arm, shift, entry);
    }
}

static bool is_claim(const struct design *design, enum sd_word word)
{
    return (word == SD_WORD_BETTER && design->effect <= 0) ||
           (word == SD_WORD_WORSE && design->effect >= 0);
}

/* Returns whether some arm is still undecided. */
static bool look(struct trial *trial)
{
    const struct design *design = trial->design;
    struct sd_verdict verdict;
    struct sd_error err;
    if (sd_judge(&trial->experiment, &(struct sd_criteria){.cache = &trial->summaries}, &verdict,
                 &err) < 0) {
        fprintf(stderr, "calibrate: %s: %s\n", design->name, err.message);
        exit(2);
    }
    SD_EACH (comparison, &verdict.comparisons) {
        trial->claimed |= is_claim(design, comparison->word);
        trial->missed |= design->effect < comparison->interval_pct.low ||
                         design->effect > comparison->interval_pct.high;
    }
    bool undecided = false;
    for (size_t i = 1; i < verdict.arms.len; i++) {
        const struct sd_arm *arm = &verdict.arms.at[i];
        trial->decided[(int)*arm->name] = arm->word != SD_WORD_INCONCLUSIVE;
        undecided |= arm->word == SD_WORD_INCONCLUSIVE;
    }
    sd_verdict_free(&verdict);
    return undecided;
}

static void run_trial(struct trial *trial)
{
    const struct design *design = trial->design;
    int wave = 0;
    for (int repeat = 0; repeat < SD_MAX(design->repeats, 1); repeat++) {
        for (const char *rest = design->layout; *rest;) {
            char label[16];
            snprintf(label, sizeof label, "%d", ++wave);
            bool is_wave = *rest == '|';
            struct sd_slice letters = {rest + is_wave, strcspn(rest + is_wave, "|")};
            run_wave(trial, letters, is_wave ? label : NULL);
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
        trial.experiment = (struct sd_experiment){
            .design.sequential = design->sequential,
            .metric = sd_strdup(has_scores(design) ? "time" : NULL),
            .unit = "s",
            .direction = SD_LOWER_IS_BETTER,
        };
        run_trial(&trial);
        outcome.claims += trial.claimed;
        outcome.covered += !trial.missed;
        outcome.runs += (int)trial.experiment.entries.len;
        sd_experiment_free(&trial.experiment);
        sd_summary_cache_free(&trial.summaries);
    }
    gsl_rng_free(random);
    return outcome;
}
