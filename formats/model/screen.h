/* What a screen made of each of its settings. Its effects choose a stack, and are never claims. */
#ifndef SD_MODEL_SCREEN_H
#define SD_MODEL_SCREEN_H

#include "formats/base/error.h"

struct sd_screened {
    char *name;
    double effect_pct; /* on the score; NAN if it is not known */
    bool kept;
    bool crashed; /* alone, or together with another */
    char *note;   /* a clause on what it excludes or how it crashed; or NULL */
};

typedef SD_VEC(struct sd_screened) sd_screen;

void sd_screen_add_all(sd_screen *screen, const sd_screen *others);
void sd_screen_free(sd_screen *screen);
void sd_warn_of_screen(const sd_screen *screen, sd_warnings *warnings);

#endif
