#include "formats/model/step_stats.h"

#include "formats/base/words.h"

const char *sd_statistic_name(enum sd_statistic statistic)
{
    static const char *const names[] = {"median", "mean", "median", "p90", "p99"};
    return names[statistic];
}

const struct sd_series_score *sd_series_score_named(const struct sd_step_stats *stats,
                                                    const char *name)
{
    const struct sd_series_score *found = NULL;
    char *spelled = sd_metric_name(sd_slice_of(name));
    SD_EACH (score, &stats->series)
        if (sd_same(score->name, spelled) ||
            (!found && sd_same_name(sd_slice_of(score->name), spelled)))
            found = score;
    free(spelled);
    return found;
}

void sd_step_stats_free(struct sd_step_stats *stats)
{
    free(stats->metric);
    sd_vec_free(&stats->shown);
    SD_EACH (score, &stats->series)
        free(score->name);
    sd_vec_free(&stats->series);
    free(stats->loss.name);
    sd_vec_free(&stats->loss.points);
    sd_vec_free(&stats->stalls.worst);
    sd_vec_free(&stats->periods);
    sd_vec_free(&stats->points);
    *stats = (struct sd_step_stats){0};
}
