/* What goes with a verdict: memory, figures only shown, engagement, and where the time went. */
#include <math.h>

#include "analyze/compare/verdict/judging.h"

typedef SD_VEC(const struct sd_summary *) summaries;

/* Figures are never mixed, so take the one that the most runs have. */
static enum sd_memory_figure commonest_figure(const struct sd_verdict *verdict)
{
    enum sd_memory_figure commonest = SD_MEMORY_FIGURES;
    size_t most = 0;
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        size_t runs = 0;
        SD_EACH (run, &verdict->runs)
            runs += run->summary && !run->failure &&
                    run->summary->memory.peaks[figure].bytes != SD_UNKNOWN;
        if (runs > most) {
            most = runs;
            commonest = (enum sd_memory_figure)figure;
        }
    }
    return commonest;
}

static void find_peaks(struct sd_verdict *verdict)
{
    verdict->memory_figure = commonest_figure(verdict);
    SD_EACH (run, &verdict->runs) {
        if (verdict->memory_figure != SD_MEMORY_FIGURES)
            run->peak_bytes = run->summary
                                  ? run->summary->memory.peaks[verdict->memory_figure].bytes
                                  : SD_UNKNOWN;
        struct sd_arm *arm = &verdict->arms.at[run->arm];
        if (!run->failure || arm->runs == 0)
            arm->peak_bytes = SD_MAX(arm->peak_bytes, run->peak_bytes);
    }
    const struct sd_arm *control = &verdict->arms.at[SD_CONTROL_ARM];
    SD_EACH (arm, &verdict->arms)
        if (arm != control && arm->peak_bytes != SD_UNKNOWN && control->peak_bytes != SD_UNKNOWN)
            arm->peak_change_bytes = arm->peak_bytes - control->peak_bytes;
}

static double median_shown(const struct sd_verdict *verdict, const struct sd_arm *arm,
                           const struct sd_shown_figure *wanted)
{
    sd_values values = {0};
    SD_EACH (member, &arm->members)
        SD_EACH (figure, &verdict->runs.at[*member].summary->steps.shown)
            if (sd_same(figure->label, wanted->label) && sd_same(figure->unit, wanted->unit))
                sd_push(&values, figure->median);
    double median = sd_median_of(&values);
    sd_vec_free(&values);
    return median;
}

void sd_describe_arms(struct sd_verdict *verdict)
{
    find_peaks(verdict);
    const struct sd_arm *control = &verdict->arms.at[SD_CONTROL_ARM];
    SD_EACH (arm, &verdict->arms) {
        const struct sd_summary *first =
            arm->runs > 0 ? verdict->runs.at[arm->members.at[0]].summary : NULL;
        if (!first)
            continue;
        SD_EACH (figure, &first->steps.shown)
            sd_push(&arm->shown, (struct sd_shown){figure->label, figure->unit,
                                                   median_shown(verdict, arm, figure),
                                                   median_shown(verdict, control, figure)});
    }
}

typedef SD_VEC(size_t) run_numbers;

/* The runs of a side that its steps were judged on; for cells, all of them. */
static void choose_runs(const struct sd_arm *arm, const struct sd_comparison *comparison,
                        const sd_dots *dots, run_numbers *runs)
{
    if (!comparison->cell)
        SD_EACH (dot, dots)
            if (!dot->set_aside)
                sd_push(runs, dot->run);
    if (runs->len == 0)
        SD_EACH (member, &arm->members)
            sd_push(runs, *member);
}

/* Controls of waves that the arm was not in would bring their drift into the split. */
static void keep_shared_waves(const struct sd_verdict *verdict, const run_numbers *treated,
                              run_numbers *controls)
{
    bool *shared = sd_alloc((size_t)verdict->waves + 1, sizeof *shared), traced = false;
    SD_EACH (run, treated)
        shared[verdict->runs.at[*run].wave_number] = true;
    SD_EACH (run, controls)
        traced |= shared[verdict->runs.at[*run].wave_number] &&
                  verdict->runs.at[*run].summary->gpu.ranks > 0;
    size_t kept = 0;
    SD_EACH (run, controls)
        if (!traced || shared[verdict->runs.at[*run].wave_number])
            controls->at[kept++] = *run;
    controls->len = kept;
    free(shared);
}

