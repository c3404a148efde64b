/* The words "faster" and "slower", which stand beside every change of a time or a rate. */
#ifndef SD_REPORT_PAGES_SPEED_H
#define SD_REPORT_PAGES_SPEED_H

#include "analyze/report/figure.h"
#include "formats/model/meaning.h"

/* What a rise of a metric means. */
enum sd_rise {
    SD_RISE_IS_NO_SPEED, /* the metric is neither a time nor a rate */
    SD_RISE_IS_SLOWER,
    SD_RISE_IS_FASTER,
};

enum sd_rise sd_rise_of(const char *metric, const char *unit, enum sd_direction better);
/* Returns "faster" or "slower" for a figure that begins with a sign, and otherwise NULL. */
const char *sd_speed_word(struct sd_figure change, enum sd_rise rise);
/* "+2.84% (slower)", for a sentence. */
struct sd_figure sd_with_speed(struct sd_figure change, enum sd_rise rise);
/* "+2.84% slower", for a table. */
struct sd_figure sd_speed_field(double change_pct, enum sd_rise rise);

#endif
