/* What the runs' summaries add: whether an arm is comparable and engaged, and where time went. */
#include <math.h>

#include "analyze/compare/diff/work.h"
#include "analyze/compare/verdict/judging.h"

typedef SD_VEC(const struct sd_summary *) summaries;

/* Lists the runs of a side that its steps were judged on; for cells, all of them. */
static void choose_runs(const struct sd_measured_arm *arm, const struct sd_comparison *comparison,
                        enum sd_role role, sd_run_numbers *runs)
{
    if (!comparison->cell)
        SD_EACH (score, &comparison->scores[role])
            if (!score->set_aside)
                sd_push(runs, score->measurement->run);
    if (runs->len == 0)
        SD_EACH (run, &arm->usable)
            sd_push(runs, *run);
}

/* Controls of waves that the arm was not in would bring their drift into the split. */
static void keep_shared_waves(const struct sd_measurements *all, const sd_run_numbers *treated,
                              sd_run_numbers *controls)
{
    bool *shared = sd_alloc(all->blocks + 1, sizeof *shared), traced = false;
    SD_EACH (run, treated)
        shared[all->runs.at[*run].block] = true;
    SD_EACH (run, controls)
        traced |= shared[all->runs.at[*run].block] && all->runs.at[*run].summary->gpu.ranks > 0;
    size_t kept = 0;
    SD_EACH (run, controls)
        if (!traced || shared[all->runs.at[*run].block])
            controls->at[kept++] = *run;
    controls->len = kept;
    free(shared);
}

static void apply_diff(struct sd_verdict *verdict, struct sd_arm *arm, char *lost_setting)
{
    struct sd_diff *diff = arm->diff;
    sd_warn_all(&verdict->warnings, arm->name, &diff->warnings);
    SD_EACH (difference, &diff->comparability.differences)
        if (sd_same(difference->name, SD_FACT_MODEL))
            sd_warn(&verdict->warnings, SD_WARN_DIFFERENT_MODELS,
                    "%s serves %s and the control %s, so the change compares two different models",
                    arm->name, difference->new, difference->base);
    if (diff->comparability.obstacle)
        sd_rule_out(arm, SD_RESULT_INVALID, sd_strdup(diff->comparability.obstacle));
    if (lost_setting && diff->engagement.engaged == SD_ENGAGED_UNKNOWN)
        diff->engagement.engaged = SD_ENGAGED_NO;
    if (lost_setting || diff->engagement.engaged == SD_ENGAGED_NO)
        sd_rule_out(arm, SD_RESULT_NOT_ENGAGED, lost_setting);
}

/* Drift within a run moves each arm's overall median, so explain the change found round by round.
 */
static void use_paired_change(const struct sd_comparison *comparison, struct sd_diff *diff)
{
    if (isnan(comparison->change_pct) || diff->step_delta_ns == SD_UNKNOWN)
        return;
    diff->change_pct = comparison->change_pct;
    diff->step_delta_ns = sd_whole_ns(diff->score.base * comparison->change_pct / 100 * 1e9);
    if (diff->residual_ns != SD_UNKNOWN)
        diff->residual_ns = diff->step_delta_ns - diff->span.delta_ns;
}

static void diff_sides(struct sd_verdict *verdict, const sd_expectations *expectations,
                       struct sd_arm *arm, const sd_run_numbers sides[SD_ROLES])
{
    summaries lists[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++)
        SD_EACH (run, &sides[role])
            sd_push(&lists[role], verdict->measured->runs.at[*run].summary);
    struct sd_side control = {lists[SD_CONTROL].at, lists[SD_CONTROL].len};
    struct sd_side treated = {lists[SD_TREATED].at, lists[SD_TREATED].len};
    arm->diff = sd_alloc(1, sizeof *arm->diff);
    sd_diff_sides(control, treated, arm->name, expectations, arm->diff);
    if (verdict->design.in_run) {
        use_paired_change(&verdict->comparisons.at[arm->first_comparison], arm->diff);
        sd_check_switching(verdict, arm);
    }
    apply_diff(verdict, arm, sd_find_lost_setting(control, treated));
    for (int role = 0; role < SD_ROLES; role++)
        sd_vec_free(&lists[role]);
}

/* A time that the diff splits off. */
struct slice {
    int part;            /* SD_PARTS for the whole span */
    enum sd_cause cause; /* of idle time; SD_CAUSES for all of the part */
    size_t tests;        /* that share alpha */
};

/* Returns a run's time in that slice, for a rank and step, as the diff counts it. */
static double slice_ns(const struct sd_summary *run, const struct sd_diff *diff, struct slice slice)
{
    const struct sd_gpu_totals *gpu = &run->gpu;
    double idle = slice.cause == SD_CAUSES ? sd_idle_ns(gpu, diff->gaps_a_step)
                                           : sd_cause_idle_ns(run, slice.cause, diff->gaps_a_step);
    double total = slice.part == SD_PARTS       ? (double)gpu->busy_ns + idle
                   : slice.part == SD_PART_IDLE ? idle
                                                : (double)gpu->part_ns[slice.part];
    return total * sd_per_rank_step(run, 1);
}

static double group_ns(const struct sd_round_group *group, struct slice slice)
{
    return slice.cause == SD_CAUSES ? group->part_ns[slice.part] : group->cause_ns[slice.cause];
}

