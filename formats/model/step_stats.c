#include "formats/model/step_stats.h"

void sd_step_stats_free(struct sd_step_stats *stats)
{
    free(stats->metric);
    sd_vec_free(&stats->shown);
    sd_vec_free(&stats->stalls.worst);
    sd_vec_free(&stats->periods);
    sd_vec_free(&stats->points);
    *stats = (struct sd_step_stats){0};
}
