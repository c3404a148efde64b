/* Charts that are a column of a table: intervals, bars, a waterfall or a timeline. */
#include <math.h>

#include "analyze/report/render/markup.h"
#include "analyze/report/render/svg.h"

enum {
    ROW_HEIGHT = 28,
    BAR_HEIGHT = 16,
    BAR_TOP = (ROW_HEIGHT - BAR_HEIGHT) / 2,
    MOST_DOTS = 60,
    LEAST_LABELLED_SIDE = 12, /* of zero, in percent of the axis */
    TIMELINE_WIDTH = 10000,
    TIMELINE_HEIGHT = 20,
};

/* Of very many dots, only every so many is drawn. */
static size_t stride_of(const struct sd_plotted *series)
{
    return (series->marks.len + MOST_DOTS - 1) / MOST_DOTS;
}

/* An outlier, or a vast interval, must not squeeze everything else into a point. */
static void measure(struct sd_ruler *x, const struct sd_chart *chart)
{
    sd_ruler_include(x, 0);
    sd_ruler_include(x, chart->band_low);
    sd_ruler_include(x, chart->band_high);
    SD_EACH (series, &chart->series) {
        size_t stride = chart->kind == SD_CHART_DOTS ? stride_of(series) : 1;
        for (size_t i = 0; i < series->marks.len; i += stride) {
            const struct sd_mark *mark = &series->marks.at[i];
            sd_ruler_include(x, mark->hollow ? 0 : mark->x);
            sd_ruler_include(x, mark->to_x);
        }
        sd_ruler_include(x, series->value);
    }
    double reach = x->high > x->low ? 3 * (x->high - x->low) : INFINITY;
    double least = x->low - reach, most = x->high + reach;
    SD_EACH (series, &chart->series) {
        if (!isfinite(series->low) || !isfinite(series->high))
            continue;
        sd_ruler_include(x, fmax(series->low, least));
        sd_ruler_include(x, fmin(series->high, most));
    }
    sd_ruler_settle(x, 0.02, 7);
}

struct sd_row_canvas sd_draw_row_axis(const struct sd_chart *chart, struct sd_text *out)
{
    struct sd_row_canvas canvas = {chart, {&chart->x, 0, 100}, out->len};
    measure(&canvas.x, chart);
    int height = chart->x.below_zero ? 32 : 16;
    sd_text_printf(out, "<svg height=\"%d\"><defs><g id=\"g%zu\">", height, canvas.id);
    sd_draw_backdrop(out, chart, &canvas.x, "100%");
    sd_text_puts(out, "</g></defs>");
    double zero = sd_ruler_place(&canvas.x, 0);
    if (chart->x.below_zero && zero >= LEAST_LABELLED_SIDE)
        sd_text_printf(out, "<text y=\"11\">&larr; %s</text>", chart->x.below_zero);
    if (chart->x.above_zero && zero <= 100 - LEAST_LABELLED_SIDE)
        sd_text_printf(out, "<text class=\"end\" x=\"100%%\" y=\"11\">%s &rarr;</text>",
                       chart->x.above_zero);
    sd_draw_tick_labels(out, &canvas.x, height - 4);
    sd_text_puts(out, "</svg>");
    return canvas;
}

/* An end that lies beyond the axis is an arrow. */
static void draw_interval(const struct sd_ruler *x, const struct sd_plotted *series, double y,
                          struct sd_text *out)
{
    double low = sd_ruler_place(x, series->low), high = sd_ruler_place(x, series->high);
    sd_text_printf(out,
                   "<line class=\"interval\" x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"%.0f\" y2=\"%.0f\"/>",
                   low, high, y, y);
    sd_draw_shape(out, series->low < x->low ? "left" : "cap", "interval", low, y, NULL);
    sd_draw_shape(out, series->high > x->high ? "right" : "cap", "interval", high, y, NULL);
}

