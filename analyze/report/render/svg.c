#include "analyze/report/render/svg.h"

#include "analyze/report/render/markup.h"

/* A marker for each style, then the parts of an interval. Each is centred on its origin. */
static const char SHAPES[] =
    "<circle id=\"m0\" r=\"2.5\"/><path id=\"m1\" d=\"M-2.5-2.5h5v5h-5z\"/>"
    "<path id=\"m2\" d=\"M0-3.5l3 5.5h-6z\"/><path id=\"m3\" d=\"M0-3.5 3.5 0 0 3.5-3.5 0z\"/>"
    "<path id=\"m4\" d=\"M0 3.5l3-5.5h-6z\"/><path id=\"m5\" d=\"M-3-3 3 3M3-3-3 3\"/>"
    "<circle id=\"dot\" r=\"2.5\"/><path id=\"diamond\" d=\"M0-5 5 0 0 5-5 0z\"/>"
    "<path id=\"cap\" d=\"M0-4v8\"/><path id=\"left\" d=\"M6-4 0 0 6 4\"/>"
    "<path id=\"right\" d=\"M-6-4 0 0-6 4\"/>";

/* These fill the bars of styles 2 and 3, so that the parts of a bar differ without colour. */
static const char PATTERNS[] =
    "<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path class=\"s2 mark\" d=\"M1 0h1.5v5H1z\"/></pattern>"
    "<pattern id=\"dots\" width=\"4\" height=\"4\" patternUnits=\"userSpaceOnUse\">"
    "<circle class=\"s3 mark\" cx=\"2\" cy=\"2\" r=\".8\"/></pattern>";

void sd_draw_definitions(struct sd_text *out)
{
    sd_text_printf(out, "<svg class=\"shapes\" aria-hidden=\"true\"><defs>%s%s</defs></svg>\n",
                   SHAPES, PATTERNS);
}

void sd_end_with_tip(struct sd_text *out, const char *tag, const char *tip)
{
    if (!tip) {
        sd_text_puts(out, "/>");
        return;
    }
    sd_text_puts(out, ">");
    sd_markup_element(out, "title", "", tip);
    sd_text_printf(out, "</%s>", tag);
}

void sd_draw_shape(struct sd_text *out, const char *shape, const char *class, double x, double y,
                   const char *tip)
{
    sd_text_printf(out, "<use href=\"#%s\" class=\"%s\" x=\"%.1f%%\" y=\"%.0f\"", shape, class, x,
                   y);
    sd_end_with_tip(out, "use", tip);
}

void sd_draw_tick_labels(struct sd_text *out, const struct sd_ruler *x, double y)
{
    /* A phone has room for only a few labels, so it hides every other one, but never zero. */
    size_t kept = 0;
    for (size_t i = 0; i < x->tick_count; i++)
        kept = x->ticks[i] == 0 ? i : kept;
    for (size_t i = 0; i < x->tick_count; i++) {
        sd_text_printf(out, "<text class=\"middle%s\" x=\"%.1f%%\" y=\"%.0f\">",
                       x->tick_count > 4 && (i + kept) % 2 ? " minor" : "",
                       sd_ruler_place(x, x->ticks[i]), y);
        sd_markup_text(out, sd_ruler_label(x, x->ticks[i]).text);
        sd_text_puts(out, "</text>");
    }
}

void sd_draw_backdrop(struct sd_text *out, const struct sd_chart *chart, const struct sd_ruler *x,
                      const char *height)
{
    if (chart->band_low < chart->band_high) {
        double from = sd_ruler_place(x, chart->band_low);
        sd_text_printf(out, "<rect class=\"band\" x=\"%.1f%%\" width=\"%.1f%%\" height=\"%s\"/>",
                       from, sd_ruler_place(x, chart->band_high) - from, height);
    }
    for (size_t i = 0; i < x->tick_count; i++) {
        double at = sd_ruler_place(x, x->ticks[i]);
        bool is_zero = x->ticks[i] == 0 && chart->kind != SD_CHART_LINES;
        sd_text_printf(out, "<line class=\"%s\" x1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"%s\"/>",
                       is_zero ? "zero" : "grid", at, at, height);
    }
}

void sd_draw_legend(const struct sd_chart *chart, struct sd_text *out)
{
    if (!chart->legend.len)
        return;
    sd_text_puts(out, "<p class=\"legend\">");
    for (size_t style = 0; style < chart->legend.len; style++) {
        if (!*chart->legend.at[style])
            continue;
        sd_text_printf(out, "<span><svg class=\"s%zu\" aria-hidden=\"true\">", style);
        if (chart->kind == SD_CHART_LINES) {
            sd_text_puts(out, "<path class=\"line\" d=\"M0 7h30\"/>");
            sd_draw_shape(out, sd_figure("m%zu", style).text, "mark", 50, 7, NULL);
        } else {
            sd_text_printf(out, "<rect class=\"bar s%zu\" y=\"1\" width=\"30\" height=\"12\"/>",
                           style);
        }
        sd_text_puts(out, "</svg>");
        sd_markup_text(out, chart->legend.at[style]);
        sd_text_puts(out, "</span>");
    }
    sd_text_puts(out, "</p>");
}
