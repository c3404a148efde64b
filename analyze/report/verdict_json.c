#include <math.h>

#include "analyze/report/pages/in_run.h"
#include "analyze/report/results.h"
#include "analyze/report/screen.h"
#include "analyze/report/setups.h"

/* An arm's list of kernels explains a change; `diff` has them all. */
enum {
    MOST_KERNELS = 20
};

static void add_shown(cJSON *json, const sd_shown_figures *figures)
{
    cJSON *list = sd_json_add_list(json, "shown");
    SD_EACH (figure, figures) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "metric", figure->metric);
        sd_json_add_text(item, "unit", figure->unit);
        sd_json_add_real(item, "value", figure->value);
        sd_json_add_real(item, "control_value", figure->control_value);
    }
}

static void add_scores(cJSON *json, const char *key, const sd_run_scores *scores)
{
    cJSON *list = sd_json_add_list(json, key);
    SD_EACH (score, scores) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_integer(item, "run", (int64_t)score->measurement->run);
        sd_json_add_real(item, "score", score->measurement->value);
        sd_json_add_real(item, "change_pct", score->change_pct);
        sd_json_add_bool(item, "set_aside", score->set_aside);
    }
}

static void add_rounds(cJSON *json, const struct sd_comparison *comparison)
{
    sd_json_add_integer(json, "rounds", comparison->rounds);
    sd_json_add_integer(json, "rounds_needed", comparison->rounds_needed);
    sd_json_add_integer(json, "steps_needed", comparison->steps_needed);
    sd_json_add_real(json, "mean_change_pct", comparison->mean_change_pct);
    sd_json_add_real(json, "mean_ci_low_pct", comparison->mean_interval_pct.low);
    sd_json_add_real(json, "mean_ci_high_pct", comparison->mean_interval_pct.high);
}

static void add_comparison(cJSON *list, const struct sd_comparison *comparison,
                           const struct sd_arm *arm)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_text(json, "name", comparison->name);
    sd_json_add_text(json, "cell", comparison->cell);
    sd_json_add_text(json, "metric", comparison->metric);
    sd_json_add_text(json, "unit", comparison->unit);
    sd_json_add_bool(json, "higher_is_better", comparison->higher_is_better);
    sd_json_add_text(json, "verdict", sd_result_name(comparison->result));
    sd_json_add_integer(json, "runs", comparison->runs);
    sd_json_add_integer(json, "control_runs", comparison->control_runs);
    sd_json_add_real(json, "score", comparison->score);
    sd_json_add_real(json, "control_score", comparison->control_score);
    sd_json_add_real(json, "change_pct", comparison->change_pct);
    sd_json_add_real(json, "ci_low_pct", comparison->interval_pct.low);
    sd_json_add_real(json, "ci_high_pct", comparison->interval_pct.high);
    sd_json_add_real(json, "p_value", comparison->p_value);
    sd_json_add_integer(json, "runs_needed", comparison->runs_needed);
    sd_json_add_real(json, "detectable_pct", comparison->detectable_pct);
    sd_json_add_real(json, "spread_pct", comparison->spread_pct);
    sd_json_add_real(json, "control_spread_pct", comparison->control_spread_pct);
    if (comparison->has_beats_spread)
        sd_json_add_bool(json, "beats_spread", comparison->beats_spread);
    else
        sd_json_add_null(json, "beats_spread");
    sd_json_add_bool(json, "within_waves", comparison->within_waves);
    sd_json_add_real(json, "order_effect_pct", comparison->order_effect_pct);
    sd_json_add_integer(json, "peak_bytes", arm->peak_bytes);
    sd_json_add_integer(json, "peak_change_bytes", arm->peak_change_bytes);
    sd_engagement_json(json, arm->diff ? &arm->diff->engagement : &(struct sd_engagement){0});
    sd_json_add_text(json, "reason", arm->reason);
    /* These fields are also the columns of CSV, so new ones go last. */
    add_rounds(json, comparison);
    add_scores(json, "dots", &comparison->scores[SD_TREATED]);
    add_scores(json, "control_dots", &comparison->scores[SD_CONTROL]);
    add_shown(json, comparison->cell ? &comparison->shown : &arm->shown);
}