static struct sd_diff *diff_sides(const struct sd_judging *judging, const struct sd_arm *arm,
                                  const run_numbers sides[SD_ROLES])
{
    summaries lists[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++)
        SD_EACH (run, &sides[role])
            sd_push(&lists[role], judging->verdict->runs.at[*run].summary);
    struct sd_diff *diff = sd_alloc(1, sizeof *diff);
    sd_diff_sides((struct sd_side){lists[SD_CONTROL].at, lists[SD_CONTROL].len},
                  (struct sd_side){lists[SD_TREATED].at, lists[SD_TREATED].len}, arm->name,
                  &judging->criteria->expectations, diff);
    for (int role = 0; role < SD_ROLES; role++)
        sd_vec_free(&lists[role]);
    return diff;
}

/* Of one part of a step, or of the whole span if `part` is SD_PARTS. */
static struct sd_confidence_interval part_interval(const struct sd_verdict *verdict,
                                                   const run_numbers sides[SD_ROLES], int part,
                                                   int64_t delta_ns)
{
    sd_observations observations = {0};
    size_t traced[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (number, &sides[role]) {
            const struct sd_judged_run *run = &verdict->runs.at[*number];
            const struct sd_gpu_totals *gpu = &run->summary->gpu;
            double ns = sd_per_rank_step(run->summary,
                                         part == SD_PARTS ? gpu->span_ns : gpu->part_ns[part]);
            if (isnan(ns))
                continue;
            traced[role]++;
            sd_push(&observations, (struct sd_observation){.value = ns,
                                                           .role = (enum sd_role)role,
                                                           .wave = run->wave_number});
        }
    }
    double half_width = NAN;
    if (traced[SD_CONTROL] > 0 && traced[SD_TREATED] > 0) {
        struct sd_contrast contrast = sd_contrast_of(&observations);
        struct sd_risk risk = {.alpha = verdict->alpha, .tests = 1};
        /* The diff takes plain means, which differ a little where waves are uneven. */
        half_width =
            sd_infer(&contrast, risk).half_width + fabs(contrast.difference - (double)delta_ns);
    }
    sd_vec_free(&observations);
    return (struct sd_confidence_interval){(double)delta_ns - half_width,
                                           (double)delta_ns + half_width};
}

static void heed_diff(struct sd_verdict *verdict, struct sd_arm *arm)
{
    const struct sd_diff *diff = arm->diff;
    sd_warn_all(&verdict->warnings, arm->name, &diff->warnings);
    if (diff->comparability.obstacle)
        sd_rule_out(arm, SD_WORD_INVALID, sd_strdup(diff->comparability.obstacle));
    if (diff->engagement.engaged == SD_ENGAGED_NO)
        sd_rule_out(arm, SD_WORD_NOT_ENGAGED, NULL);
}

void sd_explain_arm(struct sd_judging *judging, size_t number)
{
    struct sd_verdict *verdict = judging->verdict;
    struct sd_arm *arm = &verdict->arms.at[number];
    if (arm->runs == 0 || !verdict->runs.at[arm->members.at[0]].summary)
        return;
    const struct sd_comparison *comparison = &verdict->comparisons.at[arm->first_comparison];
    run_numbers sides[SD_ROLES] = {0};
    choose_runs(&verdict->arms.at[SD_CONTROL_ARM], comparison, &comparison->control_dots,
                &sides[SD_CONTROL]);
    choose_runs(arm, comparison, &comparison->dots, &sides[SD_TREATED]);
    keep_shared_waves(verdict, &sides[SD_TREATED], &sides[SD_CONTROL]);
    arm->diff = diff_sides(judging, arm, sides);
    heed_diff(verdict, arm);
    if (arm->diff->has_gpu) {
        arm->span_interval_ns = part_interval(verdict, sides, SD_PARTS, arm->diff->span.delta_ns);
        for (int part = 0; part < SD_PARTS; part++)
            arm->part_intervals_ns[part] =
                part_interval(verdict, sides, part, arm->diff->parts[part].delta_ns);
    }
    for (int role = 0; role < SD_ROLES; role++)
        sd_vec_free(&sides[role]);
}
