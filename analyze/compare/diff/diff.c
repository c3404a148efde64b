#include "analyze/compare/diff/diff.h"

#include <math.h>

#include "analyze/compare/diff/clocks.h"
#include "analyze/compare/diff/work.h"

double sd_change_pct(struct sd_pair pair)
{
    return pair.base > 0 ? (pair.new / pair.base - 1) * 100 : NAN;
}

/* Returns the mean if any run is scored by it, as a coarsely rounded log is; else the runs' own. */
static enum sd_statistic common_statistic(struct sd_side side, enum sd_statistic so_far)
{
    for (size_t i = 0; i < side.count; i++)
        if (side.runs[i]->steps.count && so_far != SD_MEAN)
            so_far = side.runs[i]->steps.scored_by;
    return so_far;
}

static double score_of(struct sd_side side, enum sd_statistic statistic)
{
    double sum = 0, runs = 0;
    for (size_t i = 0; i < side.count; i++) {
        const struct sd_step_stats *steps = &side.runs[i]->steps;
        if (steps->count) {
            sum += statistic == SD_MEAN ? steps->mean : steps->score;
            runs++;
        }
    }
    return runs > 0 ? sum / runs : NAN;
}

/* Durations can be compared whatever their names. Series without a unit need the same name. */
static bool measure_alike(const struct sd_step_stats *a, const struct sd_step_stats *b)
{
    return sd_same(a->unit, b->unit) && (*a->unit || strcasecmp(a->metric, b->metric) == 0);
}

static void compare_steps(struct sd_side base, struct sd_side new, struct sd_diff *diff)
{
    const struct sd_step_stats *before = &diff->base->steps, *after = &diff->new->steps;
    diff->scored_by = common_statistic(new, common_statistic(base, SD_MEDIAN));
    diff->score = (struct sd_pair){score_of(base, diff->scored_by), score_of(new, diff->scored_by)};
    diff->mean = (struct sd_pair){score_of(base, SD_MEAN), score_of(new, SD_MEAN)};
    if (!before->count || !after->count)
        return;
    if (!measure_alike(before, after)) {
        sd_warn(&diff->warnings, SD_WARN_DIFFERENT_METRICS,
                "one run logs %s and the other %s, so their steps are not compared; name a series "
                "that both have with --metric",
                before->metric, after->metric);
        return;
    }
    diff->change_pct = sd_change_pct(diff->score);
    if (!sd_same(before->unit, "s"))
        return;
    diff->step_delta_ns = sd_whole_ns((diff->score.new - diff->score.base) * 1e9);
    if (diff->has_gpu && diff->per_step)
        diff->residual_ns = diff->step_delta_ns - diff->span.delta_ns;
}

static const struct sd_memory_peak *highest_peak(struct sd_side side, int figure)
{
    const struct sd_memory_peak *highest = NULL;
    for (size_t i = 0; i < side.count; i++) {
        const struct sd_memory_peak *peak = &side.runs[i]->memory.peaks[figure];
        if (peak->bytes != SD_UNKNOWN && (!highest || peak->bytes > highest->bytes))
            highest = peak;
    }
    return highest;
}

static void compare_memory(struct sd_side base, struct sd_side new, struct sd_diff *diff)
{
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        const struct sd_memory_peak *before = highest_peak(base, figure);
        const struct sd_memory_peak *after = highest_peak(new, figure);
        if (before && after)
            diff->memory[figure] =
                (struct sd_memory_change){before, after, after->bytes - before->bytes};
    }
}

static void compare_cells(struct sd_diff *diff)
{
    const struct sd_log *base = &diff->base->log, *new = &diff->new->log;
    struct sd_names keys = {0};
    size_t *place_in_new = sd_alloc(new->cells.len, sizeof *place_in_new);
    for (size_t i = 0; i < new->cells.len; i++)
        place_in_new[sd_number_cell(&keys, &new->cells.at[i])] = i;
    size_t new_keys = sd_names_count(&keys);
    SD_EACH (before, &base->cells) {
        uint32_t number = sd_number_cell(&keys, before);
        if (number >= new_keys)
            continue;
        const struct sd_cell *after = &new->cells.at[place_in_new[number]];
        double change_pct = sd_change_pct((struct sd_pair){before->value, after->value});
        sd_push(&diff->cells, (struct sd_cell_change){before, after, change_pct});
    }
    size_t unmatched = sd_names_count(&keys) - SD_MIN(diff->cells.len, sd_names_count(&keys));
    if (unmatched)
        sd_warn(&diff->warnings, SD_WARN_UNMATCHED_CELLS,
                "%zu benchmark result%s in only one of the runs, and cannot be compared", unmatched,
                unmatched == 1 ? " is" : "s are");
    free(place_in_new);
    sd_names_free(&keys);
}

static void warn_of_limits(struct sd_side base, struct sd_side new, struct sd_diff *diff)
{
    if (diff->comparability.obstacle)
        sd_warn(&diff->warnings, SD_WARN_NOT_COMPARABLE, "the runs are not comparable: %s",
                diff->comparability.obstacle);
    else if (sd_side_has_gpu_work(base) != sd_side_has_gpu_work(new))
        sd_warn(&diff->warnings, SD_WARN_TRACE_ON_ONE_SIDE,
                "only one side has a trace, and tracing may have slowed it; GPU figures are not "
                "compared");
    if (diff->incomplete)
        sd_warn(
            &diff->warnings, SD_WARN_INCOMPLETE_TRACE,
            "some GPU work was not recorded, so a lower GPU time may be missing work rather than "
            "a speed-up");
}

void sd_diff_sides(struct sd_side base, struct sd_side new, const char *new_name,
                   const sd_expectations *expectations, struct sd_diff *diff)
{
    *diff = (struct sd_diff){.base = base.runs[0],
                             .new = new.runs[0],
                             .change_pct = NAN,
                             .gaps_a_step = NAN,
                             .step_delta_ns = SD_UNKNOWN,
                             .residual_ns = SD_UNKNOWN};
    sd_check_comparable(base, new, &diff->comparability);
    sd_check_engagement(base, new, new_name, expectations, &diff->engagement, &diff->warnings);
    if (sd_side_has_gpu_work(base) && sd_side_has_gpu_work(new))
        sd_diff_work(base, new, diff);
    SD_EACH (totals, &diff->base->breakdowns)
        if (!diff->has_gpu && totals->breakdown->role == SD_ROLE_LIST)
            sd_push(&diff->breakdowns, (struct sd_breakdown_change){totals->breakdown});
    compare_steps(base, new, diff);
    compare_memory(base, new, diff);
    sd_diff_clocks(base, new, diff);
    compare_cells(diff);
    warn_of_limits(base, new, diff);
}

void sd_diff_free(struct sd_diff *diff)
{
    sd_comparability_free(&diff->comparability);
    sd_engagement_free(&diff->engagement);
    sd_warnings_free(&diff->warnings);
    sd_vec_free(&diff->collectives);
    SD_EACH (change, &diff->call_groups) {
        free(change->base_method);
        free(change->new_method);
    }
    sd_vec_free(&diff->call_groups);
    SD_EACH (change, &diff->breakdowns)
        sd_vec_free(&change->rows);
    sd_vec_free(&diff->breakdowns);
    sd_vec_free(&diff->cells);
}

const struct sd_breakdown_change *sd_diff_breakdown(const struct sd_diff *diff,
                                                    enum sd_breakdown_role role)
{
    SD_EACH (change, &diff->breakdowns)
        if (change->breakdown->role == role)
            return change;
    return NULL;
}
