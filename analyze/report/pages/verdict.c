/* The page of a verdict: the answers, then the evidence, then what to do next. */
#include <math.h>

#include "analyze/report/pages/verdict.h"
#include "analyze/report/results.h"
#include "analyze/report/screen.h"
#include "analyze/report/setups.h"

static void put_runs(struct sd_grid *grid, const struct sd_arm *arm)
{
    if (arm->failed_runs)
        sd_putf(grid, "%lld of %lld", (long long)arm->runs,
                (long long)arm->runs + arm->failed_runs);
    else
        sd_put(grid, sd_count((double)arm->runs).text);
}

static void add_estimate_columns(struct sd_grid *grid, const struct sd_verdict *verdict)
{
    sd_grid_columns(grid, ">change");
    sd_grid_column(grid, SD_COLUMN_NUMBER, sd_interval_title(verdict).text);
    sd_grid_columns(grid, ">p|verdict");
}

static void put_estimate(struct sd_grid *grid, const struct sd_comparison *comparison)
{
    sd_put(grid, sd_percent_change(comparison->change_pct).text);
    sd_put(grid,
           sd_percent_interval(comparison->interval_pct.low, comparison->interval_pct.high).text);
    sd_put(grid, sd_p_value(comparison->p_value).text);
    sd_put_toned(grid, sd_result_tone(comparison->result), sd_result_title(comparison->result));
}

static void show_arms(struct sd_document *document, const struct sd_verdict *verdict)
{
    const struct sd_comparison *first = verdict->comparisons.at;
    const struct sd_arm *control = verdict->arms.at;
    struct sd_scale scale = sd_score_scale(verdict->control_score, first->unit);
    struct sd_grid *grid = sd_add_grid(document, "arm|>runs");
    sd_grid_column(grid, SD_COLUMN_NUMBER, sd_metric_title(first->metric, first->unit));
    sd_grid_columns(grid, ">spread");
    add_estimate_columns(grid, verdict);
    sd_put(grid, control->name);
    put_runs(grid, control);
    sd_put(grid, sd_scaled(verdict->control_score, scale).text);
    sd_put(grid, sd_percent(verdict->control_spread_pct).text);
    sd_end_row(grid);
    SD_EACH (comparison, &verdict->comparisons) {
        sd_put(grid, comparison->name);
        put_runs(grid, &verdict->arms.at[comparison->arm]);
        sd_put(grid, sd_scaled(comparison->score, scale).text);
        sd_put(grid, sd_percent(comparison->spread_pct).text);
        put_estimate(grid, comparison);
    }
}

static void put_shown(struct sd_grid *grid, const sd_shown_figures *figures,
                      const struct sd_shown *wanted)
{
    double value = NAN;
    SD_EACH (figure, figures)
        if (sd_same(figure->metric, wanted->metric) && sd_same(figure->unit, wanted->unit))
            value = figure->value;
    sd_put(grid, sd_scaled(value, sd_score_scale(wanted->value, wanted->unit)).text);
}

/* Memory, engagement, the simpler rule, and figures that are no further evidence. */
static void show_side_figures(struct sd_document *document, const struct sd_verdict *verdict)
{
    const struct sd_arm *control = verdict->arms.at;
    bool any = control->shown.len > 0;
    double control_share = NAN;
    SD_EACH (arm, &verdict->arms) {
        any |= arm->peak_bytes != SD_UNKNOWN || (arm->diff && !isnan(arm->diff->engagement.share));
        if (arm->diff && isnan(control_share))
            control_share = arm->diff->engagement.control_share;
    }
    SD_EACH (comparison, &verdict->comparisons)
        any |= !verdict->has_cells && comparison->has_beats_spread;
    if (!any)
        return;
    struct sd_grid *grid =
        sd_add_grid(document, "arm|beats spread|>peak HBM|>change|>calls as expected");
    SD_EACH (figure, &control->shown)
        sd_grid_column(grid, SD_COLUMN_NUMBER, figure->metric);
    SD_EACH (arm, &verdict->arms) {
        sd_put(grid, arm->name);
        const struct sd_comparison *first = &verdict->comparisons.at[arm->first_comparison];
        const char *beats = !first->has_beats_spread ? NULL : first->beats_spread ? "yes" : "no";
        sd_put(grid, arm == control || verdict->has_cells ? "" : beats);
        sd_put(grid, sd_bytes(sd_real(arm->peak_bytes)).text);
        sd_put(grid, arm == control ? "" : sd_bytes_change(sd_real(arm->peak_change_bytes)).text);
        sd_put(grid, sd_share(arm == control ? control_share
                              : arm->diff    ? arm->diff->engagement.share
                                             : NAN)
                         .text);
        SD_EACH (figure, &control->shown)
            put_shown(grid, &arm->shown, figure);
    }
    if (verdict->measured->memory_figure != SD_MEMORY_FIGURES)
        sd_say(document, SD_BLOCK_NOTE, "Peak HBM is the most %s, on any rank of any run.",
               sd_memory_title(verdict->measured->memory_figure));
}

