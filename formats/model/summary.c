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
    sd_vec_free(&summary->collectives);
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

const struct sd_collective *sd_summary_collective(const struct sd_summary *summary, enum sd_op op)
{
    SD_EACH (collective, &summary->collectives)
        if (collective->op == op)
            return collective;
    return NULL;
}

double sd_per_rank_step(const struct sd_summary *summary, int64_t total)
{
    int64_t divisor = summary->gpu.rank_steps;
    return total == SD_UNKNOWN || !divisor ? NAN : (double)total / (double)divisor;
}

double sd_idle_ns(const struct sd_gpu_totals *gpu, double gaps_a_step)
{
    double idle = (double)gpu->part_ns[SD_PART_IDLE], gaps = (double)gpu->step_gaps;
    if (isnan(gaps_a_step) || !gpu->step_gaps)
        return idle;
    return idle + (double)gpu->step_gap_ns * (gaps_a_step * (double)gpu->rank_steps - gaps) / gaps;
}
