/* What is wrong with single runs, and with their settings. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"
#include "analyze/launch/settings/lint.h"

/* Of more runs than this with warnings of one code, only the first are quoted. */
enum {
    RUNS_QUOTED = 2
};

struct tally {
    const char *code;
    size_t runs;
    const struct sd_judged_run *latest;
};

struct tallies {
    struct sd_names codes;
    SD_VEC(struct tally) of;
};

/* Counts a run under a code, and says whether its warning is still to be quoted. */
static bool admit(struct tallies *tallies, const char *code, const struct sd_judged_run *run)
{
    uint32_t number = sd_intern(&tallies->codes, code);
    if (number == tallies->of.len)
        sd_push(&tallies->of, (struct tally){code});
    struct tally *tally = &tallies->of.at[number];
    tally->runs += tally->latest != run;
    tally->latest = run;
    return tally->runs <= RUNS_QUOTED;
}

static void quote_runs(struct sd_verdict *verdict)
{
    struct tallies tallies = {0};
    SD_EACH (run, &verdict->runs) {
        bool spoils_less_than_its_arm = run->failure && verdict->arms.at[run->arm].runs > 0;
        if (spoils_less_than_its_arm && admit(&tallies, "failed-run", run))
            sd_warn(&verdict->warnings, "failed-run", "%s failed, and is left out: %s", run->label,
                    run->failure);
        if (run->failure || !run->summary)
            continue;
        SD_EACH (warning, &run->summary->warnings)
            if (admit(&tallies, warning->code, run))
                sd_warn(&verdict->warnings, warning->code, "%s: %s", run->label, warning->message);
    }
    SD_EACH (tally, &tallies.of)
        if (tally->runs > RUNS_QUOTED)
            sd_warn(&verdict->warnings, tally->code, "'%s' applies to %zu more run%s, last %s",
                    tally->code, tally->runs - RUNS_QUOTED,
                    sd_plural((long long)(tally->runs - RUNS_QUOTED)), tally->latest->label);
    sd_names_free(&tallies.codes);
    sd_vec_free(&tallies.of);
}

static void name_stalled(struct sd_verdict *verdict, const struct sd_comparison *comparison,
                         const sd_dots *dots, double score, bool *named)
{
    SD_EACH (dot, dots) {
        if (!dot->set_aside || named[dot->run])
            continue;
        named[dot->run] = true;
        sd_warn(&verdict->warnings, "stalled-run",
                "%s stalled, and is set aside: it is %+.1f%% from its arm's other runs%s%s",
                verdict->runs.at[dot->run].label, 100 * (dot->score / score - 1),
                comparison->cell ? " at " : "", comparison->cell ? comparison->cell : "");
    }
}

static void warn_of_stalled_runs(struct sd_verdict *verdict)
{
    bool *named = sd_alloc(verdict->runs.len, sizeof *named);
    SD_EACH (comparison, &verdict->comparisons) {
        name_stalled(verdict, comparison, &comparison->control_dots, comparison->control_score,
                     named);
        name_stalled(verdict, comparison, &comparison->dots, comparison->score, named);
    }
    free(named);
}

/* Step time often changes as a job goes on, so other steps are another question. */
static void warn_of_other_steps(struct sd_verdict *verdict)
{
    const struct sd_judged_run *model = NULL;
    SD_EACH (run, &verdict->runs) {
        if (run->failure || !run->summary || run->summary->steps.count == 0)
            continue;
        model = model ? model : run;
        const struct sd_step_stats *a = &model->summary->steps, *b = &run->summary->steps;
        double shared =
            fmin((double)a->last, (double)b->last) - fmax((double)a->first, (double)b->first) + 1;
        double spanned =
            fmax((double)a->last, (double)b->last) - fmin((double)a->first, (double)b->first) + 1;
        if (shared >= 0.75 * spanned)
            continue;
        sd_warn(&verdict->warnings, "different-steps",
                "%s is scored on steps %lld-%lld but %s on %lld-%lld; --steps can choose the same",
                model->label, (long long)a->first, (long long)a->last, run->label,
                (long long)b->first, (long long)b->last);
        return;
    }
}

/* A fault that the control has is named once, however many arms inherit it. */
static void warn_of_settings(struct sd_verdict *verdict)
{
    sd_warnings controls = {0};
    for (size_t arm = 0; arm < verdict->arms.len; arm++) {
        sd_warnings own = {0};
        SD_EACH (run, &verdict->runs)
            if (run->arm == arm && run->summary)
                sd_warn_of_settings(&run->summary->facts, NULL, &own);
        SD_EACH (warning, &own) {
            bool inherited = false;
            SD_EACH (known, &controls)
                inherited |= sd_same(known->message, warning->message);
            if (!inherited)
                sd_warn(&verdict->warnings, warning->code, "%s: %s", verdict->arms.at[arm].name,
                        warning->message);
        }
        if (arm == SD_CONTROL_ARM)
            controls = own;
        else
            sd_warnings_free(&own);
    }
    sd_warnings_free(&controls);
}

void sd_warn_of_runs(struct sd_judging *judging)
{
    struct sd_verdict *verdict = judging->verdict;
    warn_of_stalled_runs(verdict);
    warn_of_other_steps(verdict);
    if (!judging->experiment->metric)
        warn_of_settings(verdict);
    quote_runs(verdict);
}
