/*
 * Numbers as people read them. A figure is returned by value, so `sd_count(n).text` may be passed
 * on within one expression. What is unknown (NAN, SD_UNKNOWN) reads "-".
 */
#ifndef SD_REPORT_FIGURE_H
#define SD_REPORT_FIGURE_H

#include <stdint.h>

#include "formats/base/text.h"

struct sd_figure {
    char text[96];
};

/* The unit and decimals that the figures of one column share. */
struct sd_scale {
    double divisor;
    const char *unit;
    int decimals;
};

/* For scores in `unit` ("s" for durations) of about this size: five digits, three decimals. */
struct sd_scale sd_score_scale(double typical, const char *unit);
/* For nanoseconds up to `largest`: four digits. */
struct sd_scale sd_time_scale(double largest_ns);
struct sd_scale sd_byte_scale(double largest);

struct sd_figure sd_scaled(double value, struct sd_scale scale);
/* Adds a sign, unless the value rounds to zero. */
struct sd_figure sd_scaled_change(double value, struct sd_scale scale);

/* Converts an integer. SD_UNKNOWN gives NAN. */
double sd_real(int64_t value);

/* These choose a scale of their own. */
struct sd_figure sd_score(double value, const char *unit);
struct sd_figure sd_time(double ns);
struct sd_figure sd_time_change(double ns);
struct sd_figure sd_bytes(double bytes);
struct sd_figure sd_bytes_change(double bytes);
/* A size, with no needless decimals: "1 MiB". */
struct sd_figure sd_size(double bytes);
/* "2,560"; or "0.25" of a mean that is not whole. */
struct sd_figure sd_count(double count);
/* A step or a rank. */
struct sd_figure sd_ordinal(int64_t number);
struct sd_figure sd_percent(double percent);
struct sd_figure sd_percent_change(double percent);
/* Formats a share of 0 to 1 as a percentage, which is never rounded to 0% or 100%. */
struct sd_figure sd_share(double share);
struct sd_figure sd_percent_interval(double low, double high);
struct sd_figure sd_p_value(double p);
/* "step 3" or "steps 5 to 19". */
struct sd_figure sd_step_range(int64_t first, int64_t last);
SD_PRINTF(1, 2) struct sd_figure sd_figure(const char *format, ...);

#endif
