#include "analyze/experiment/evaluation.h"

#include <strings.h>

#include "analyze/experiment/history.h"
#include "analyze/run/arms/switched.h"
#include "formats/store/score_table.h"

void sd_criteria_free(struct sd_criteria *criteria)
{
    sd_expectations_free(&criteria->policy.expectations);
    sd_strings_free(&criteria->guards);
    cJSON_Delete(criteria->history);
    sd_strings_free(&criteria->reading.counted);
}

int64_t sd_washout_of(const struct sd_criteria *criteria)
{
    return criteria->has_washout ? criteria->washout : SD_USUAL_WASHOUT;
}

int sd_refuse_with_in_run(const struct sd_clash *clashes, size_t count, struct sd_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (clashes[i].is_given)
            return sd_fail(err, "%s cannot go with --in-run: %s", clashes[i].option,
                           clashes[i].reason);
    return 0;
}

int sd_check_in_run_criteria(const struct sd_criteria *criteria, struct sd_error *err)
{
    const char *const cancels = "the noise between runs cancels within one";
    const struct sd_clash clashes[] = {
        {criteria->noise_pct > 0, "--noise", cancels},
        {criteria->history_path != NULL, "--history", cancels},
        {criteria->policy.steady, "--steady", cancels},
        {criteria->policy.rule == SD_RULE_SPREAD, "--rule spread", cancels},
        {criteria->reading.counted.len > 0, "--count", "all arms share one log"},
        {criteria->scoring.statistic > SD_MEDIAN, "--score p90 or p99",
         "a block has too few steps for a percentile"},
    };
    if (sd_refuse_with_in_run(clashes, SD_COUNT(clashes), err) < 0)
        return -1;
    return sd_check_switched_guards(&criteria->guards, err);
}

int sd_experiment_read_table(struct sd_experiment *experiment, const char *path,
                             const struct sd_criteria *criteria, struct sd_error *err)
{
    const struct sd_scoring *scoring = &criteria->scoring;
    int rc = sd_read_score_table(experiment, path, criteria->reading.metric,
                                 criteria->guards.len > 0, err);
    if (experiment->metric && (scoring->has_range || scoring->has_skip || scoring->statistic))
        sd_warn(&experiment->warnings, SD_WARN_OPTION_UNUSED,
                "--steps, --skip and --score do nothing for a table of scores");
    return rc;
}

/* The arm of that name; failing that, of that name in another letter case. */
static const char *find_arm(const struct sd_experiment *experiment, const char *name)
{
    const char *found = NULL;
    SD_EACH (entry, &experiment->entries) {
        if (sd_same(entry->arm, name))
            return entry->arm;
        if (!found && name && entry->arm && strcasecmp(entry->arm, name) == 0)
            found = entry->arm;
    }
    return found;
}

static int refuse_arm(const struct sd_experiment *experiment, const char *option, const char *name,
                      struct sd_error *err)
{
    struct sd_suggestion suggestion = {.typed = name};
    SD_EACH (entry, &experiment->entries)
        sd_suggest(&suggestion, entry->arm);
    if (suggestion.best)
        return sd_fail(err, "%s: no arm is named '%s'; did you mean '%s'?", option, name,
                       suggestion.best);
    return sd_fail(err, "%s: no arm is named '%s'", option, name);
}

static const char *find_control(const struct sd_experiment *experiment, const char *asked,
                                struct sd_error *err)
{
    const char *const usual[] = {"control", "baseline", experiment->default_control};
    const char *control = find_arm(experiment, asked);
    for (size_t i = 0; !asked && !control && i < SD_COUNT(usual); i++)
        control = find_arm(experiment, usual[i]);
    if (!control && asked)
        refuse_arm(experiment, "--control", asked, err);
    else if (!control)
        sd_error_set(err, "no arm is named control or baseline; choose one, as in --control '%s'",
                     experiment->entries.at[0].arm);
    return control;
}

/* An expectation of a mistyped arm would check nothing. A sweep's arm may be yet to run. */
static int check_expected_arms(const struct sd_experiment *experiment,
                               const sd_expectations *expectations, struct sd_error *err)
{
    if (experiment->entries.at[0].origin == SD_PATH_ORIGIN_LAUNCHED && !experiment->metric)
        return 0;
    SD_EACH (expectation, expectations)
        if (!sd_same(expectation->arm, find_arm(experiment, expectation->arm)))
            return refuse_arm(experiment, "--expect", expectation->arm, err);
    return 0;
}

