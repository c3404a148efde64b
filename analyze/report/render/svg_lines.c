/* Charts of lines. The lines lie in an inner SVG that stretches, and all else is drawn over it. */
#include <math.h>

#include "analyze/report/render/markup.h"
#include "analyze/report/render/svg.h"

enum {
    PLOT_HEIGHT = 170,
    AXIS_HEIGHT = 38,
    STRETCHED_WIDTH = 1000,
    MOST_MARKED_POINTS = 40,
};

struct canvas {
    struct sd_text *out;
    struct sd_ruler x, y;
};

static bool is_drawn(const struct canvas *canvas, const struct sd_mark *mark)
{
    return sd_ruler_takes(&canvas->x, mark->x) && sd_ruler_takes(&canvas->y, mark->y);
}

/* The line breaks where x goes back, as it does when a job restarts. */
static void draw_line(const struct canvas *canvas, const struct sd_plotted *series)
{
    sd_text_printf(canvas->out, "<path class=\"line s%zu\" d=\"", series->style);
    double before = INFINITY;
    SD_EACH (mark, &series->marks) {
        if (!is_drawn(canvas, mark))
            continue;
        sd_text_printf(canvas->out, "%c%.0f %.0f", mark->x > before ? 'L' : 'M',
                       sd_ruler_place(&canvas->x, mark->x) * STRETCHED_WIDTH / 100,
                       sd_ruler_place(&canvas->y, mark->y));
        before = mark->x;
    }
    sd_text_puts(canvas->out, "\"");
    sd_end_with_tip(canvas->out, "path", series->label);
}

static void draw_markers(const struct canvas *canvas, const struct sd_plotted *series)
{
    if (series->marks.len > MOST_MARKED_POINTS)
        return;
    sd_text_printf(canvas->out, "<g class=\"s%zu\">", series->style);
    SD_EACH (mark, &series->marks)
        if (is_drawn(canvas, mark))
            sd_draw_shape(canvas->out, sd_figure("m%zu", series->style).text,
                          mark->hollow ? "mark hollow" : "mark",
                          sd_ruler_place(&canvas->x, mark->x), sd_ruler_place(&canvas->y, mark->y),
                          mark->tip);
    sd_text_puts(canvas->out, "</g>\n");
}

/* Steps that were not scored, such as a compilation, do not stretch the scale. */
static void measure(struct canvas *canvas, const struct sd_chart *chart)
{
    SD_EACH (series, &chart->series) {
        SD_EACH (mark, &series->marks) {
            sd_ruler_include(&canvas->x, mark->x);
            if (!mark->hollow)
                sd_ruler_include(&canvas->y, mark->y);
        }
    }
    if (chart->y.is_bytes)
        sd_ruler_include(&canvas->y, 0);
    sd_ruler_settle(&canvas->y, 0.12, 6);
    sd_ruler_settle(&canvas->x, 0.02, 10);
}

static void draw_axes(const struct canvas *canvas, const struct sd_chart *chart)
{
    struct sd_text *out = canvas->out;
    sd_draw_backdrop(out, chart, &canvas->x, sd_figure("%d", PLOT_HEIGHT).text);
    for (size_t i = 0; i < canvas->y.tick_count; i++) {
        double at = sd_ruler_place(&canvas->y, canvas->y.ticks[i]);
        sd_text_printf(out, "<line class=\"grid\" x2=\"100%%\" y1=\"%.0f\" y2=\"%.0f\"/>", at, at);
        sd_text_printf(out, "<text class=\"end\" x=\"-8\" y=\"%.0f\">", at + 4);
        sd_markup_text(out, sd_ruler_label(&canvas->y, canvas->y.ticks[i]).text);
        sd_text_puts(out, "</text>");
    }
    sd_draw_tick_labels(out, &canvas->x, PLOT_HEIGHT + 16);
    sd_text_printf(out, "<text class=\"middle\" x=\"50%%\" y=\"%d\">", PLOT_HEIGHT + 33);
    sd_markup_text(out, chart->x.title ? chart->x.title : "");
    sd_text_puts(out, "</text>\n");
}

void sd_draw_lines(const struct sd_chart *chart, const char *name, struct sd_text *out)
{
    struct canvas canvas = {out, {&chart->x, 0, 100}, {&chart->y, PLOT_HEIGHT, 0}};
    measure(&canvas, chart);
    size_t label_len = 0;
    for (size_t i = 0; i < canvas.y.tick_count; i++)
        label_len = SD_MAX(label_len, strlen(sd_ruler_label(&canvas.y, canvas.y.ticks[i]).text));
    sd_text_printf(out, "<div class=\"lines\" style=\"padding-left:%zuch\">", label_len + 2);
    sd_text_printf(out, "<svg role=\"img\" height=\"%d\" aria-label=\"", PLOT_HEIGHT + AXIS_HEIGHT);
    sd_markup_text(out, name);
    sd_text_puts(out, "\">\n");
    draw_axes(&canvas, chart);
    sd_text_printf(out, "<svg viewBox=\"0 0 %d %d\" height=\"%d\" preserveAspectRatio=\"none\">",
                   STRETCHED_WIDTH, PLOT_HEIGHT, PLOT_HEIGHT);
    SD_EACH (series, &chart->series)
        draw_line(&canvas, series);
    sd_text_puts(out, "</svg>\n");
    SD_EACH (series, &chart->series)
        draw_markers(&canvas, series);
    sd_text_puts(out, "</svg></div>");
}
