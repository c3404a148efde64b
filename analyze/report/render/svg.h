/*
 * Charts as inline SVG. Horizontal positions are percentages and vertical ones are pixels, so a
 * chart takes the width of any screen while its text keeps its size.
 */
#ifndef SD_REPORT_RENDER_SVG_H
#define SD_REPORT_RENDER_SVG_H

#include "analyze/report/render/ruler.h"

/* Appends the shapes and patterns that all charts of a page refer to. */
void sd_draw_definitions(struct sd_text *out);
void sd_draw_legend(const struct sd_chart *chart, struct sd_text *out);
/* Appends a whole chart of lines. `name` is what a screen reader calls it. */
void sd_draw_lines(const struct sd_chart *chart, const char *name, struct sd_text *out);

/* A chart within a table: draw its axis in the table's head, and then each row. */
struct sd_row_canvas {
    const struct sd_chart *chart;
    struct sd_ruler x;
    size_t id; /* of the grid lines that its rows share */
};

struct sd_row_canvas sd_draw_row_axis(const struct sd_chart *chart, struct sd_text *out);
void sd_draw_row(const struct sd_row_canvas *canvas, size_t row, struct sd_text *out);

/* The parts that both kinds of chart use. A tip may be NULL. */
void sd_draw_shape(struct sd_text *out, const char *shape, const char *class, double x, double y,
                   const char *tip);
void sd_draw_tick_labels(struct sd_text *out, const struct sd_ruler *x, double y);
/* Draws the shaded band and a vertical line at each tick, from the top down to `height`. */
void sd_draw_backdrop(struct sd_text *out, const struct sd_chart *chart, const struct sd_ruler *x,
                      const char *height);
/* Ends an element whose start tag is still open, with a tip or none. */
void sd_end_with_tip(struct sd_text *out, const char *tag, const char *tip);

#endif
