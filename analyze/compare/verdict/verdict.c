#include "analyze/compare/verdict/verdict.h"

#include <math.h>

#include "analyze/compare/verdict/judging.h"

static const double DEFAULT_MARGIN_PCT = 1;

double sd_alpha_of(const struct sd_policy *policy)
{
    return policy->alpha > 0 ? policy->alpha : SD_USUAL_ALPHA;
}

double sd_margin_of(const struct sd_policy *policy)
{
    return policy->margin_pct > 0 ? policy->margin_pct : DEFAULT_MARGIN_PCT;
}

void sd_rule_out(struct sd_arm *arm, enum sd_result result, char *reason)
{
    if (sd_is_ruled_out(arm)) {
        free(reason);
        return;
    }
    free(arm->reason);
    arm->result = result;
    arm->reason = reason;
}

void sd_add_reason(struct sd_arm *arm, char *clause)
{
    if (clause && !sd_is_ruled_out(arm)) {
        char *before = arm->reason;
        arm->reason = sd_format("%s%s%s", before ? before : "", before ? "; " : "", clause);
        free(before);
    }
    free(clause);
}

static bool lost_half(const struct sd_arm *arm)
{
    return arm->failed_runs >= arm->runs;
}

static void add_arm(struct sd_verdict *verdict, size_t number)
{
    const struct sd_measurements *all = verdict->measured;
    const struct sd_measured_arm *measured = &all->arms.at[number];
    struct sd_arm *arm = sd_append(&verdict->arms);
    *arm = (struct sd_arm){
        .number = number,
        .name = measured->name,
        .runs = (int64_t)measured->usable.len,
        .failed_runs = (int64_t)measured->failed.len,
        .result = SD_RESULT_INCONCLUSIVE,
        .change_pct = NAN,
        .mean_gain_pct = NAN,
        .peak_bytes = SD_UNKNOWN,
        .span_interval_ns = {NAN, NAN},
    };
    for (int part = 0; part < SD_PARTS; part++)
        arm->part_intervals_ns[part] = arm->span_interval_ns;
    for (int cause = 0; cause < SD_CAUSES; cause++)
        arm->cause_intervals_ns[cause] = arm->span_interval_ns;
    SD_EACH (run, arm->runs > 0 ? &measured->usable : &measured->failed)
        arm->peak_bytes = SD_MAX(arm->peak_bytes, all->runs.at[*run].peak_bytes);
    int64_t control_peak = verdict->arms.at[SD_CONTROL_ARM].peak_bytes;
    bool has_peaks = arm->peak_bytes != SD_UNKNOWN && control_peak != SD_UNKNOWN;
    arm->peak_change_bytes = has_peaks ? arm->peak_bytes - control_peak : SD_UNKNOWN;
    sd_gather_shown(all, number, 0, &arm->shown);

    const char *failure =
        arm->failed_runs ? all->runs.at[measured->failed.at[0]].failure : "it has no run";
    if (arm->runs == 0 && all->refusal)
        sd_rule_out(arm, SD_RESULT_NOT_ENGAGED,
                    sd_format("switching was refused: %s", all->refusal));
    else if (arm->runs == 0)
        sd_rule_out(arm, SD_RESULT_FAILED, sd_strdup(failure));
    else if (lost_half(arm) && !lost_half(&verdict->arms.at[SD_CONTROL_ARM]))
        sd_rule_out(arm, SD_RESULT_FAILED,
                    sd_format("%zu of its %zu runs failed: %s", measured->failed.len,
                              measured->failed.len + measured->usable.len, failure));
    if (measured->defect)
        sd_rule_out(arm, SD_RESULT_INVALID, sd_strdup(measured->defect));
}

void sd_judge(const struct sd_measurements *measured, const struct sd_design *design,
              const struct sd_policy *policy, struct sd_verdict *verdict)
{
    *verdict = (struct sd_verdict){
        .measured = measured,
        .design = *design,
        .alpha = sd_alpha_of(policy),
        .margin_pct = sd_margin_of(policy),
        .rule = policy->rule,
        .gate = policy->gate,
        .steady = policy->steady,
        .has_cells = sd_names_count(&measured->cells) > 0,
        .is_of_this_run = design->in_run &&
                          measured->arms.at[SD_CONTROL_ARM].usable.len < SD_RUNS_THAT_GENERALIZE,
        .spread_false_rate = NAN,
        .prior_pct = NAN,
        .control_score = NAN,
        .control_spread_pct = NAN,
    };
    sd_warn_all(&verdict->warnings, NULL, &measured->warnings);
    for (size_t arm = 0; arm < measured->arms.len; arm++)
        add_arm(verdict, arm);
    sd_compare_arms(verdict);
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++) {
        sd_check_guards(verdict, &verdict->arms.at[arm]);
        sd_explain_arm(verdict, &policy->expectations, &verdict->arms.at[arm]);
        sd_compare_rates(verdict, &verdict->arms.at[arm]);
    }
    if (!design->in_run)
        sd_share_noise(verdict);
    sd_decide(verdict);
    if (!design->in_run)
        sd_warn_of_design(verdict);
    sd_warn_of_stalls(verdict);
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        sd_apply_gate(verdict, &verdict->arms.at[arm]);
}

void sd_verdict_free(struct sd_verdict *verdict)
{
    SD_EACH (comparison, &verdict->comparisons) {
        for (int role = 0; role < SD_ROLES; role++)
            sd_vec_free(&comparison->scores[role]);
        sd_vec_free(&comparison->shown);
        sd_vec_free(&comparison->round_changes_pct);
    }
    SD_EACH (arm, &verdict->arms) {
        if (arm->diff)
            sd_diff_free(arm->diff);
        free(arm->diff);
        free(arm->reason);
        sd_vec_free(&arm->shown);
        sd_strings_free(&arm->settings_to_adopt);
        sd_vec_free(&arm->rates);
        sd_vec_free(&arm->guards);
    }
    sd_vec_free(&verdict->comparisons);
    sd_vec_free(&verdict->arms);
    sd_warnings_free(&verdict->warnings);
    *verdict = (struct sd_verdict){0};
}
