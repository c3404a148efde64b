/*
 * How often --rule spread would call some arm better or worse if none had an effect. The rule has
 * no stated level, so this simulates the experiment at hand, with normal noise and no drift.
 */
#include <gsl/gsl_randist.h>
#include <math.h>

#include "analyze/compare/verdict/judging.h"

enum {
    MOST_TRIALS = 4000,
    FEWEST_TRIALS = 20,
    /* A large experiment gets fewer trials, so that it draws about this many scores in all. */
    DRAWS = 2000000,
};

struct wave {
    double sum, controls;
};

struct trial {
    const struct sd_verdict *verdict;
    gsl_rng *random;
    double *scores;     /* by run */
    struct wave *waves; /* all zero between comparisons */
};

static bool makes_claim(const struct trial *trial, const struct sd_comparison *comparison)
{
    struct wave all = {0};
    double lowest = INFINITY, highest = -INFINITY, change = 0;
    SD_EACH (control, &comparison->scores[SD_CONTROL]) {
        double score = trial->scores[control->measurement->run];
        struct wave *wave = &trial->waves[sd_wave_of(trial->verdict, control->run)];
        *wave = (struct wave){wave->sum + score, wave->controls + 1};
        all = (struct wave){all.sum + score, all.controls + 1};
        lowest = fmin(lowest, score);
        highest = fmax(highest, score);
    }
    SD_EACH (own, &comparison->scores[SD_TREATED]) {
        const struct wave *wave = &trial->waves[sd_wave_of(trial->verdict, own->run)];
        wave = wave->controls > 0 ? wave : &all;
        change += trial->scores[own->measurement->run] - wave->sum / wave->controls;
    }
    SD_EACH (control, &comparison->scores[SD_CONTROL])
        trial->waves[sd_wave_of(trial->verdict, control->run)] = (struct wave){0};
    return fabs(change) / (double)comparison->scores[SD_TREATED].len > highest - lowest;
}

/* Draws the scores of one metric. Other cells are taken to be independent of it. */
static bool has_any_claim(const struct trial *trial)
{
    const struct sd_verdict *verdict = trial->verdict;
    for (size_t run = 0; run < verdict->measured->runs.len; run++)
        trial->scores[run] = gsl_ran_gaussian_ziggurat(trial->random, 1);
    for (size_t i = SD_CONTROL_ARM + 1; i < verdict->arms.len; i++) {
        const struct sd_arm *arm = &verdict->arms.at[i];
        const struct sd_comparison *first = &verdict->comparisons.at[arm->first_comparison];
        if (!sd_is_ruled_out(arm) && first->has_beats_spread && makes_claim(trial, first))
            return true;
    }
    return false;
}

void sd_simulate_spread_rule(struct sd_verdict *verdict)
{
    const struct sd_measurements *all = verdict->measured;
    if (verdict->rule != SD_RULE_SPREAD)
        return;
    size_t work = all->runs.len + verdict->arms.len * all->arms.at->usable.len, cells = 1;
    SD_EACH (arm, &verdict->arms)
        cells = SD_MAX(cells, arm->comparison_count);
    size_t trials = SD_MAX(SD_MIN(DRAWS / work, MOST_TRIALS), FEWEST_TRIALS), claims = 0;
    struct trial trial = {verdict, gsl_rng_alloc(gsl_rng_mt19937),
                          sd_alloc(all->runs.len, sizeof *trial.scores),
                          sd_alloc(all->blocks + 1, sizeof *trial.waves)};
    for (size_t i = 0; i < trials; i++)
        claims += has_any_claim(&trial);
    verdict->spread_false_rate = 1 - pow(1 - (double)claims / (double)trials, (double)cells);
    free(trial.waves);
    free(trial.scores);
    gsl_rng_free(trial.random);
}
