/* What the control measured decides what is asked of every run. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"

/* Runs times questions, and control runs times comparisons, stay below this. */
static const size_t MEASURE_LIMIT = 5000000;

/* From the least to the most telling. */
enum evidence {
    NOTHING,
    COUNTS,   /* a soak's log, with no step in it */
    GPU_SPAN, /* a trace without steps */
    SCORES,
};

static enum evidence evidence_of(const struct sd_judged_run *run)
{
    const struct sd_summary *summary = run->summary;
    if (run->failure)
        return NOTHING;
    if (!summary || summary->steps.count > 0 || summary->log.cells.len > 0)
        return SCORES;
    if (summary->gpu.ranks > 0 && summary->gpu.span_ns > 0)
        return GPU_SPAN;
    return summary->log.has_nccl_lines || summary->log.counts.len > 0 ? COUNTS : NOTHING;
}

/* Fails the runs that hold less than the control's, and lists the others in their arms. */
static enum evidence enrol_runs(struct sd_verdict *verdict)
{
    enum evidence wanted = COUNTS;
    SD_EACH (run, &verdict->runs)
        if (run->arm == SD_CONTROL_ARM)
            wanted = SD_MAX(wanted, evidence_of(run));
    SD_EACH (run, &verdict->runs) {
        struct sd_arm *arm = &verdict->arms.at[run->arm];
        const struct sd_step_stats *steps = run->summary ? &run->summary->steps : NULL;
        if (!run->failure && evidence_of(run) < wanted)
            run->failure = sd_strdup("it logged no step");
        if (!run->failure && steps && steps->count > 0 && !(steps->score > 0))
            run->failure = sd_format("its score of %g is not above 0", steps->score);
        if (!run->failure)
            sd_push(&arm->members, (size_t)(run - verdict->runs.at));
        else if (arm->failed_runs++ == 0)
            arm->reason = sd_strdup(run->failure);
    }
    SD_EACH (arm, &verdict->arms) {
        char *failure = arm->reason;
        arm->reason = NULL;
        arm->runs = (int64_t)arm->members.len;
        if (arm->runs > 0)
            free(failure);
        else
            sd_rule_out(arm, SD_WORD_FAILED, failure ? failure : sd_strdup("it has no run"));
    }
    return wanted;
}

static struct sd_question *add_question(struct sd_judging *judging, struct sd_question question)
{
    question.measures = sd_alloc(judging->verdict->runs.len, sizeof *question.measures);
    sd_push(&judging->questions, question);
    return sd_last(&judging->questions);
}

/* The one question of runs that have no cells. NULL if its direction is not known. */
static struct sd_question *ask(struct sd_judging *judging, const char *metric, const char *unit,
                               enum sd_direction direction, struct sd_error *err)
{
    if (judging->criteria->scoring.direction != SD_DIRECTION_UNKNOWN)
        direction = judging->criteria->scoring.direction;
    if (direction == SD_DIRECTION_UNKNOWN) {
        sd_error_set(err, "is more '%s' better? Say --higher-is-better or --lower-is-better",
                     metric);
        return NULL;
    }
    judging->verdict->metric = sd_strdup(metric);
    return add_question(judging, (struct sd_question){
                                     .metric = judging->verdict->metric,
                                     .unit = unit ? unit : "",
                                     .cell_number = SD_NO_NAME,
                                     .higher_is_better = direction == SD_HIGHER_IS_BETTER,
                                     .tested = true,
                                 });
}

static int ask_of_table(struct sd_judging *judging, struct sd_error *err)
{
    const struct sd_experiment *experiment = judging->experiment;
    struct sd_question *question =
        ask(judging, experiment->metric, experiment->unit, experiment->direction, err);
    for (size_t i = 0; question && i < judging->verdict->runs.len; i++) {
        const struct sd_entry *entry = &experiment->entries.at[judging->verdict->runs.at[i].entry];
        question->measures[i] = (struct sd_measure){entry->score, 0, entry->resolution};
    }
    return question ? 0 : -1;
}

