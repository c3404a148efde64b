/* The main tables of a verdict: the ranked arms, and each arm's cells. */
#include <math.h>

#include "analyze/report/pages/verdict.h"

static void put_runs(struct sd_grid *grid, const struct sd_arm *arm)
{
    if (arm->failed_runs)
        sd_putf(grid, "%lld of %lld", (long long)arm->runs,
                (long long)arm->runs + arm->failed_runs);
    else
        sd_put(grid, sd_count((double)arm->runs).text);
}

/* Under --rule spread, an interval and a p-value would contradict the verdict beside them. */
static void add_estimate_columns(struct sd_grid *grid, const struct sd_verdict *verdict)
{
    sd_grid_columns(grid, "*>change");
    if (verdict->rule == SD_RULE_SPREAD) {
        sd_grid_columns(grid, ">control's spread|*verdict");
        return;
    }
    sd_grid_column(grid, SD_COLUMN_NUMBER, sd_interval_title(verdict).text);
    sd_grid_columns(grid, "~>p|*verdict");
}

static void put_estimate(struct sd_grid *grid, const struct sd_verdict *verdict,
                         const struct sd_comparison *comparison)
{
    const struct sd_confidence_interval *interval = &comparison->interval_pct;
    sd_put(grid, sd_speed_field(comparison->change_pct, sd_rise_in(comparison)).text);
    if (verdict->rule == SD_RULE_SPREAD) {
        sd_put(grid, isnan(comparison->change_pct)
                         ? NULL
                         : sd_percent(comparison->control_spread_pct).text);
        return;
    }
    sd_put(grid, sd_percent_interval(interval->low, interval->high).text);
    sd_put(grid, sd_p_value(comparison->p_value).text);
}

static bool has_spread_column(const struct sd_verdict *verdict)
{
    return verdict->rule != SD_RULE_SPREAD && !verdict->design.in_run;
}

static void explain_columns(struct sd_document *document, const struct sd_verdict *verdict)
{
    bool within_waves = false;
    SD_EACH (comparison, &verdict->comparisons)
        within_waves |= comparison->within_waves;
    bool has_spread = has_spread_column(verdict) && !isnan(verdict->control_spread_pct);
    sd_say(document, SD_BLOCK_NOTE, "%s",
           has_spread ? "Spread is (max - min) / median of an arm's runs." : "");
    if (within_waves && !verdict->design.in_run)
        sd_say_more(document, "Each change is against the control's runs in the same wave.");
}

void sd_show_arms(struct sd_document *document, const struct sd_verdict *verdict,
                  const sd_ranking *ranking)
{
    const struct sd_comparison *first = verdict->comparisons.at;
    const struct sd_arm *control = &verdict->arms.at[SD_CONTROL_ARM];
    bool shows_spread = has_spread_column(verdict);
    struct sd_scale scale = sd_score_scale(verdict->control_score, first->unit);
    struct sd_grid *grid =
        sd_add_grid(document, verdict->design.in_run ? "arm|>rounds" : "arm|>runs");
    sd_set_importance(document, ranking->len > SD_FEW_ARMS ? SD_IMPORTANT : SD_OPTIONAL);
    sd_grid_column(grid, SD_COLUMN_NUMBER, sd_metric_title(first->metric, first->unit));
    sd_grid_columns(grid, "~>spread");
    add_estimate_columns(grid, verdict);
    struct sd_chart *chart = sd_chart_intervals(grid, verdict, first);
    sd_put(grid, control->name);
    if (verdict->design.in_run)
        sd_put(grid, "");
    else
        put_runs(grid, control);
    sd_put(grid, sd_scaled(verdict->control_score, scale).text);
    sd_put(grid, shows_spread ? sd_percent(verdict->control_spread_pct).text : "");
    sd_end_row(grid);
    sd_plot_control(chart, verdict);
    SD_EACH (arm, ranking) {
        const struct sd_comparison *comparison = &verdict->comparisons.at[(*arm)->first_comparison];
        sd_put(grid, (*arm)->name);
        if (verdict->design.in_run)
            sd_put(grid, sd_count(sd_real(comparison->rounds)).text);
        else
            put_runs(grid, *arm);
        sd_put(grid, sd_scaled(comparison->score, scale).text);
        sd_put(grid, shows_spread ? sd_percent(comparison->spread_pct).text : "");
        put_estimate(grid, verdict, comparison);
        sd_put_toned(grid, sd_arm_tone(*arm), sd_arm_title(*arm).text);
        sd_plot_comparison(chart, verdict, comparison);
    }
    explain_columns(document, verdict);
}

static double gain_pct(const struct sd_comparison *comparison, double change_pct)
{
    return comparison->higher_is_better ? change_pct : -change_pct;
}

/* Plots each cell as a dot, and returns the least favourable one. */
static const struct sd_comparison *
plot_cells(struct sd_plotted *row, const struct sd_verdict *verdict, const struct sd_arm *arm)
{
    const struct sd_comparison *cells = &verdict->comparisons.at[arm->first_comparison];
    const struct sd_comparison *worst = cells;
    for (const struct sd_comparison *cell = cells; cell < cells + arm->comparison_count; cell++) {
        double gain = gain_pct(cell, cell->change_pct);
        sd_push(&row->marks,
                (struct sd_mark){gain, .tip = sd_format("%s %s: %s", cell->metric,
                                                        cell->cell ? cell->cell : "",
                                                        sd_percent_change(cell->change_pct).text)});
        worst = gain < gain_pct(worst, worst->change_pct) ? cell : worst;
    }
    row->tone = sd_arm_tone(arm);
    row->value = gain_pct(worst, worst->change_pct);
    if (verdict->rule != SD_RULE_SPREAD && isfinite(worst->interval_pct.low)) {
        double ends[] = {gain_pct(worst, worst->interval_pct.low),
                         gain_pct(worst, worst->interval_pct.high)};
        row->low = fmin(ends[0], ends[1]);
        row->high = fmax(ends[0], ends[1]);
    }
    return worst;
}

