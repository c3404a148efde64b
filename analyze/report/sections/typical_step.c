/* A real step of each side on one time axis, with a row for each kind of work and idle time. */
#include <math.h>

#include "analyze/report/sections.h"

/* A cause of idle time gets a row if it has this share of either step. */
static const double LEAST_SHARE = 0.005;
/* A step that is further than this from the median is pointed out. */
static const double TYPICAL_WITHIN = 0.2;

struct shown_step {
    const char *name; /* of its side, or NULL in a summary */
    const struct sd_summary *run;
};

static double filled_ns(const sd_pieces *pieces)
{
    double ns = 0;
    SD_EACH (piece, pieces)
        ns += (double)piece->filled_ns;
    return ns;
}

static struct sd_figure lane_title(size_t lane)
{
    if (lane < SD_PART_IDLE)
        return sd_figure("%s",
                         lane == SD_PART_EXPOSED_COMM ? "communication" : sd_part_title(lane));
    if (lane == SD_PART_IDLE + SD_CAUSE_UNKNOWN)
        return sd_figure("idle, cause unknown");
    return sd_figure("idle: %s", sd_cause_title(lane - SD_PART_IDLE));
}

static void put_lane(struct sd_grid *grid, const sd_pieces *pieces, size_t lane,
                     struct sd_scale scale)
{
    sd_put(grid, lane_title(lane).text);
    sd_put(grid, sd_scaled(filled_ns(pieces), scale).text);
    struct sd_plotted *row = sd_plot(grid->chart, "");
    row->style = sd_part_style(SD_MIN(lane, SD_PART_IDLE));
    SD_EACH (piece, pieces)
        sd_push(&row->marks,
                (struct sd_mark){(double)piece->begin / 1e9,
                                 (double)piece->filled_ns / (double)(piece->end - piece->begin),
                                 .to_x = (double)piece->end / 1e9});
}

static void put_head(struct sd_grid *grid, struct shown_step shown, struct sd_scale scale)
{
    const struct sd_typical_step *step = &shown.run->typical_step;
    sd_putf(grid, "%s%s%s", shown.name ? shown.name : "", shown.name ? ", " : "",
            step->number == SD_UNKNOWN ? "whole trace"
                                       : sd_step_range(step->number, step->number).text);
    sd_put(grid, sd_scaled((double)step->ns, scale).text);
    struct sd_plotted *row = sd_plot(grid->chart, "");
    row->starts_group = true;
    row->low = 0;
    row->high = (double)step->ns / 1e9;
}

static char *caption_of(const struct shown_step *shown, size_t count)
{
    struct sd_text text = {0};
    sd_text_puts(&text, "Measured on");
    for (size_t i = 0; i < count; i++) {
        const struct sd_typical_step *step = &shown[i].run->typical_step;
        sd_text_printf(&text, "%s rank %s of %s", i ? " and" : "", sd_ordinal(step->rank).text,
                       shown[i].run->path);
        if (step->median_ns &&
            fabs((double)step->ns / (double)step->median_ns - 1) > TYPICAL_WITHIN)
            sd_text_printf(&text, " (its median step takes %s, but no such step was kept)",
                           sd_time((double)step->median_ns).text);
    }
    sd_text_puts(&text, ". One step of one rank can differ from the means below. Compute, "
                        "communication and copies can overlap. Where intervals are too "
                        "short to draw one by one, a bar's height is the share of the time that "
                        "they fill.");
    return sd_text_take(&text);
}

static void show_steps(struct sd_document *document, const struct shown_step *shown, size_t count)
{
    bool has_lane[SD_SKETCH_LANES] = {0}, are_steps = true;
    double longest = 0;
    for (size_t i = 0; i < count; i++) {
        const struct sd_typical_step *step = &shown[i].run->typical_step;
        if (!step->ns)
            return;
        longest = fmax(longest, (double)step->ns);
        are_steps &= step->number != SD_UNKNOWN;
        for (size_t lane = 0; lane < SD_SKETCH_LANES; lane++)
            has_lane[lane] |= filled_ns(&step->lanes[lane]) >
                              (lane < SD_PART_IDLE ? 0 : LEAST_SHARE * (double)step->ns);
    }
    enum sd_reach before = sd_limit_reach(document, SD_IN_HTML);
    sd_say(document, count > 1 ? SD_BLOCK_SUBHEADING : SD_BLOCK_HEADING, "%s",
           are_steps ? "A typical step" : "The trace on a timeline");
    struct sd_grid *grid = sd_add_grid(document, "on the GPU|>time");
    sd_chart_rows(grid, SD_CHART_TIMELINE, (struct sd_axis){.unit = "s"})->caption =
        caption_of(shown, count);
    struct sd_scale scale = sd_time_scale(longest);
    for (size_t i = 0; i < count; i++) {
        put_head(grid, shown[i], scale);
        for (size_t lane = 0; lane < SD_SKETCH_LANES; lane++)
            if (has_lane[lane])
                put_lane(grid, &shown[i].run->typical_step.lanes[lane], lane, scale);
    }
    document->reach = before;
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    show_steps(document, &(struct shown_step){NULL, summary}, 1);
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    const struct shown_step shown[] = {{sides->base, sd_typical_run(diff, sides, 0)},
                                       {sides->new, sd_typical_run(diff, sides, 1)}};
    show_steps(document, shown, SD_COUNT(shown));
}

const struct sd_section sd_typical_step_section = {
    .summary_page = show_summary,
    .change_page = show_change,
    .is_chart = true,
};
