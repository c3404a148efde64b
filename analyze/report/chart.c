#include "analyze/report/chart.h"

#include <math.h>

struct sd_chart *sd_chart_rows(struct sd_grid *grid, enum sd_chart_kind kind, struct sd_axis axis)
{
    grid->chart = sd_alloc(1, sizeof *grid->chart);
    *grid->chart = (struct sd_chart){kind, axis};
    return grid->chart;
}

struct sd_plotted *sd_plot(struct sd_chart *chart, const char *label)
{
    sd_push(
        &chart->series,
        (struct sd_plotted){.label = sd_printable(label), .value = NAN, .low = NAN, .high = NAN});
    return sd_last(&chart->series);
}

void sd_plot_bar(struct sd_chart *chart, double from, double to, size_t style)
{
    struct sd_plotted *bar = sd_plot(chart, "");
    sd_push(&bar->marks, (struct sd_mark){from, .to_x = to, .style = style});
}

void sd_plot_highest(struct sd_plotted *line, struct sd_mark mark, bool is_new_point)
{
    if (is_new_point)
        sd_push(&line->marks, mark);
    else if (mark.y > sd_last(&line->marks)->y)
        *sd_last(&line->marks) = mark;
}

void sd_chart_free(struct sd_chart *chart)
{
    if (!chart)
        return;
    SD_EACH (series, &chart->series) {
        SD_EACH (mark, &series->marks)
            free(mark->tip);
        sd_vec_free(&series->marks);
        free(series->label);
    }
    sd_vec_free(&chart->series);
    sd_strings_free(&chart->legend);
    free(chart->x.title);
    free(chart->y.title);
    free(chart->caption);
    free(chart);
}