/* Within one run, the differences between the same groups of rounds show the noise. */
static double half_width_in_run(const struct sd_verdict *verdict,
                                const sd_run_numbers sides[SD_ROLES], struct slice slice)
{
    const struct sd_measured_run *runs = verdict->measured->runs.at;
    sd_reals differences = {0};
    SD_EACH (own, &sides[SD_TREATED]) {
        SD_EACH (control, &sides[SD_CONTROL]) {
            size_t count = SD_MIN(runs[*own].groups.len, runs[*control].groups.len);
            for (size_t i = 0; i < count && runs[*own].block == runs[*control].block; i++) {
                double difference = group_ns(&runs[*own].groups.at[i], slice) -
                                    group_ns(&runs[*control].groups.at[i], slice);
                if (!isnan(difference))
                    sd_push(&differences, difference);
            }
        }
    }
    struct sd_shift shift =
        sd_mean_test(&differences, 1, (struct sd_risk){verdict->alpha, slice.tests});
    sd_vec_free(&differences);
    return shift.high - shift.estimate;
}

static struct sd_confidence_interval slice_interval(const struct sd_verdict *verdict,
                                                    const sd_run_numbers sides[SD_ROLES],
                                                    const struct sd_diff *diff, struct slice slice)
{
    double sums[SD_ROLES] = {0};
    sd_observations observations = {0};
    size_t traced[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        SD_EACH (number, &sides[role]) {
            const struct sd_measured_run *run = &verdict->measured->runs.at[*number];
            double ns = slice_ns(run->summary, diff, slice);
            if (isnan(ns))
                continue;
            traced[role]++;
            sums[role] += ns;
            sd_push(&observations, (struct sd_observation){.value = ns,
                                                           .role = (enum sd_role)role,
                                                           .wave = sd_wave_of(verdict, run)});
        }
    }
    double half_width = NAN;
    double delta_ns = slice.cause != SD_CAUSES ? sums[SD_TREATED] / (double)traced[SD_TREATED] -
                                                     sums[SD_CONTROL] / (double)traced[SD_CONTROL]
                      : slice.part == SD_PARTS ? (double)diff->span.delta_ns
                                               : (double)diff->parts[slice.part].delta_ns;
    if (verdict->is_of_this_run) {
        half_width = half_width_in_run(verdict, sides, slice);
    } else if (traced[SD_CONTROL] > 0 && traced[SD_TREATED] > 0) {
        struct sd_contrast contrast = sd_contrast_of(&observations);
        struct sd_risk risk = {.alpha = verdict->alpha, .tests = slice.tests};
        /* The diff takes plain means, which differ a little where waves are uneven. */
        half_width = sd_infer(&contrast, risk).half_width + fabs(contrast.difference - delta_ns);
    }
    sd_vec_free(&observations);
    return (struct sd_confidence_interval){delta_ns - half_width, delta_ns + half_width};
}

/* The report names the largest cause, so the causes that have any time share alpha. */
static void explain_idle_time(const struct sd_verdict *verdict,
                              const sd_run_numbers sides[SD_ROLES], struct sd_arm *arm)
{
    size_t tests = 0;
    for (enum sd_cause cause = 0; cause < SD_CAUSES; cause++) {
        bool has_time = false;
        for (int role = 0; role < SD_ROLES; role++)
            SD_EACH (run, &sides[role])
                has_time |=
                    sd_cause_idle_ns(verdict->measured->runs.at[*run].summary, cause, NAN) > 0;
        tests += has_time;
    }
    /*
     * A lone run takes its noise from the other side, which shows none for a cause that it lacks.
     * So each of its causes gets an interval at least as wide as that of all idle time.
     */
    bool is_lone =
        !verdict->is_of_this_run && SD_MIN(sides[SD_CONTROL].len, sides[SD_TREATED].len) == 1;
    struct sd_confidence_interval idle = arm->part_intervals_ns[SD_PART_IDLE];
    for (enum sd_cause cause = 0; cause < SD_CAUSES && tests > 0; cause++) {
        struct sd_confidence_interval own =
            slice_interval(verdict, sides, arm->diff, (struct slice){SD_PART_IDLE, cause, tests});
        double more = is_lone ? fmax(0, (idle.high - idle.low) - (own.high - own.low)) / 2 : 0;
        arm->cause_intervals_ns[cause] =
            (struct sd_confidence_interval){own.low - more, own.high + more};
    }
}

void sd_explain_arm(struct sd_verdict *verdict, const sd_expectations *expectations,
                    struct sd_arm *arm)
{
    const struct sd_measurements *all = verdict->measured;
    const struct sd_measured_arm *measured = &all->arms.at[arm->number];
    if (arm->runs == 0 || !all->runs.at[measured->usable.at[0]].summary)
        return;
    const struct sd_comparison *comparison = &verdict->comparisons.at[arm->first_comparison];
    sd_run_numbers sides[SD_ROLES] = {0};
    choose_runs(&all->arms.at[SD_CONTROL_ARM], comparison, SD_CONTROL, &sides[SD_CONTROL]);
    choose_runs(measured, comparison, SD_TREATED, &sides[SD_TREATED]);
    if (!verdict->steady)
        keep_shared_waves(all, &sides[SD_TREATED], &sides[SD_CONTROL]);
    diff_sides(verdict, expectations, arm, sides);
    if (arm->diff->has_gpu) {
        arm->span_interval_ns =
            slice_interval(verdict, sides, arm->diff, (struct slice){SD_PARTS, SD_CAUSES, 1});
        for (int part = 0; part < SD_PARTS; part++)
            arm->part_intervals_ns[part] =
                slice_interval(verdict, sides, arm->diff, (struct slice){part, SD_CAUSES, 1});
        explain_idle_time(verdict, sides, arm);
    }
    for (int role = 0; role < SD_ROLES; role++)
        sd_vec_free(&sides[role]);
}
