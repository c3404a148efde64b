/* Peak GPU memory in each step. */
#include "analyze/report/sections.h"

enum {
    MOST_POINTS = 300
};

static size_t known_steps(const struct sd_summary *run, enum sd_memory_figure figure)
{
    size_t count = 0;
    SD_EACH (step, &run->memory.by_step)
        count += step->peak_bytes[figure] != SD_UNKNOWN;
    return count;
}

static void plot_line(struct sd_chart *chart, const char *label, const struct sd_summary *run,
                      enum sd_memory_figure figure)
{
    struct sd_plotted *line = sd_plot(chart, label);
    line->style = chart->legend.len;
    sd_push(&chart->legend, sd_printable(label));
    size_t stride = known_steps(run, figure) / MOST_POINTS + 1, count = 0;
    SD_EACH (step, &run->memory.by_step)
        if (step->peak_bytes[figure] != SD_UNKNOWN)
            sd_plot_highest(line,
                            (struct sd_mark){(double)step->step, (double)step->peak_bytes[figure]},
                            count++ % stride == 0);
}

static struct sd_chart *add_chart(struct sd_document *document, const char *title)
{
    struct sd_chart *chart = sd_add_line_chart(document, title);
    chart->x = (struct sd_axis){sd_strdup("step"), .is_whole = true};
    chart->y.is_bytes = true;
    return chart;
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    struct sd_chart *chart = add_chart(document, "Peak HBM in each step");
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        if (known_steps(summary, figure) > 1)
            plot_line(chart, sd_memory_title(figure), summary, figure);
}

/* Draws the first of the four figures that both sides have. */
static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    const struct sd_summary *base = sd_typical_run(diff, sides, 0);
    const struct sd_summary *new = sd_typical_run(diff, sides, 1);
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        if (known_steps(base, figure) < 2 || known_steps(new, figure) < 2)
            continue;
        struct sd_chart *chart = add_chart(
            document, sd_figure("Peak HBM %s, in each step", sd_memory_title(figure)).text);
        plot_line(chart, sides->base, base, figure);
        plot_line(chart, sides->new, new, figure);
        return;
    }
}

const struct sd_section sd_memory_chart_section = {
    .summary_page = show_summary,
    .change_page = show_change,
    .is_chart = true,
};