static int list_arms(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                     struct sd_measurements *all, struct sd_error *err)
{
    if (experiment->entries.len == 0)
        return sd_fail(err, "there is no run to judge");
    if (experiment->entries.len > SD_RUN_LIMIT)
        return sd_fail(err, "there are more than %d runs", SD_RUN_LIMIT);
    const char *control = find_control(experiment, criteria->control, err);
    if (!control)
        return -1;
    struct sd_names names = {0};
    sd_intern(&names, control);
    SD_EACH (entry, &experiment->entries)
        sd_intern(&names, entry->arm);
    for (uint32_t arm = 0; arm < sd_names_count(&names); arm++)
        sd_append(&all->arms)->name = sd_strdup(sd_name(&names, arm));
    sd_names_free(&names);
    if (all->arms.len > SD_ARM_LIMIT)
        return sd_fail(err, "there are more than %d arms", SD_ARM_LIMIT);
    if (all->arms.len == 1)
        return sd_fail(err, "there is no arm to compare with the control, '%s'", control);
    return check_expected_arms(experiment, &criteria->policy.expectations, err);
}

/* An error in one run names that run's file. Any other gets the name of the whole list. */
static int fail_in_source(const struct sd_experiment *experiment, struct sd_error *err)
{
    return experiment->source ? sd_fail_within(err, "%s", experiment->source) : -1;
}

static int measure_separate_runs(const struct sd_experiment *experiment,
                                 const struct sd_criteria *criteria, struct sd_measurements *all,
                                 struct sd_error *err)
{
    const struct sd_scoring *scoring = &criteria->scoring;
    if (criteria->has_washout)
        return sd_fail(err, "--washout needs --in-run");
    if (list_arms(experiment, criteria, all, err) < 0)
        return fail_in_source(experiment, err);
    if (sd_load_runs(experiment, &criteria->reading, scoring, criteria->cache, all, err) < 0)
        return -1;
    if (sd_measure_runs(experiment, scoring, all, err) < 0 ||
        sd_measure_guards(&criteria->guards, all, err) < 0)
        return fail_in_source(experiment, err);
    sd_apply_priors(criteria, all);
    return 0;
}

/* Only a run that has been read tells which arms took turns in it. */
static int list_arms_of(const struct sd_switched_entry *read, const struct sd_criteria *criteria,
                        struct sd_measurements *all, struct sd_error *err)
{
    struct sd_experiment arms = {0};
    SD_EACH (name, &read->steps.arms)
        sd_experiment_add(&arms, *name)->origin = SD_PATH_ORIGIN_NAMED;
    int rc = all->arms.len == 0 ? list_arms(&arms, criteria, all, err)
             : find_arm(&arms, all->arms.at->name)
                 ? 0
                 : sd_fail(err, "it has no round of the control, '%s'", all->arms.at->name);
    sd_experiment_free(&arms);
    return rc < 0 && read->entry->path ? sd_fail_within(err, "%s", read->entry->path) : rc;
}

/* Runs are read one at a time, so that only one is in memory. */
static int measure_switched_runs(const struct sd_experiment *experiment,
                                 const struct sd_design *design, const struct sd_criteria *criteria,
                                 struct sd_measurements *all, struct sd_error *err)
{
    struct sd_switched_request request = {&experiment->setups, design,
                                          &criteria->reading,  &criteria->scoring,
                                          &criteria->guards,   sd_alpha_of(&criteria->policy)};
    sd_begin_switched(&criteria->scoring, all);
    SD_EACH (entry, &experiment->entries) {
        struct sd_switched_entry read;
        bool failed = sd_read_switched(&request, entry, &read, err) < 0 ||
                      list_arms_of(&read, criteria, all, err) < 0 ||
                      sd_measure_switched(&request, &read, all, err) < 0;
        sd_switched_entry_free(&read);
        if (failed)
            return -1;
    }
    const struct sd_measured_arm *control = all->arms.at;
    if (control->usable.len > 0)
        return 0;
    const struct sd_measured_run *first = &all->runs.at[control->failed.at[0]];
    return sd_fail(err, "%s gives no verdict: %s", first->label, first->failure);
}

int sd_evaluate(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                struct sd_evaluation *evaluation, struct sd_error *err)
{
    *evaluation = (struct sd_evaluation){0};
    struct sd_measurements *all = &evaluation->measurements;
    struct sd_design design = experiment->design;
    design.washout = sd_washout_of(criteria);
    sd_warn_all(&all->warnings, NULL, &experiment->warnings);
    sd_screen_add_all(&all->screen, &experiment->screen);
    sd_setups_add_all(&all->setups, &experiment->setups);
    if ((design.in_run ? measure_switched_runs(experiment, &design, criteria, all, err)
                       : measure_separate_runs(experiment, criteria, all, err)) < 0)
        return -1;
    sd_judge(all, &design, &criteria->policy, &evaluation->verdict);
    sd_suggest_design(&evaluation->verdict);
    sd_simulate_spread_rule(&evaluation->verdict);
    sd_warn_of_runs(all, &evaluation->verdict.warnings);
    return 0;
}

void sd_evaluation_free(struct sd_evaluation *evaluation)
{
    sd_verdict_free(&evaluation->verdict);
    sd_measurements_free(&evaluation->measurements);
}