static int ask_of_spans(struct sd_judging *judging, struct sd_error *err)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_question *question = ask(judging, "GPU span", "s", SD_LOWER_IS_BETTER, err);
    sd_warn(&verdict->warnings, "scored-by-span",
            "the control has no steps, so a run's score is the time from its first GPU work to its "
            "last, warm-up included");
    for (size_t i = 0; question && i < verdict->runs.len; i++) {
        const struct sd_judged_run *run = &verdict->runs.at[i];
        if (evidence_of(run) == GPU_SPAN)
            question->measures[i].value =
                (double)run->summary->gpu.span_ns / (double)run->summary->gpu.ranks * 1e-9;
    }
    return question ? 0 : -1;
}

static const struct sd_step_stats *steps_of(const struct sd_judged_run *run)
{
    return !run->failure && run->summary->steps.count > 0 ? &run->summary->steps : NULL;
}

static struct sd_measure measure_steps(const struct sd_step_stats *steps, bool by_mean)
{
    double root = sqrt((double)steps->count);
    if (by_mean)
        return (struct sd_measure){steps->mean, steps->stdev / root, steps->resolution / root};
    return (struct sd_measure){steps->median, steps->median_se, steps->resolution};
}

/* A run that logged something else than the model's metric cannot be set against it. */
static int check_metric(struct sd_verdict *verdict, const struct sd_judged_run *model,
                        const struct sd_judged_run *run, struct sd_error *err)
{
    const struct sd_step_stats *wanted = steps_of(model), *steps = steps_of(run);
    if (sd_same(wanted->unit, steps->unit) && wanted->direction == steps->direction) {
        if (!sd_same(wanted->metric, steps->metric) &&
            !sd_warned(&verdict->warnings, "different-metrics"))
            sd_warn(&verdict->warnings, "different-metrics",
                    "%s is scored by '%s' but %s by '%s', which may not time the same thing",
                    model->label, wanted->metric, run->label, steps->metric);
        return 1;
    }
    if (run->arm == SD_CONTROL_ARM)
        return sd_fail(err, "%s is scored by '%s' but %s by '%s'; choose one with --metric",
                       model->label, wanted->metric, run->label, steps->metric);
    sd_rule_out(
        &verdict->arms.at[run->arm], SD_WORD_INVALID,
        sd_format("it is scored by '%s' and the control by '%s'", steps->metric, wanted->metric));
    return 0;
}

static int ask_of_steps(struct sd_judging *judging, struct sd_error *err)
{
    struct sd_verdict *verdict = judging->verdict;
    const struct sd_judged_run *model = NULL;
    SD_EACH (run, &verdict->runs) {
        if (!model && run->arm == SD_CONTROL_ARM && steps_of(run))
            model = run;
        verdict->scored_by_mean |= steps_of(run) && steps_of(run)->coarse;
    }
    if (!model)
        return 0;
    const struct sd_step_stats *wanted = steps_of(model);
    struct sd_question *question =
        ask(judging, wanted->metric, wanted->unit, wanted->direction, err);
    if (!question)
        return -1;
    verdict->first_step = wanted->first;
    verdict->last_step = wanted->last;
    SD_EACH (run, &verdict->runs) {
        const struct sd_step_stats *steps = steps_of(run);
        int fits = steps ? check_metric(verdict, model, run, err) : 0;
        if (fits < 0)
            return -1;
        if (!fits)
            continue;
        question->measures[run - verdict->runs.at] = measure_steps(steps, verdict->scored_by_mean);
        verdict->first_step = SD_MIN(verdict->first_step, steps->first);
        verdict->last_step = SD_MAX(verdict->last_step, steps->last);
    }
    return 0;
}

struct cell_index {
    struct sd_names cells, questions;
    size_t first_question;
};