static void add_rates(cJSON *json, const struct sd_arm *arm)
{
    cJSON *list = sd_json_add_list(json, "rates");
    SD_EACH (rate, &arm->rates) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "text", rate->text);
        sd_json_add_bool(item, "is_error", rate->is_error);
        sd_json_add_text(item, "verdict", rate->is_error ? sd_result_name(rate->result) : NULL);
        sd_json_add_text(item, "per", rate->per_hour ? "hour" : "run");
        sd_json_add_integer(item, "count", rate->count);
        sd_json_add_integer(item, "control_count", rate->control_count);
        sd_json_add_real(item, "exposure", rate->exposure);
        sd_json_add_real(item, "control_exposure", rate->control_exposure);
        sd_json_add_real(item, "rate", rate->rate);
        sd_json_add_real(item, "control_rate", rate->control_rate);
        sd_json_add_real(item, "p_value", rate->p_value);
        sd_json_add_real(item, "missed_rate", rate->missed_rate);
    }
}

static void add_guards(cJSON *json, const struct sd_arm *arm)
{
    cJSON *list = sd_json_add_list(json, "guards");
    SD_EACH (check, &arm->guards) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "metric", check->metric->name);
        sd_json_add_text(item, "cell", check->metric->cell);
        sd_json_add_real(item, "value", check->value);
        sd_json_add_real(item, "control_value", check->control_value);
        sd_json_add_real(item, "change_pct", check->change_pct);
        sd_json_add_real(item, "threshold_pct", check->threshold_pct);
        sd_json_add_bool(item, "tripped", check->tripped);
    }
}

static void add_changes(cJSON *parent, const struct sd_arm *arm)
{
    if (!arm->diff) {
        sd_json_add_null(parent, "changes");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "changes");
    sd_add_change_sections(
        json, arm->diff,
        &(struct sd_sides){.most_rows = MOST_KERNELS, .cause_intervals = arm->cause_intervals_ns});
    sd_json_add_integer(json, "residual_ns", arm->diff->residual_ns);
    sd_json_add_rounded(json, "span_ci_low_ns", arm->span_interval_ns.low);
    sd_json_add_rounded(json, "span_ci_high_ns", arm->span_interval_ns.high);
    cJSON *part = cJSON_GetObjectItemCaseSensitive(json, "attribution")->child;
    for (size_t i = 0; part; i++, part = part->next) {
        sd_json_add_rounded(part, "ci_low_ns", arm->part_intervals_ns[i].low);
        sd_json_add_rounded(part, "ci_high_ns", arm->part_intervals_ns[i].high);
    }
}

static void add_tuner_calls(cJSON *parent, const struct sd_arm_use *use)
{
    if (use->kind != SD_ARM_OF_TUNER) {
        sd_json_add_null(parent, "tuner_calls");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "tuner_calls");
    sd_json_add_integer(json, "switched", use->changed);
    sd_json_add_integer(json, "already_as_asked", use->unchanged);
    sd_json_add_integer(json, "excluded", use->excluded);
    sd_json_add_integer(json, "not_safe", use->left_alone);
    sd_json_add_integer(json, "bypassed", use->bypassed);
}

static void add_arm(cJSON *list, const struct sd_arm *arm)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_text(json, "name", arm->name);
    sd_json_add_text(json, "verdict", sd_result_name(arm->result));
    sd_json_add_text(json, "reason", arm->reason);
    sd_json_add_integer(json, "runs", arm->runs);
    sd_json_add_integer(json, "failed_runs", arm->failed_runs);
    sd_json_add_real(json, "mean_gain_pct", arm->mean_gain_pct);
    sd_json_add_bool(json, "passes_gate", arm->passes_gate);
    add_tuner_calls(json, &arm->use);
    add_guards(json, arm);
    add_rates(json, arm);
    add_changes(json, arm);
}

static void add_run(cJSON *list, const struct sd_verdict *verdict,
                    const struct sd_measured_run *run)
{
    static const struct sd_step_stats no_steps;
    const struct sd_step_stats *steps = run->summary ? &run->summary->steps : &no_steps;
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_text(json, "arm", verdict->arms.at[run->arm].name);
    sd_json_add_text(json, "label", run->label);
    sd_json_add_text(json, "wave", run->wave);
    sd_json_add_text(json, "node", run->node);
    sd_json_add_integer(json, "order", run->order ? run->order : SD_UNKNOWN);
    sd_json_add_text(json, "failure", run->failure);
    sd_json_add_integer(json, "first_step", steps->count ? steps->first : SD_UNKNOWN);
    sd_json_add_integer(json, "last_step", steps->count ? steps->last : SD_UNKNOWN);
    sd_json_add_integer(json, "peak_bytes", run->peak_bytes);
}

void sd_better_design_json(cJSON *parent, const struct sd_better_design *design)
{
    if (!design->waves) {
        sd_json_add_null(parent, "better_design");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "better_design");
    sd_json_add_real(json, "gain_pct", design->gain_pct);
    sd_json_add_real(json, "noise_pct", design->noise_pct);
    sd_json_add_integer(json, "waves", design->waves);
    sd_json_add_integer(json, "runs", design->runs);
    sd_json_add_integer(json, "screen_runs",
                        design->screen_runs ? design->screen_runs : SD_UNKNOWN);
}