/* The cells of one metric, from `first` on. Returns the first cell of another. */
static const struct sd_comparison *show_metric(struct sd_document *document,
                                               const struct sd_verdict *verdict,
                                               const struct sd_comparison *first,
                                               const struct sd_comparison *end)
{
    struct sd_grid *grid = sd_add_grid(document, "");
    sd_grid_column(grid, SD_COLUMN_TEXT, first->metric ? first->metric : "cell");
    sd_grid_column(grid, SD_COLUMN_NUMBER, verdict->arms.at[0].name);
    sd_grid_column(grid, SD_COLUMN_NUMBER, first->name);
    add_estimate_columns(grid, verdict);
    if (first->shown.len == 1)
        sd_grid_column(grid, SD_COLUMN_NUMBER, first->shown.at[0].metric);
    const struct sd_comparison *cell = first;
    for (; cell < end && sd_same(cell->metric, first->metric); cell++) {
        struct sd_scale scale = sd_score_scale(cell->control_score, cell->unit);
        sd_put(grid, cell->cell ? cell->cell : "steps");
        sd_put(grid, sd_scaled(cell->control_score, scale).text);
        sd_put(grid, sd_scaled(cell->score, scale).text);
        put_estimate(grid, cell);
        if (first->shown.len == 1 && cell->shown.len)
            put_shown(grid, &cell->shown, cell->shown.at);
        sd_end_row(grid);
    }
    return cell;
}

static int by_metric(const void *left, const void *right)
{
    const struct sd_comparison *a = left, *b = right;
    int order = strcmp(a->metric ? a->metric : "", b->metric ? b->metric : "");
    return order ? order : SD_ORDER(a->arm, b->arm);
}

static void show_cells(struct sd_document *document, const struct sd_verdict *verdict,
                       const struct sd_arm *arm)
{
    if (arm->runs == 0)
        return;
    sd_say(document, SD_BLOCK_HEADING, "%s: %lld run%s against %lld", arm->name,
           (long long)arm->runs, sd_plural(arm->runs), (long long)verdict->arms.at[0].runs);
    SD_VEC(struct sd_comparison) cells = {0};
    for (size_t i = 0; i < arm->comparison_count; i++) {
        sd_push(&cells, verdict->comparisons.at[arm->first_comparison + i]);
        sd_last(&cells)->arm = i; /* keeps the cells' order within a metric */
    }
    sd_sort(&cells, by_metric);
    for (const struct sd_comparison *at = cells.at; at && at < cells.at + cells.len;)
        at = show_metric(document, verdict, at, cells.at + cells.len);
    sd_vec_free(&cells);
}

static void put_rate(struct sd_grid *grid, const struct sd_rate *rate, int64_t count, double value)
{
    sd_putf(grid, "%s (%s/%s)", sd_count((double)count).text, sd_count(value).text,
            rate->per_hour ? "h" : "run");
}

static void show_rates(struct sd_document *document, const struct sd_verdict *verdict)
{
    struct sd_grid *grid = NULL;
    SD_EACH (arm, &verdict->arms) {
        SD_EACH (rate, &arm->rates) {
            if (!grid)
                grid = sd_add_grid(document, "arm|log lines|>control|>arm|>p|verdict");
            sd_put(grid, arm->name);
            sd_put(grid, rate->text);
            put_rate(grid, rate, rate->control_count, rate->control_rate);
            put_rate(grid, rate, rate->count, rate->rate);
            sd_put(grid, sd_p_value(rate->p_value).text);
            if (isfinite(rate->missed_rate))
                sd_putf(grid, "none seen; %s/%s could hide", sd_count(rate->missed_rate).text,
                        rate->per_hour ? "h" : "run");
            else
                sd_put_toned(grid, sd_result_tone(rate->result),
                             rate->is_error ? sd_result_title(rate->result) : NULL);
        }
    }
}

