/* The report of a trend: each change, the latest first, and a chart of the whole history. */
#include "analyze/report/trend.h"

#include <math.h>

#include "analyze/report/results.h"

enum {
    MOST_KERNELS = 20,
    MOST_LEADING = 3,
    MOST_EXPLAINED = 5,
    MOST_PLOTTED = 2000,
};

static const char *label_of(const struct sd_job_trend *trend, size_t run)
{
    return trend->measured->runs.at[run].label;
}

static void add_change(cJSON *list, const struct sd_job_trend *trend,
                       const struct sd_level_change *change)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_integer(json, "index", (int64_t)change->index);
    sd_json_add_text(json, "label", label_of(trend, change->index));
    sd_json_add_real(json, "change_pct", change->change_pct);
    sd_json_add_real(json, "p_value", change->p_value);
    sd_json_add_bool(json, "is_worse", change->is_worse);
    sd_json_add_real(json, "score_before", change->before);
    sd_json_add_real(json, "score_after", change->after);
    cJSON *differences = sd_json_add_list(json, "differences");
    SD_EACH (fact, &change->facts) {
        cJSON *item = sd_json_add_object(differences, NULL);
        sd_json_add_text(item, "name", fact->difference.name);
        sd_json_add_text(item, "base_value", fact->difference.base);
        sd_json_add_text(item, "new_value", fact->difference.new);
        sd_json_add_text(item, "label", fact->first->label);
    }
    if (change->diff)
        sd_add_change_sections(sd_json_add_object(json, "diff"), change->diff,
                               &(struct sd_sides){.most_rows = MOST_KERNELS});
    else
        sd_json_add_null(json, "diff");
}

static void add_trend(cJSON *json, const struct sd_job_trend *trend)
{
    cJSON *changes = sd_json_add_list(json, "changes");
    SD_EACH (change, &trend->changes)
        add_change(changes, trend, change);
    sd_json_add_bool(json, "passes_gate", trend->passes_gate);
    sd_json_add_text(json, "metric", trend->metric);
    sd_json_add_text(json, "unit", trend->unit);
    sd_json_add_bool(json, "higher_is_better", trend->higher_is_better);
    sd_json_add_real(json, "score", trend->level);
    sd_json_add_real(json, "noise_pct", trend->noise_pct);
    sd_json_add_real(json, "alpha", trend->alpha);
    sd_json_add_real(json, "margin_pct", trend->margin_pct);
    cJSON *runs = sd_json_add_list(json, "runs");
    for (size_t run = 0; run < trend->scores.len; run++) {
        cJSON *item = sd_json_add_object(runs, NULL);
        sd_json_add_text(item, "label", label_of(trend, run));
        sd_json_add_real(item, "score", trend->scores.at[run]);
        sd_json_add_text(item, "failure", trend->measured->runs.at[run].failure);
    }
}

static void say_change(struct sd_document *document, const struct sd_job_trend *trend,
                       const struct sd_level_change *change)
{
    sd_answer(document, change->is_worse ? SD_TONE_BAD : SD_TONE_GOOD, "CHANGED at %s.",
              label_of(trend, change->index));
    enum sd_rise rise =
        sd_rise_of(trend->metric, trend->unit,
                   trend->higher_is_better ? SD_HIGHER_IS_BETTER : SD_LOWER_IS_BETTER);
    struct sd_figure amount = sd_percent_change(change->change_pct);
    const char *speed = sd_speed_word(amount, rise);
    sd_say_more(document, "The %s went from %s to %s: %s (%s), with p%s%s.",
                sd_metric_title(trend->metric, trend->unit),
                sd_score(change->before, trend->unit).text,
                sd_score(change->after, trend->unit).text, amount.text,
                speed              ? speed
                : change->is_worse ? "worse"
                                   : "better",
                change->p_value < 0.001 ? "" : "=", sd_p_value(change->p_value).text);
    if (change->diff)
        sd_say_machine_causes(document, change->diff);
    if (change->diff && !change->facts.len)
        sd_say_more(document, "The runs record no setting or version that changed then.");
    SD_EACH (fact, &change->facts)
        sd_say_more(document, "At %s, %s went from %s to %s.", fact->first->label,
                    fact->difference.name, fact->difference.base ? fact->difference.base : "unset",
                    fact->difference.new ? fact->difference.new : "unset");
}

static void explain_change(struct sd_document *document, const struct sd_job_trend *trend,
                           const struct sd_level_change *change)
{
    const struct sd_diff *diff = change->diff;
    if (!diff || !(diff->has_gpu || diff->comparability.obstacle))
        return;
    sd_say(document, SD_BLOCK_FOLD, "Before and after %s", label_of(trend, change->index));
    sd_say(document, SD_BLOCK_SENTENCES, "At %s:", label_of(trend, change->index));
    sd_set_importance(document, SD_OPTIONAL);
    if (diff->comparability.obstacle)
        sd_say_more(document, "The runs on either side cannot be compared: %s.",
                    diff->comparability.obstacle);
    else
        sd_say_split(document, diff, NULL);
    enum sd_reach before = sd_limit_reach(
        document, sd_diff_breakdown(diff, SD_ROLE_SCOPES) ? SD_IN_MARKDOWN : SD_IN_TEXT);
    sd_show_change_sections(document, diff, &(struct sd_sides){"before", "after", .most_rows = 3});
    document->reach = before;
}

