#include "analyze/compare/verdict/verdict.h"

#include <math.h>
#include <strings.h>

#include "analyze/compare/verdict/judging.h"

static const double DEFAULT_ALPHA = 0.05;
static const double DEFAULT_MARGIN_PCT = 1;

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

static void add_arm(struct sd_verdict *verdict, struct sd_names *names, const char *name)
{
    if (sd_intern(names, name) < verdict->arms.len)
        return;
    sd_push(&verdict->arms, (struct sd_arm){
                                .name = sd_strdup(name),
                                .word = SD_WORD_INCONCLUSIVE,
                                .change_pct = NAN,
                                .mean_gain_pct = NAN,
                                .peak_bytes = SD_UNKNOWN,
                                .peak_change_bytes = SD_UNKNOWN,
                                .span_interval_ns = {NAN, NAN},
                            });
    for (int part = 0; part < SD_PARTS; part++)
        sd_last(&verdict->arms)->part_intervals_ns[part] =
            (struct sd_confidence_interval){NAN, NAN};
}

/* An expectation of a mistyped arm would check nothing. A sweep's arm may be yet to run. */
static int check_expected_arms(const struct sd_judging *judging, const struct sd_names *names,
                               struct sd_error *err)
{
    if (judging->experiment->entries.at[0].origin == SD_PATH_ORIGIN_LAUNCHED &&
        !judging->experiment->metric)
        return 0;
    SD_EACH (expectation, &judging->criteria->expectations)
        if (expectation->arm &&
            sd_names_find(names, expectation->arm, strlen(expectation->arm)) == SD_NO_NAME)
            return refuse_arm(judging->experiment, "--expect", expectation->arm, err);
    return 0;
}

static int list_arms(const struct sd_judging *judging, struct sd_names *names, struct sd_error *err)
{
    const struct sd_experiment *experiment = judging->experiment;
    if (experiment->entries.len == 0)
        return sd_fail(err, "there is no run to judge");
    if (experiment->entries.len > SD_RUN_LIMIT)
        return sd_fail(err, "there are more than %d runs", SD_RUN_LIMIT);
    const char *control = find_control(experiment, judging->criteria->control, err);
    if (!control)
        return -1;
    add_arm(judging->verdict, names, control);
    SD_EACH (entry, &experiment->entries) {
        add_arm(judging->verdict, names, entry->arm);
        if (judging->verdict->arms.len > SD_ARM_LIMIT)
            return sd_fail(err, "there are more than %d arms", SD_ARM_LIMIT);
    }
    if (judging->verdict->arms.len == 1)
        return sd_fail(err, "there is no arm to compare with the control, '%s'", control);
    return check_expected_arms(judging, names, err);
}

/* Gives each run its arm, its wave's number and a label. */
static void place_runs(const struct sd_judging *judging, struct sd_names *arm_names)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_names waves = {0};
    size_t *runs_so_far = sd_alloc(verdict->arms.len, sizeof *runs_so_far);
    SD_EACH (run, &verdict->runs) {
        const char *arm = judging->experiment->entries.at[run->entry].arm;
        run->arm = sd_intern(arm_names, arm);
        run->wave_number = sd_intern(&waves, run->wave ? run->wave : "");
        if (run->wave)
            verdict->waves = 1;
        runs_so_far[run->arm]++;
        if (!run->label)
            run->label = sd_format("%s run %zu", arm, runs_so_far[run->arm]);
    }
    if (verdict->waves > 0)
        verdict->waves = (int64_t)sd_names_count(&waves);
    free(runs_so_far);
    sd_names_free(&waves);
}

static int judge(struct sd_judging *judging, struct sd_names *arm_names, struct sd_error *err)
{
    struct sd_verdict *verdict = judging->verdict;
    if (list_arms(judging, arm_names, err) < 0 || sd_load_runs(judging, err) < 0)
        return -1;
    sd_drop_duplicates(judging);
    place_runs(judging, arm_names);
    if (sd_pose_questions(judging, err) < 0)
        return -1;
    sd_compare_arms(judging);
    sd_describe_arms(verdict);
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++) {
        sd_explain_arm(judging, arm);
        sd_compare_counts(verdict, arm);
    }
    sd_decide(judging);
    sd_warn_of_design(judging);
    sd_warn_of_runs(judging);
    return 0;
}

int sd_judge(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
             struct sd_verdict *verdict, struct sd_error *err)
{
    *verdict = (struct sd_verdict){
        .alpha = criteria->alpha > 0 ? criteria->alpha : DEFAULT_ALPHA,
        .margin_pct = criteria->margin_pct > 0 ? criteria->margin_pct : DEFAULT_MARGIN_PCT,
        .rule = criteria->rule,
        .sequential = experiment->design.sequential,
        .control_score = NAN,
        .control_spread_pct = NAN,
        .first_step = SD_UNKNOWN,
        .last_step = SD_UNKNOWN,
    };
    sd_warn_all(&verdict->warnings, NULL, &experiment->warnings);
    struct sd_judging judging = {experiment, criteria, verdict};
    struct sd_names arm_names = {0};
    int rc = judge(&judging, &arm_names, err);
    sd_names_free(&arm_names);
    SD_EACH (question, &judging.questions)
        free(question->measures);
    sd_vec_free(&judging.questions);
    sd_vec_free(&judging.contrasts);
    return rc;
}

static void free_arm(struct sd_arm *arm)
{
    if (arm->diff)
        sd_diff_free(arm->diff);
    free(arm->diff);
    free(arm->name);
    free(arm->reason);
    sd_vec_free(&arm->shown);
    sd_vec_free(&arm->rates);
    sd_vec_free(&arm->members);
}

void sd_verdict_free(struct sd_verdict *verdict)
{
    SD_EACH (comparison, &verdict->comparisons) {
        sd_vec_free(&comparison->dots);
        sd_vec_free(&comparison->control_dots);
        sd_vec_free(&comparison->shown);
    }
    sd_vec_free(&verdict->comparisons);
    SD_EACH (arm, &verdict->arms)
        free_arm(arm);
    sd_vec_free(&verdict->arms);
    SD_EACH (run, &verdict->runs)
        sd_free_run(run);
    sd_vec_free(&verdict->runs);
    free(verdict->metric);
    sd_warnings_free(&verdict->warnings);
    *verdict = (struct sd_verdict){0};
}