static void draw_dots(const struct sd_ruler *x, const struct sd_plotted *series,
                      struct sd_text *out)
{
    bool has_estimate = isfinite(series->value);
    size_t stride = stride_of(series);
    for (size_t i = 0; i < series->marks.len; i += stride) {
        const struct sd_mark *mark = &series->marks.at[i];
        /* Staggered, so that equal runs do not hide each other. */
        double y = (has_estimate ? 5 : 12) + 2 * (double)(i / stride % 3);
        if (isfinite(mark->x))
            sd_draw_shape(out, "dot", mark->hollow ? "mark run hollow" : "mark run",
                          sd_ruler_place(x, mark->x), y, mark->tip);
    }
    if (isfinite(series->low) && isfinite(series->high))
        draw_interval(x, series, 19, out);
    if (has_estimate)
        sd_draw_shape(out, "diamond", "mark", sd_ruler_place(x, series->value), 19, NULL);
}

static void draw_bars(const struct sd_ruler *x, const struct sd_plotted *series,
                      struct sd_text *out)
{
    SD_EACH (mark, &series->marks) {
        if (!isfinite(mark->x) || !isfinite(mark->to_x) || mark->x == mark->to_x)
            continue;
        double from = sd_ruler_place(x, mark->x), to = sd_ruler_place(x, mark->to_x);
        sd_text_printf(out,
                       "<rect class=\"bar s%zu\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%d\" "
                       "height=\"%d\"",
                       mark->style, fmin(from, to), fabs(to - from), BAR_TOP, BAR_HEIGHT);
        sd_end_with_tip(out, "rect", mark->tip);
    }
}

/* Each row draws the lower half of the line from the row before, and the upper half of its own. */
static void draw_connectors(const struct sd_row_canvas *canvas, size_t row, struct sd_text *out)
{
    const struct sd_chart *chart = canvas->chart;
    for (size_t from = row ? row - 1 : 0; from <= row && from + 1 < chart->series.len; from++) {
        SD_EACH (mark, &chart->series.at[from].marks) {
            double at = sd_ruler_place(&canvas->x, mark->to_x);
            sd_text_printf(
                out, "<line class=\"connector\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%d\" y2=\"%d\"/>",
                at, at, from < row ? 0 : BAR_TOP,
                from < row ? BAR_TOP + BAR_HEIGHT : ROW_HEIGHT + 1);
        }
    }
}

static void draw_timeline(const struct sd_ruler *x, const struct sd_plotted *series,
                          struct sd_text *out)
{
    sd_text_printf(out,
                   "<svg viewBox=\"0 0 %d %d\" y=\"%d\" height=\"%d\" preserveAspectRatio=\"none\">"
                   "<path class=\"span s%zu\" d=\"",
                   TIMELINE_WIDTH, TIMELINE_HEIGHT, (ROW_HEIGHT - TIMELINE_HEIGHT) / 2,
                   TIMELINE_HEIGHT, series->style);
    SD_EACH (mark, &series->marks) {
        double from = sd_ruler_place(x, mark->x) * TIMELINE_WIDTH / 100;
        double to = sd_ruler_place(x, mark->to_x) * TIMELINE_WIDTH / 100;
        sd_text_printf(out, "M%.0f %dv-%.0fh%.0fV%dz", from, TIMELINE_HEIGHT,
                       fmax(mark->y * TIMELINE_HEIGHT, 1), fmax(to - from, 2), TIMELINE_HEIGHT);
    }
    sd_text_puts(out, "\"/></svg>");
}

void sd_draw_row(const struct sd_row_canvas *canvas, size_t row, struct sd_text *out)
{
    const struct sd_chart *chart = canvas->chart;
    const struct sd_plotted *series = &chart->series.at[row];
    sd_text_printf(out,
                   "<svg class=\"%s\" height=\"%d\" aria-hidden=\"true\"><use href=\"#g%zu\"/>",
                   sd_tone_class(series->tone), ROW_HEIGHT, canvas->id);
    if (chart->kind == SD_CHART_DOTS)
        draw_dots(&canvas->x, series, out);
    else if (chart->kind == SD_CHART_TIMELINE && isfinite(series->high))
        draw_interval(&canvas->x, series, ROW_HEIGHT / 2.0, out);
    else if (chart->kind == SD_CHART_TIMELINE)
        draw_timeline(&canvas->x, series, out);
    else
        draw_bars(&canvas->x, series, out);
    if (chart->kind == SD_CHART_WATERFALL)
        draw_connectors(canvas, row, out);
    sd_text_puts(out, "</svg>");
}