static void plot_level(struct sd_chart *chart, size_t first, size_t last, double score)
{
    struct sd_plotted *line = sd_plot(chart, "level");
    line->style = 1;
    sd_push(&line->marks, (struct sd_mark){(double)first, score});
    sd_push(&line->marks, (struct sd_mark){(double)last, score});
}

static void chart_history(struct sd_document *document, const struct sd_job_trend *trend)
{
    struct sd_chart *chart = sd_add_line_chart(document, "The score of each run");
    size_t stride = trend->scores.len / MOST_PLOTTED + 1, first = 0;
    chart->x = (struct sd_axis){sd_strdup("run, counted from 0"), .is_whole = true};
    chart->y =
        (struct sd_axis){sd_printable(sd_metric_title(trend->metric, trend->unit)), trend->unit};
    chart->caption = stride > 1 ? sd_format("One run in %zu is drawn.", stride) : NULL;
    sd_push(&chart->legend, sd_strdup("runs"));
    sd_push(&chart->legend, sd_strdup("median between changes"));
    struct sd_plotted *line = sd_plot(chart, "runs");
    for (size_t run = 0; run < trend->scores.len; run += stride)
        if (!isnan(trend->scores.at[run]))
            sd_push(&line->marks,
                    (struct sd_mark){(double)run, trend->scores.at[run], false,
                                     sd_format("%s: %s", label_of(trend, run),
                                               sd_score(trend->scores.at[run], trend->unit).text)});
    SD_EACH (change, &trend->changes) {
        plot_level(chart, first, change->previous, change->before);
        first = change->index;
    }
    plot_level(chart, first, trend->scores.len - 1, trend->level);
}

static void say_method(struct sd_document *document, const struct sd_job_trend *trend)
{
    sd_say(document, SD_BLOCK_NOTE,
           "The %s runs are in the order of their %s, and the noise between them is %s.",
           sd_count((double)trend->scored_runs).text,
           trend->measured->is_dated ? "start times" : "names or rows",
           sd_percent(trend->noise_pct).text);
    if (trend->metrics > 1)
        sd_say_more(document, "A run's score is the geometric mean of %zu results.",
                    trend->metrics);
    sd_say_more(document,
                "If the runs are independent, the chance that this report shows a false change is "
                "at most %g%%. A change may have happened a few runs earlier or later than stated.",
                100 * trend->alpha);
}

static void show_trend(struct sd_document *document, const struct sd_job_trend *trend)
{
    size_t count = trend->changes.len;
    document->title = sd_strdup("stepdiff trend");
    for (size_t i = count; i-- > count - SD_MIN(count, MOST_LEADING);)
        say_change(document, trend, &trend->changes.at[i]);
    if (count > MOST_LEADING) {
        sd_say(document, SD_BLOCK_SENTENCES, "There %s %zu earlier change%s.",
               count - MOST_LEADING == 1 ? "was" : "were", count - MOST_LEADING,
               sd_plural((long long)(count - MOST_LEADING)));
        sd_set_importance(document, SD_ESSENTIAL);
    }
    for (size_t i = count - SD_MIN(count, MOST_LEADING); i-- > 0;) {
        say_change(document, trend, &trend->changes.at[i]);
        sd_set_importance(document, SD_OPTIONAL);
    }
    if (count == 0) {
        sd_answer(document, SD_TONE_PLAIN, "NO CHANGE FOUND.");
        sd_say_more(document, "The %s is about %s.", sd_metric_title(trend->metric, trend->unit),
                    sd_score(trend->level, trend->unit).text);
    }
    chart_history(document, trend);
    for (size_t i = count; i-- > count - SD_MIN(count, MOST_EXPLAINED);)
        explain_change(document, trend, &trend->changes.at[i]);
    if (count > 0) {
        sd_say(document, SD_BLOCK_HEADING, "What to do next");
        sd_say(document, SD_BLOCK_ITEM,
               "The cause may be the cluster rather than the job. To find out, run the "
               "versions of %s and %s side by side, with stepdiff sweep or stepdiff bisect.",
               label_of(trend, sd_last(&trend->changes)->previous),
               label_of(trend, sd_last(&trend->changes)->index));
        sd_set_importance(document, SD_IMPORTANT);
    }
    say_method(document, trend);
}

int sd_report_trend(const struct sd_job_trend *trend, const struct sd_destination *to,
                    struct sd_error *err)
{
    struct sd_document document = {.warnings = &trend->warnings};
    struct sd_report report = {sd_json_report("trend", &trend->warnings), &document, "changes"};
    add_trend(report.json, trend);
    show_trend(&document, trend);
    return sd_report_write(&report, to, err);
}
