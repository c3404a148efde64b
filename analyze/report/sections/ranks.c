/* Each rank's GPU time and host, so that a slow node can be named. */
#include <math.h>

#include "analyze/report/sections.h"

enum {
    SHOWN_AT_EACH_END = 3
};

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    cJSON *list = sd_json_add_list(json, "ranks");
    SD_EACH (rank, &summary->ranks) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_integer(item, "rank", rank->rank);
        sd_json_add_text(item, "host", rank->host);
        sd_json_add_integer(item, "compute_ns", rank->part_ns[SD_PART_COMPUTE]);
        sd_json_add_integer(item, "exposed_comm_ns", rank->part_ns[SD_PART_EXPOSED_COMM]);
        sd_json_add_integer(item, "idle_ns", rank->part_ns[SD_PART_IDLE]);
        sd_json_add_real(item, "sm_mhz", rank->telemetry[SD_SM_MHZ]);
        sd_json_add_real(item, "throttled_share", rank->telemetry[SD_THROTTLED_SHARE]);
    }
}

/* A rank that holds the others up computes or idles longer, and they wait in their collectives. */
static int slowest_first(const void *left, const void *right)
{
    const struct sd_rank_totals *a = left, *b = right;
    int order = SD_ORDER(sd_rank_step_ns(b, SD_PART_COMPUTE) + sd_rank_step_ns(b, SD_PART_IDLE),
                         sd_rank_step_ns(a, SD_PART_COMPUTE) + sd_rank_step_ns(a, SD_PART_IDLE));
    return order ? order : SD_ORDER(a->rank, b->rank);
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    size_t count = summary->ranks.len;
    if (count < 2)
        return;
    struct sd_rank_totals *ranks = sd_alloc(count, sizeof *ranks);
    memcpy(ranks, summary->ranks.at, count * sizeof *ranks);
    qsort(ranks, count, sizeof *ranks, slowest_first);
    bool shows_all = count <= SD_MOST_SHOWN_ROWS;
    sd_say(document, SD_BLOCK_HEADING, "GPU time of each rank%s, the slowest first",
           summary->gpu.steps ? " per step" : "");
    struct sd_scale scale = sd_time_scale(sd_per_rank_step(summary, summary->gpu.span_ns));
    struct sd_grid *grid = sd_add_grid(
        document, ">rank|*host|>compute|>exposed communication|>idle|>SM clock|>throttled");
    sd_grid_column(grid, SD_COLUMN_TEXT, "");
    sd_add_part_legend(sd_chart_rows(grid, SD_CHART_BARS, (struct sd_axis){.unit = "s"}));
    for (size_t i = 0; i < count; i++) {
        bool is_median = !shows_all && i == count / 2;
        if (!shows_all && !is_median && i >= SHOWN_AT_EACH_END && i + SHOWN_AT_EACH_END < count)
            continue;
        sd_put(grid, sd_ordinal(ranks[i].rank).text);
        sd_put(grid, ranks[i].host);
        sd_plot_rank(grid->chart, &ranks[i]);
        sd_put(grid, sd_scaled(sd_rank_step_ns(&ranks[i], SD_PART_COMPUTE), scale).text);
        sd_put(grid, sd_scaled(sd_rank_step_ns(&ranks[i], SD_PART_EXPOSED_COMM), scale).text);
        sd_put(grid, sd_scaled(sd_rank_step_ns(&ranks[i], SD_PART_IDLE), scale).text);
        const double *gpu = ranks[i].telemetry;
        sd_put(grid, isnan(gpu[SD_SM_MHZ])
                         ? ""
                         : sd_figure("%s MHz", sd_count(round(gpu[SD_SM_MHZ])).text).text);
        sd_put(grid, isnan(gpu[SD_THROTTLED_SHARE]) ? "" : sd_share(gpu[SD_THROTTLED_SHARE]).text);
        sd_put(grid,
               is_median ? sd_figure("the median of %s", sd_count((double)count).text).text : "");
    }
    free(ranks);
}

const struct sd_section sd_ranks_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
};
