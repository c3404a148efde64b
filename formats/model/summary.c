#include "formats/model/summary.h"

#include <math.h>

void sd_summary_free(struct sd_summary *summary)
{
    free(summary->path);
    sd_strings_free(&summary->formats);
    sd_facts_free(&summary->facts);
    sd_facts_free(&summary->launched);
    sd_facts_free(&summary->seen);
    sd_warnings_free(&summary->warnings);
    sd_step_stats_free(&summary->steps);
    sd_log_free(&summary->log);
    SD_EACH (rank, &summary->ranks)
        free(rank->host);
    sd_vec_free(&summary->ranks);
    sd_vec_free(&summary->collectives);
    for (int lane = 0; lane < SD_SKETCH_LANES; lane++)
        sd_vec_free(&summary->typical_step.lanes[lane]);
    SD_EACH (group, &summary->call_groups) {
        free(group->communicator);
        free(group->algorithm);
        free(group->protocol);
    }
    sd_vec_free(&summary->call_groups);
    SD_EACH (totals, &summary->breakdowns) {
        SD_EACH (total, &totals->rows) {
            free(total->name);
            free(total->short_name);
        }
        sd_vec_free(&totals->rows);
    }
    sd_vec_free(&summary->breakdowns);
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        sd_vec_free(&summary->memory.peaks[figure].live);
    sd_vec_free(&summary->memory.by_rank);
    sd_vec_free(&summary->memory.by_step);
    sd_vec_free(&summary->stragglers);
    *summary = (struct sd_summary){0};
}

const struct sd_totals *sd_totals_of(const struct sd_summary *summary,
                                     const struct sd_breakdown *breakdown)
{
    SD_EACH (totals, &summary->breakdowns)
        if (totals->breakdown == breakdown)
            return totals;
    return NULL;
}

double sd_per_rank_step(const struct sd_summary *summary, int64_t total)
{
    int64_t divisor = summary->gpu.rank_steps;
    return total == SD_UNKNOWN || !divisor ? NAN : (double)total / (double)divisor;
}

const struct sd_totals *sd_summary_totals(const struct sd_summary *summary,
                                          enum sd_breakdown_role role)
{
    SD_EACH (totals, &summary->breakdowns)
        if (totals->breakdown->role == role)
            return totals;
    return NULL;
}

enum sd_cause sd_cause_of_row(const char *name, const char **scope)
{
    const char *separator = name ? strstr(name, SD_CAUSE_SEPARATOR) : NULL;
    *scope = separator ? separator + strlen(SD_CAUSE_SEPARATOR) : NULL;
    enum sd_cause cause = name ? 0 : SD_CAUSE_UNKNOWN;
    while (cause < SD_CAUSE_UNKNOWN && !sd_starts_with(name, sd_cause_name(cause)))
        cause++;
    return cause;
}

/* The factor by which the time between steps must grow, less one. */
static double missing_gaps(const struct sd_gpu_totals *gpu, double gaps_a_step)
{
    double gaps = (double)gpu->step_gaps;
    return isnan(gaps_a_step) || !gpu->step_gaps
               ? 0
               : (gaps_a_step * (double)gpu->rank_steps - gaps) / gaps;
}

double sd_idle_ns(const struct sd_gpu_totals *gpu, double gaps_a_step)
{
    return (double)gpu->part_ns[SD_PART_IDLE] +
           (double)gpu->step_gap_ns * missing_gaps(gpu, gaps_a_step);
}

double sd_row_idle_ns(const struct sd_gpu_totals *gpu, const struct sd_total *row,
                      double gaps_a_step)
{
    return (double)row->measures[SD_MEASURE_IDLE] +
           (double)row->between_steps_ns * missing_gaps(gpu, gaps_a_step);
}

double sd_cause_idle_ns(const struct sd_summary *summary, enum sd_cause cause, double gaps_a_step)
{
    const struct sd_totals *causes = sd_summary_totals(summary, SD_ROLE_CAUSES);
    if (!causes)
        return NAN;
    double ns = 0;
    const char *scope;
    SD_EACH (row, &causes->rows)
        if (sd_cause_of_row(row->name, &scope) == cause)
            ns += sd_row_idle_ns(&summary->gpu, row, gaps_a_step);
    return ns;
}
