/* Maps the values of a chart's axis to positions on the page, and chooses round ticks. */
#ifndef SD_REPORT_RENDER_RULER_H
#define SD_REPORT_RENDER_RULER_H

#include "analyze/report/chart.h"
#include "analyze/report/figure.h"

#define SD_MOST_TICKS 16

/* Set `axis`, `from` and `to`; include every value; then settle it. */
struct sd_ruler {
    const struct sd_axis *axis;
    double from, to; /* on the page */
    bool has_values;
    double low, high;
    double ticks[SD_MOST_TICKS];
    size_t tick_count;
    struct sd_scale scale; /* of the ticks, unless the axis is logarithmic */
};

/* Whether the axis has a place for the value at all. */
bool sd_ruler_takes(const struct sd_ruler *ruler, double value);
void sd_ruler_include(struct sd_ruler *ruler, double value);
/* Widens the range by `margin`, a share of it, and chooses at most about `ticks` ticks. */
void sd_ruler_settle(struct sd_ruler *ruler, double margin, int ticks);
/* A value beyond the range lies at its end. */
double sd_ruler_place(const struct sd_ruler *ruler, double value);
struct sd_figure sd_ruler_label(const struct sd_ruler *ruler, double tick);

#endif