void sd_show_arms_over_cells(struct sd_document *document, const struct sd_verdict *verdict,
                             const sd_ranking *ranking)
{
    struct sd_grid *grid = sd_add_grid(document, "arm|~>runs|*>mean of cells|>worst cell");
    sd_set_importance(document, ranking->len > SD_FEW_ARMS ? SD_IMPORTANT : SD_OPTIONAL);
    sd_grid_column(grid, SD_COLUMN_NUMBER, sd_interval_title(verdict).text);
    sd_grid_columns(grid, "*verdict");
    struct sd_chart *chart = sd_chart_rows(
        grid, SD_CHART_DOTS,
        (struct sd_axis){
            .unit = "%", .is_change = true, .below_zero = "worse", .above_zero = "better"});
    chart->caption = sd_strdup("A dot is the gain in one cell. The diamond is the worst cell.");
    SD_EACH (arm, ranking) {
        const struct sd_comparison *worst = plot_cells(sd_plot(chart, ""), verdict, *arm);
        struct sd_figure interval =
            sd_percent_interval(worst->interval_pct.low, worst->interval_pct.high);
        sd_put(grid, (*arm)->name);
        put_runs(grid, *arm);
        sd_put(grid, sd_mean_gain(verdict, *arm).text);
        sd_put(grid, sd_speed_field(worst->change_pct, sd_rise_in(worst)).text);
        sd_put(grid, verdict->rule == SD_RULE_SPREAD ? "" : interval.text);
        sd_put_toned(grid, sd_arm_tone(*arm), sd_arm_title(*arm).text);
    }
}

void sd_put_shown(struct sd_grid *grid, const sd_shown_figures *figures,
                  const struct sd_shown *wanted)
{
    double value = NAN;
    SD_EACH (figure, figures)
        if (sd_same(figure->metric, wanted->metric) && sd_same(figure->unit, wanted->unit))
            value = figure->value;
    sd_put(grid, sd_scaled(value, sd_score_scale(wanted->value, wanted->unit)).text);
}

typedef SD_VEC(const struct sd_comparison *) cell_list;

/* Shows the cells of one metric, from `begin` on. Returns the place of the next metric's. */
static size_t show_metric(struct sd_document *document, const struct sd_verdict *verdict,
                          const cell_list *cells, size_t begin)
{
    const struct sd_comparison *first = cells->at[begin];
    struct sd_grid *grid = sd_add_grid(document, "");
    bool is_only_table =
        verdict->arms.len == 2 && begin == 0 && sd_same(first->metric, (*sd_last(cells))->metric);
    sd_set_importance(document, is_only_table ? SD_IMPORTANT : SD_NOT_IN_BRIEF);
    sd_grid_column(grid, SD_COLUMN_TEXT, first->metric ? first->metric : "cell");
    sd_grid_column(grid, SD_COLUMN_NUMBER, verdict->arms.at[SD_CONTROL_ARM].name);
    sd_grid_column(grid, SD_COLUMN_NUMBER, first->name);
    add_estimate_columns(grid, verdict);
    if (first->shown.len == 1) {
        sd_grid_column(grid, SD_COLUMN_NUMBER, first->shown.at[0].metric);
        sd_last(&grid->columns)->is_minor = true;
    }
    struct sd_chart *chart = sd_chart_intervals(grid, verdict, first);
    size_t i = begin;
    for (; i < cells->len && sd_same(cells->at[i]->metric, first->metric); i++) {
        const struct sd_comparison *cell = cells->at[i];
        struct sd_scale scale = sd_score_scale(cell->control_score, cell->unit);
        sd_put(grid, cell->cell ? cell->cell : "steps");
        sd_put(grid, sd_scaled(cell->control_score, scale).text);
        sd_put(grid, sd_scaled(cell->score, scale).text);
        put_estimate(grid, verdict, cell);
        sd_put_toned(grid, sd_result_tone(cell->result), sd_result_title(cell->result));
        if (first->shown.len == 1 && cell->shown.len)
            sd_put_shown(grid, &cell->shown, cell->shown.at);
        sd_end_row(grid);
        sd_plot_comparison(chart, verdict, cell);
    }
    return i;
}

static int by_metric(const void *left, const void *right)
{
    const struct sd_comparison *const *a = left, *const *b = right;
    int order = strcmp((*a)->metric ? (*a)->metric : "", (*b)->metric ? (*b)->metric : "");
    return order ? order : SD_ORDER(*a, *b);
}

void sd_show_cells(struct sd_document *document, const struct sd_verdict *verdict,
                   const struct sd_arm *arm)
{
    if (arm->runs == 0)
        return;
    sd_say(document, SD_BLOCK_FOLD, "%s by cell (%lld run%s, and %lld of the control)", arm->name,
           (long long)arm->runs, sd_plural(arm->runs),
           (long long)verdict->arms.at[SD_CONTROL_ARM].runs);
    cell_list cells = {0};
    for (size_t i = 0; i < arm->comparison_count; i++)
        sd_push(&cells, &verdict->comparisons.at[arm->first_comparison + i]);
    sd_sort(&cells, by_metric);
    for (size_t i = 0; i < cells.len;)
        i = show_metric(document, verdict, &cells, i);
    sd_vec_free(&cells);
}
