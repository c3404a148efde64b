/* The tables of a verdict that check an arm beside its speed. */
#include <math.h>

#include "analyze/report/pages/verdict.h"

/* The calls of an arm that NCCL's tuner switched have a table of their own. */
static double engaged_share(const struct sd_arm *arm)
{
    return arm->diff && arm->use.kind != SD_ARM_OF_TUNER ? arm->diff->engagement.share : NAN;
}

static void put_other_figures(struct sd_grid *grid, const struct sd_arm *control,
                              const struct sd_arm *arm)
{
    sd_put(grid, arm->name);
    sd_put(grid, sd_bytes(sd_real(arm->peak_bytes)).text);
    sd_put(grid, arm == control ? "" : sd_bytes_change(sd_real(arm->peak_change_bytes)).text);
    double share = engaged_share(arm);
    sd_put(grid, arm == control ? "" : sd_share(share).text);
    sd_put(grid, isnan(share) ? "" : sd_share(arm->diff->engagement.control_share).text);
    SD_EACH (figure, &control->shown)
        sd_put_shown(grid, &arm->shown, figure);
    if (grid->chart)
        sd_plot_bar(grid->chart, 0, sd_real(arm->peak_bytes), arm != control);
}

/* Shows memory, engagement, and figures such as MFU that add no evidence to the score. */
static void show_other_figures(struct sd_document *document, const struct sd_verdict *verdict,
                               const sd_ranking *ranking)
{
    const struct sd_arm *control = &verdict->arms.at[SD_CONTROL_ARM];
    bool has_peaks = false, has_shares = false;
    SD_EACH (arm, &verdict->arms) {
        has_peaks |= arm->peak_bytes != SD_UNKNOWN;
        has_shares |= !isnan(engaged_share(arm));
    }
    if (!has_peaks && !has_shares && !control->shown.len)
        return;
    struct sd_grid *grid =
        sd_add_grid(document, "arm|*>peak HBM|*>change|>calls as asked|>in the control");
    SD_EACH (figure, &control->shown)
        sd_grid_column(grid, SD_COLUMN_NUMBER, figure->metric);
    if (has_peaks)
        sd_chart_rows(grid, SD_CHART_BARS, (struct sd_axis){.is_bytes = true});
    if (has_peaks || control->shown.len)
        put_other_figures(grid, control, control);
    SD_EACH (arm, ranking)
        if ((*arm)->peak_bytes != SD_UNKNOWN || !isnan(engaged_share(*arm)) || (*arm)->shown.len)
            put_other_figures(grid, control, *arm);
    if (has_peaks && verdict->measured->memory_figure != SD_MEMORY_FIGURES)
        sd_say(document, SD_BLOCK_NOTE,
               "Peak HBM is the most GPU memory %s, on any rank of any run.",
               sd_memory_title(verdict->measured->memory_figure));
}

static void put_guard(struct sd_grid *grid, const struct sd_arm *arm,
                      const struct sd_guard_check *check)
{
    const struct sd_metric *metric = check->metric;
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

/* A guard cannot see a change below its threshold, so the table always gives the threshold. */
static void show_guards(struct sd_document *document, const sd_ranking *ranking)
{
    struct sd_grid *grid =
        sd_add_grid(document, "arm|guarded metric|cell|>control|>arm|>change|>trips at|guard");
    SD_EACH (arm, ranking) {
        SD_EACH (check, &(*arm)->guards) {
            enum sd_guard_rule rule = check->metric->guard.rule;
            if (check->tripped || rule == SD_GUARD_LIMIT || rule == SD_GUARD_LOSS)
                put_guard(grid, *arm, check);
        }
    }
}

static void put_rate(struct sd_grid *grid, const struct sd_rate *rate, int64_t count, double value)
{
    sd_putf(grid, "%s (%s/%s)", sd_count((double)count).text, sd_count(value).text,
            rate->per_hour ? "h" : "run");
}

static void show_rates(struct sd_document *document, const sd_ranking *ranking)
{
    struct sd_grid *grid = sd_add_grid(document, "arm|log lines|>control|>arm|>p|verdict");
    SD_EACH (arm, ranking) {
        SD_EACH (rate, &(*arm)->rates) {
            sd_put(grid, (*arm)->name);
            sd_put(grid, rate->text);
            put_rate(grid, rate, rate->control_count, rate->control_rate);
            put_rate(grid, rate, rate->count, rate->rate);
            sd_put(grid, sd_p_value(rate->p_value).text);
            if (isfinite(rate->missed_rate))
                sd_putf(grid, "none seen; may be up to %s/%s", sd_count(rate->missed_rate).text,
                        rate->per_hour ? "h" : "run");
            else
                sd_put_toned(grid, sd_result_tone(rate->result),
                             rate->is_error ? sd_result_title(rate->result) : NULL);
        }
    }
}

/* Whether the table of what a sweep ran already shows this difference. */
static bool is_in_setup(const struct sd_verdict *verdict, const struct sd_arm *arm,
                        const struct sd_difference *difference)
{
    size_t len = strlen(difference->name);
    SD_EACH (setup, &verdict->measured->setups) {
        if (!sd_same(setup->arm, arm->name))
            continue;
        SD_EACH (setting, &setup->settings)
            if (sd_starts_with(*setting, difference->name) && (*setting)[len] == '=' &&
                sd_same(*setting + len + 1, difference->new))
                return true;
        return setup->arguments.len && sd_same(difference->name, SD_FACT_COMMAND);
    }
    return false;
}

static void show_differences(struct sd_document *document, const struct sd_verdict *verdict,
                             const sd_ranking *ranking)
{
    struct sd_grid *grid = sd_add_grid(document, "arm|what differs|in the control|in the arm");
    SD_EACH (arm, ranking) {
        if (!(*arm)->diff)
            continue;
        SD_EACH (difference, &(*arm)->diff->comparability.differences) {
            if (is_in_setup(verdict, *arm, difference))
                continue;
            sd_put(grid, (*arm)->name);
            sd_put_difference(grid, difference);
        }
    }
}

void sd_show_checks(struct sd_document *document, const struct sd_verdict *verdict,
                    const sd_ranking *ranking)
{
    size_t heading = document->blocks.len;
    sd_say(document, SD_BLOCK_HEADING, "Besides speed");
    show_other_figures(document, verdict, ranking);
    show_guards(document, ranking);
    show_rates(document, ranking);
    show_differences(document, verdict, ranking);
    sd_hide_if_empty(document, heading);
}