static void add_prior(cJSON *parent, const struct sd_verdict *verdict)
{
    if (isnan(verdict->prior_pct)) {
        sd_json_add_null(parent, "prior");
        return;
    }
    int64_t runs = verdict->measured->history_runs;
    cJSON *json = sd_json_add_object(parent, "prior");
    sd_json_add_text(json, "source", runs ? "history" : "noise");
    sd_json_add_real(json, "noise_pct", verdict->prior_pct);
    sd_json_add_integer(json, "runs", runs ? runs : SD_UNKNOWN);
}

static void add_in_run(cJSON *parent, const struct sd_verdict *verdict)
{
    sd_json_add_text(parent, "scope", verdict->is_of_this_run ? "this-run" : "runs");
    if (!verdict->design.in_run) {
        sd_json_add_null(parent, "in_run");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "in_run");
    sd_json_add_integer(json, "block", verdict->design.block ? verdict->design.block : SD_UNKNOWN);
    sd_json_add_integer(json, "washout", verdict->design.washout);
    sd_json_add_bool(json, "timed_on_gpu", verdict->measured->is_timed_on_gpu);
    sd_json_add_text(json, "site_tuner", verdict->measured->site_tuner);
    const struct sd_arm *best = sd_arm_to_adopt(verdict);
    char *command = best ? sd_confirming_command(verdict, best) : NULL;
    sd_json_add_text(json, "adopt", best ? best->name : NULL);
    sd_json_add_texts(json, "settings", best ? &best->settings_to_adopt : &(sd_strings){0});
    sd_json_add_text(json, "confirm_with", command);
    free(command);
}

static void add_method(cJSON *json, const struct sd_verdict *verdict)
{
    bool has_figure = verdict->measured->memory_figure < SD_MEMORY_FIGURES;
    sd_json_add_real(json, "alpha", verdict->alpha);
    sd_json_add_real(json, "margin_pct", verdict->margin_pct);
    sd_json_add_text(json, "rule", verdict->rule == SD_RULE_SPREAD ? "spread" : "interval");
    sd_json_add_real(json, "spread_false_rate", verdict->spread_false_rate);
    sd_json_add_bool(json, "sequential", verdict->design.sequential);
    sd_json_add_bool(json, "steady", verdict->steady);
    add_in_run(json, verdict);
    add_prior(json, verdict);
    sd_better_design_json(json, &verdict->better_design);
    sd_json_add_integer(json, "tests", verdict->tests);
    sd_json_add_integer(json, "waves", (int64_t)verdict->measured->blocks);
    sd_json_add_integer(json, "first_step", verdict->measured->first_step);
    sd_json_add_integer(json, "last_step", verdict->measured->last_step);
    sd_json_add_text(json, "scored_by",
                     verdict->measured->first_step == SD_UNKNOWN
                         ? NULL
                         : sd_statistic_name(verdict->measured->scored_by));
    sd_json_add_text(json, "memory_figure",
                     has_figure ? sd_memory_figure_name(verdict->measured->memory_figure) : NULL);
}

void sd_verdict_json(cJSON *json, const struct sd_verdict *verdict)
{
    const struct sd_arm *control = &verdict->arms.at[0];
    cJSON *item = sd_json_add_object(json, "control");
    sd_json_add_text(item, "name", control->name);
    sd_json_add_integer(item, "runs", control->runs);
    sd_json_add_integer(item, "failed_runs", control->failed_runs);
    sd_json_add_real(item, "score", verdict->control_score);
    sd_json_add_real(item, "spread_pct", verdict->control_spread_pct);
    sd_json_add_integer(item, "peak_bytes", control->peak_bytes);

    cJSON *comparisons = sd_json_add_list(json, "arms");
    SD_EACH (comparison, &verdict->comparisons)
        add_comparison(comparisons, comparison, &verdict->arms.at[comparison->arm]);
    cJSON *arms = sd_json_add_list(json, "overall");
    for (size_t i = 1; i < verdict->arms.len; i++)
        add_arm(arms, &verdict->arms.at[i]);
    cJSON *runs = sd_json_add_list(json, "runs");
    SD_EACH (run, &verdict->measured->runs)
        add_run(runs, verdict, run);
    sd_screen_json(json, &verdict->measured->screen);
    sd_setups_json(json, &verdict->measured->setups);
    add_method(json, verdict);
}