/* The question that a cell answers. Only the control may raise a new one. */
static struct sd_question *question_of(struct sd_judging *judging, struct cell_index *index,
                                       const struct sd_cell *cell, bool may_add)
{
    char *key = sd_format("%s\n%s", cell->cell, cell->metric);
    uint32_t number = may_add ? sd_intern(&index->questions, key)
                              : sd_names_find(&index->questions, key, strlen(key));
    free(key);
    if (number == SD_NO_NAME)
        return NULL;
    if (index->first_question + number < judging->questions.len)
        return &judging->questions.at[index->first_question + number];
    judging->verdict->has_cells = true;
    return add_question(judging, (struct sd_question){
                                     .cell = cell->cell,
                                     .metric = cell->metric,
                                     .unit = cell->unit,
                                     .cell_number = sd_intern(&index->cells, cell->cell),
                                     .higher_is_better = cell->direction == SD_HIGHER_IS_BETTER,
                                     .tested = cell->tested,
                                 });
}

/* Wrong results spoil an arm. Of the control they spoil only the cell, since others need it. */
static bool admit_cell(struct sd_verdict *verdict, const struct sd_judged_run *run,
                       const struct sd_cell *cell)
{
    if (cell->defect && run->arm != SD_CONTROL_ARM)
        sd_rule_out(&verdict->arms.at[run->arm], SD_WORD_INVALID,
                    sd_format("%s at %s in %s", cell->defect, cell->cell, run->label));
    else if (cell->defect)
        sd_warn(&verdict->warnings, "control-defect",
                "%s: the control's faulty cells are left out: %s", run->label, cell->defect);
    return cell->value > 0 && !(cell->defect && run->arm == SD_CONTROL_ARM);
}

static int take_cells(struct sd_judging *judging, struct cell_index *index, size_t number,
                      struct sd_error *err)
{
    struct sd_verdict *verdict = judging->verdict;
    const struct sd_judged_run *run = &verdict->runs.at[number];
    SD_EACH (cell, &run->summary->log.cells) {
        bool admitted = admit_cell(verdict, run, cell);
        struct sd_question *question =
            question_of(judging, index, cell, run->arm == SD_CONTROL_ARM);
        if (question && admitted)
            question->measures[number] = (struct sd_measure){cell->value, 0, cell->resolution};
        if (judging->questions.len * verdict->runs.len > MEASURE_LIMIT)
            return sd_fail(err, "cells times runs come to more than %zu", MEASURE_LIMIT);
    }
    return 0;
}

static int ask_of_cells(struct sd_judging *judging, struct sd_error *err)
{
    struct cell_index index = {.first_question = judging->questions.len};
    int rc = 0;
    SD_EACH (arm, &judging->verdict->arms)
        for (size_t i = 0; rc == 0 && i < arm->members.len; i++)
            rc = take_cells(judging, &index, arm->members.at[i], err);
    sd_names_free(&index.cells);
    sd_names_free(&index.questions);
    return rc;
}

static int ask_of_evidence(struct sd_judging *judging, enum evidence evidence, struct sd_error *err)
{
    if (judging->experiment->metric)
        return ask_of_table(judging, err);
    if (evidence == GPU_SPAN)
        return ask_of_spans(judging, err);
    if (evidence == COUNTS)
        return 0;
    return ask_of_steps(judging, err) < 0 ? -1 : ask_of_cells(judging, err);
}

int sd_pose_questions(struct sd_judging *judging, struct sd_error *err)
{
    struct sd_verdict *verdict = judging->verdict;
    enum evidence evidence = enrol_runs(verdict);
    const struct sd_arm *control = &verdict->arms.at[SD_CONTROL_ARM];
    if (control->runs == 0)
        return sd_fail(err, "the control, '%s', has no usable run: %s", control->name,
                       control->reason);
    if (ask_of_evidence(judging, evidence, err) < 0)
        return -1;
    if (judging->questions.len * verdict->arms.len * control->members.len > MEASURE_LIMIT)
        return sd_fail(err, "control runs times arms times cells come to more than %zu",
                       MEASURE_LIMIT);
    return 0;
}
