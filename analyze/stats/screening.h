/* A screen tries many on/off settings at once, and tells their effects apart by least squares. */
#ifndef SD_STATS_SCREENING_H
#define SD_STATS_SCREENING_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/base/vec.h"

enum {
    SD_SCREEN_WAVE_RUNS = 4,
    SD_MOST_SCREENED = 24,
    SD_CONFIRMING_WAVES = 4,
};

/* Bit j stands for setting j. */
typedef uint32_t sd_settings;

static inline sd_settings sd_setting(size_t number)
{
    return (sd_settings)1 << number;
}

struct sd_screen_row {
    sd_settings on;
    size_t wave;  /* from 0 */
    double value; /* the logarithm of its score, lower being better */
};

typedef SD_VEC(struct sd_screen_row) sd_screen_design;

/* The runs of a screen in which no settings exclude each other; 0 for too few or too many. */
size_t sd_screen_rows(size_t settings);

/*
 * Lays out the rows in waves of four. The first row has no setting on. `excludes[j]` holds the
 * settings that cannot be on together with j. The same arguments always give the same design.
 */
void sd_design_screen(size_t settings, const sd_settings *excludes, sd_screen_design *design);

struct sd_screen_effect {
    double size, error; /* NAN if the rows cannot tell it from other effects */
};

/* Fills in an effect for each setting. */
void sd_fit_screen(const sd_screen_design *rows, size_t settings, struct sd_screen_effect *effects);
/*
 * Chooses the settings that seem to gain more than a standard error. Of those that exclude each
 * other it keeps the best. The cut is loose, since the stack is judged on fresh runs.
 */
sd_settings sd_keep_settings(const struct sd_screen_effect *effects, size_t settings,
                             const sd_settings *excludes);

#endif
