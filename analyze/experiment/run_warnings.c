/* What is wrong with single runs, and with their settings. */
#include <math.h>

#include "analyze/experiment/evaluation.h"
#include "analyze/launch/settings/lint.h"

enum {
    /* Of more runs than this with warnings of one code, only the first are quoted. */
    RUNS_QUOTED = 2,
    SAMPLES_IN_A_TAIL = 10,
};

struct tally {
    const char *code;
    size_t runs;
    const struct sd_measured_run *latest;
};

struct tallies {
    struct sd_names codes;
    SD_VEC(struct tally) of;
};

/* Counts a run under a code, and says whether its warning is still to be quoted. */
static bool admit(struct tallies *tallies, const char *code, const struct sd_measured_run *run)
{
    uint32_t number = sd_intern(&tallies->codes, code);
    if (number == tallies->of.len)
        sd_push(&tallies->of, (struct tally){code});
    struct tally *tally = &tallies->of.at[number];
    /* The arms of an in-run experiment share their run, and its label. */
    tally->runs += !tally->latest || !sd_same(tally->latest->label, run->label);
    tally->latest = run;
    return tally->runs <= RUNS_QUOTED;
}

static void quote_runs(const struct sd_measurements *all, sd_warnings *warnings)
{
    struct tallies tallies = {0};
    SD_EACH (run, &all->runs) {
        bool arm_lives_on = run->failure && all->arms.at[run->arm].usable.len > 0;
        if (arm_lives_on && admit(&tallies, SD_WARN_FAILED_RUN, run))
            sd_warn(warnings, SD_WARN_FAILED_RUN, "%s failed, and is left out: %s", run->label,
                    run->failure);
        if (run->failure || !run->summary)
            continue;
        SD_EACH (warning, &run->summary->warnings)
            if (admit(&tallies, warning->code, run))
                sd_warn(warnings, warning->code, "%s: %s", run->label, warning->message);
    }
    SD_EACH (tally, &tallies.of)
        if (tally->runs > RUNS_QUOTED)
            sd_warn(warnings, tally->code,
                    "the warning '%s' also applies to %zu more run%s, the last of which is %s",
                    tally->code, tally->runs - RUNS_QUOTED,
                    sd_plural((long long)(tally->runs - RUNS_QUOTED)), tally->latest->label);
    sd_names_free(&tallies.codes);
    sd_vec_free(&tallies.of);
}

/* Step time often changes as a job goes on, so runs that are scored on different steps may not
 * compare. */
static void warn_of_other_steps(const struct sd_measurements *all, sd_warnings *warnings)
{
    const struct sd_measured_run *first = NULL;
    SD_EACH (run, &all->runs) {
        if (run->failure || !run->summary || run->summary->steps.count == 0)
            continue;
        first = first ? first : run;
        const struct sd_step_stats *a = &first->summary->steps, *b = &run->summary->steps;
        double shared =
            fmin((double)a->last, (double)b->last) - fmax((double)a->first, (double)b->first) + 1;
        double spanned =
            fmax((double)a->last, (double)b->last) - fmin((double)a->first, (double)b->first) + 1;
        if (shared >= 0.75 * spanned)
            continue;
        sd_warn(warnings, SD_WARN_DIFFERENT_STEPS,
                "%s is scored on steps %lld-%lld but %s on %lld-%lld; --steps can choose the same",
                first->label, (long long)a->first, (long long)a->last, run->label,
                (long long)b->first, (long long)b->last);
        return;
    }
}

/* The share of a run's steps or requests that lie beyond a percentile such as "p99_ttft_ms"; or 0.
 */
static double tail_of(const char *name)
{
    double percentile = name[0] == 'p' ? strtod(name + 1, NULL) : 0;
    return percentile > 50 && percentile < 100 ? 1 - percentile / 100 : 0;
}

static void check_tail(const char *name, double samples, const char *what, sd_warnings *warnings)
{
    double tail = tail_of(name);
    if (tail > 0 && round(samples * tail * 100) < 100 * SAMPLES_IN_A_TAIL &&
        !sd_warned(warnings, SD_WARN_THIN_TAIL))
        sd_warn(warnings, SD_WARN_THIN_TAIL,
                "the %s of a run with %.0f %s is very noisy, so only a large change will show; "
                "give a run %.0f or more",
                name, samples, what, SAMPLES_IN_A_TAIL / tail);
}

static void warn_of_thin_tails(const struct sd_measurements *all, sd_warnings *warnings)
{
    const struct sd_summary *control = all->runs.at[all->arms.at->usable.at[0]].summary;
    if (control && all->first_step != SD_UNKNOWN)
        check_tail(sd_statistic_name(all->scored_by), (double)control->steps.count, "steps",
                   warnings);
    SD_EACH (metric, &all->metrics) {
        if (!control || !metric->cell || metric->use == SD_USE_SHOWN || tail_of(metric->name) == 0)
            continue;
        const struct sd_cell *requests =
            sd_log_field(&control->log, metric->cell, SD_FIELD_COMPLETED);
        if (requests)
            check_tail(metric->name, requests->value, "requests", warnings);
    }
}

/* A fault that the control has is named once, however many arms inherit it. */
static void warn_of_settings(const struct sd_measurements *all, sd_warnings *warnings)
{
    sd_warnings controls = {0};
    for (size_t arm = 0; arm < all->arms.len; arm++) {
        sd_warnings own = {0};
        const sd_run_numbers lists[] = {all->arms.at[arm].usable, all->arms.at[arm].failed};
        for (size_t i = 0; i < SD_COUNT(lists); i++)
            SD_EACH (run, &lists[i])
                if (all->runs.at[*run].summary)
                    sd_warn_of_settings(&all->runs.at[*run].summary->facts, NULL, &own);
        SD_EACH (warning, &own) {
            bool inherited = false;
            SD_EACH (known, &controls)
                inherited |= sd_same(known->message, warning->message);
            if (!inherited)
                sd_warn(warnings, warning->code, "%s: %s", all->arms.at[arm].name,
                        warning->message);
        }
        if (arm == SD_CONTROL_ARM)
            controls = own;
        else
            sd_warnings_free(&own);
    }
    sd_warnings_free(&controls);
}

void sd_warn_of_runs(const struct sd_measurements *all, sd_warnings *warnings)
{
    if (all->round_steps == 0)
        warn_of_other_steps(all, warnings);
    warn_of_thin_tails(all, warnings);
    warn_of_settings(all, warnings);
    quote_runs(all, warnings);
}