/* Passing a guard shows nothing smaller than its threshold, so that is always given. */
static void show_guards(struct sd_document *document, const struct sd_verdict *verdict)
{
    struct sd_grid *grid = NULL;
    SD_EACH (arm, &verdict->arms) {
        SD_EACH (check, &arm->guards) {
            const struct sd_metric *metric = check->metric;
            enum sd_guard_rule rule = metric->guard.rule;
            if (!check->tripped && rule != SD_GUARD_LIMIT && rule != SD_GUARD_LOSS)
                continue;
            if (!grid)
                grid =
                    sd_add_grid(document, "arm|guard|cell|>control|>arm|>change|>trips at|result");
            struct sd_scale scale = sd_same(metric->unit, "B")
                                        ? sd_byte_scale(check->control_value)
                                        : sd_score_scale(check->control_value, metric->unit);
            sd_put(grid, arm->name);
            sd_put(grid, metric->name);
            sd_put(grid, metric->cell);
            sd_put(grid, sd_scaled(check->control_value, scale).text);
            sd_put(grid, sd_scaled(check->value, scale).text);
            sd_put(grid, sd_percent_change(check->change_pct).text);
            sd_put(grid, sd_percent(check->threshold_pct).text);
            sd_put_toned(grid, check->tripped ? SD_TONE_BAD : SD_TONE_PLAIN,
                         check->tripped                ? "tripped"
                         : isnan(check->threshold_pct) ? "not tested"
                                                       : "not tripped");
        }
    }
}

static void explain_arm(struct sd_document *document, const struct sd_verdict *verdict,
                        const struct sd_arm *arm)
{
    const struct sd_diff *diff = arm->diff;
    if (!diff)
        return;
    bool has_telemetry =
        !isnan(diff->telemetry[SD_SM_MHZ].new) || !isnan(diff->telemetry[SD_JOULES_PER_STEP].new);
    if (!diff->has_gpu && !diff->comparability.differences.len && !has_telemetry)
        return;
    struct sd_figure title = sd_interval_title(verdict);
    const struct sd_sides sides = {verdict->arms.at[0].name,
                                   arm->name,
                                   &arm->span_interval_ns,
                                   arm->part_intervals_ns,
                                   title.text,
                                   3,
                                   .cause_intervals = arm->cause_intervals_ns};
    sd_say(document, SD_BLOCK_HEADING, "%s against %s", sides.new, sides.base);
    if (diff->has_gpu) {
        sd_say(document, SD_BLOCK_SENTENCES, "%s", "");
        sd_say_split(document, diff);
        sd_say_idle_cause(document, diff, &sides);
        sd_say_late_rank(document, diff->new->path, diff->new);
    }
    sd_show_change_sections(document, diff, &sides);
}

void sd_verdict_document(struct sd_document *document, const struct sd_verdict *verdict)
{
    document->title = sd_strdup("stepdiff verdict");
    const struct sd_arm *first = verdict->arms.at + 1, *end = verdict->arms.at + verdict->arms.len;
    for (const struct sd_arm *arm = first; arm < end; arm++)
        sd_say_arm(document, verdict, arm);
    if (verdict->has_cells)
        for (const struct sd_arm *arm = first; arm < end; arm++)
            show_cells(document, verdict, arm);
    else if (verdict->comparisons.len)
        show_arms(document, verdict);
    show_side_figures(document, verdict);
    show_guards(document, verdict);
    show_rates(document, verdict);
    sd_chart_verdict(document, verdict);
    for (const struct sd_arm *arm = first; arm < end; arm++)
        explain_arm(document, verdict, arm);
    sd_show_screen(document, &verdict->measured->screen);
    sd_show_setups(document, &verdict->measured->setups);
    for (const struct sd_arm *arm = first; arm < end; arm++)
        sd_say_advice(document, verdict, arm);
    sd_say_better_design(document, &verdict->better_design);
    sd_say_method(document, verdict);
}
