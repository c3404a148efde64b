/* Screens of eleven settings, whose stack is then judged as a sweep would judge it. */
#include <gsl/gsl_randist.h>
#include <stdio.h>

#include "analyze/stats/screening.h"
#include "tests/calibrate/fewer/fewer.h"

enum {
    SETTINGS = 11
};

static const double DRIFT = 0.3;

static const struct screen {
    const char *name;
    double effects[SETTINGS];
    size_t exclusive; /* this many settings from the second on are values of one variable */
    double goal;
} screens[] = {
    {"11 settings that do nothing"},
    {"gains of 1.5% and 1%, a loss of 1.5%", {-1.5, -1, 1.5}, .goal = 0.93},
    {"the same, and 3 settings exclude each other", {-1.5, -1, 1.5}, 3},
};

/* Returns the settings that are kept, and the true change of their stack. */
static sd_settings run_screen(const struct screen *screen, const sd_settings *excludes,
                              sd_screen_design *design, gsl_rng *random, double *change)
{
    double level = 0;
    SD_EACH (row, design) {
        if ((row - design->at) % SD_SCREEN_WAVE_RUNS == 0)
            level = gsl_ran_gaussian(random, DRIFT);
        row->value = (level + gsl_ran_gaussian(random, NOISE)) / 100;
        for (size_t j = 0; j < SETTINGS; j++)
            row->value += row->on & sd_setting(j) ? screen->effects[j] / 100 : 0;
    }
    struct sd_screen_effect effects[SETTINGS];
    sd_fit_screen(design, SETTINGS, effects);
    sd_settings kept = sd_keep_settings(effects, SETTINGS, excludes);
    *change = 0;
    for (size_t j = 0; j < SETTINGS; j++)
        *change += kept & sd_setting(j) ? screen->effects[j] : 0;
    return kept;
}

static void calibrate_screen(const struct screen *screen, int experiments)
{
    sd_settings excludes[SETTINGS] = {0}, group = (sd_setting(screen->exclusive) - 1) << 1;
    for (size_t j = 1; j <= screen->exclusive; j++)
        excludes[j] = group & ~sd_setting(j);
    sd_screen_design design = {0};
    sd_design_screen(SETTINGS, excludes, &design);
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    int both = 0, claims = 0;
    for (int i = 0; i < experiments; i++) {
        char *name = sd_format("stack %d", i);
        struct design stack = {name, "|.a|a.",       SD_CONFIRMING_WAVES / 2,
                               true, .noise = NOISE, .drift = DRIFT};
        sd_settings kept = run_screen(screen, excludes, &design, random, &stack.effect);
        both += (kept & 3) == 3;
        stack.counted = screen->effects[0] != 0 ? BETTER : CLAIM;
        claims += kept ? simulate(&stack, 1, 0.05).events : 0;
        free(name);
    }
    printf("| %s | %zu + %d | ", screen->name, design.len, 2 * SD_CONFIRMING_WAVES);
    if (screen->effects[0] != 0) {
        printf("%.1f%% | %.1f%% | - |\n", 100.0 * both / experiments, 100.0 * claims / experiments);
        expect_at_least(screen->name, both, experiments, screen->goal);
    } else {
        printf("- | - | %.1f%% |\n", 100.0 * claims / experiments);
        expect_at_most(screen->name, claims, experiments, 0.05);
    }
    gsl_rng_free(random);
    sd_vec_free(&design);
}

void calibrate_screens(int experiments)
{
    puts("\n| a screen | runs | keeps both gains | its stack is better | false claims |\n"
         "|---|--:|--:|--:|--:|");
    for (size_t i = 0; i < SD_COUNT(screens); i++)
        calibrate_screen(&screens[i], experiments);
}
