/* The counted lines of a log. */
#include "analyze/report/sections.h"

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    const struct sd_log *log = &summary->log;
    cJSON *counts = sd_json_add_list(json, "counts");
    SD_EACH (count, &log->counts) {
        cJSON *item = sd_json_add_object(counts, NULL);
        sd_json_add_text(item, "text", count->text);
        sd_json_add_integer(item, "count", count->count);
        sd_json_add_real(item, "per_hour", count->per_hour);
        sd_json_add_bool(item, "is_error", count->is_error);
    }
    if (log->hours > 0)
        sd_json_add_real(json, "hours", log->hours);
    else
        sd_json_add_null(json, "hours");
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    if (!summary->log.counts.len)
        return;
    struct sd_grid *grid = sd_add_grid(document, "log lines|>count|>per hour");
    SD_EACH (count, &summary->log.counts) {
        sd_put_toned(grid, count->is_error ? SD_TONE_BAD : SD_TONE_PLAIN, count->text);
        sd_put(grid, sd_count((double)count->count).text);
        sd_put(grid, sd_count(count->per_hour).text);
    }
}

static void put_count(struct sd_grid *grid, const struct sd_log *log, const char *text)
{
    int64_t lines = 0;
    SD_EACH (count, &log->counts)
        lines += sd_same(count->text, text) ? count->count : 0;
    sd_put(grid, sd_count((double)lines).text);
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    (void)sides;
    if (!diff->base->log.counts.len && !diff->new->log.counts.len)
        return;
    struct sd_names texts = {0};
    SD_EACH (count, &diff->base->log.counts)
        sd_intern(&texts, count->text);
    SD_EACH (count, &diff->new->log.counts)
        sd_intern(&texts, count->text);
    struct sd_grid *grid = sd_add_grid(document, "log lines|>base|>new");
    for (uint32_t i = 0; i < sd_names_count(&texts); i++) {
        sd_put(grid, sd_name(&texts, i));
        put_count(grid, &diff->base->log, sd_name(&texts, i));
        put_count(grid, &diff->new->log, sd_name(&texts, i));
    }
    sd_names_free(&texts);
}

const struct sd_section sd_counts_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_page = show_change,
    .is_of_single_runs = true,
};
