/* Peak GPU memory. */
#include "analyze/report/sections.h"

static void add_peak_bytes(cJSON *json, enum sd_memory_figure figure, int64_t bytes)
{
    char *key = sd_format("%s_peak_bytes", sd_memory_figure_name(figure));
    sd_json_add_integer(json, key, bytes);
    free(key);
}

static void add_peaks_of(cJSON *list, const char *key, int64_t number, const int64_t *peak_bytes)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_integer(json, key, number);
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        add_peak_bytes(json, figure, peak_bytes[figure]);
}

static void add_peak(cJSON *list, enum sd_memory_figure figure, const struct sd_memory_peak *peak)
{
    cJSON *json = sd_json_add_object(list, NULL);
    sd_json_add_text(json, "figure", sd_memory_figure_name(figure));
    sd_json_add_integer(json, "bytes", peak->bytes);
    sd_json_add_integer(json, "rank", peak->rank);
    sd_json_add_integer(json, "step", peak->step);
    cJSON *live = sd_json_add_list(json, "live");
    SD_EACH (blocks, &peak->live) {
        cJSON *item = sd_json_add_object(live, NULL);
        sd_json_add_integer(item, "block_bytes", blocks->bytes_each);
        sd_json_add_integer(item, "count", blocks->count);
    }
}

static void add_summary(cJSON *parent, const struct sd_summary *summary)
{
    const struct sd_memory *memory = &summary->memory;
    bool known = memory->limit_bytes != SD_UNKNOWN;
    for (size_t i = 0; i < SD_MEMORY_FIGURES; i++)
        known |= memory->peaks[i].bytes != SD_UNKNOWN;
    if (!known) {
        sd_json_add_null(parent, "memory");
        return;
    }
    cJSON *json = sd_json_add_object(parent, "memory");
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        add_peak_bytes(json, figure, memory->peaks[figure].bytes);
    sd_json_add_integer(json, "limit_bytes", memory->limit_bytes);
    sd_json_add_integer(json, "peak_rank", memory->peak_rank);
    cJSON *peaks = sd_json_add_list(json, "peaks");
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        if (memory->peaks[figure].bytes != SD_UNKNOWN)
            add_peak(peaks, figure, &memory->peaks[figure]);
    cJSON *by_rank = sd_json_add_list(json, "by_rank");
    SD_EACH (rank, &memory->by_rank)
        add_peaks_of(by_rank, "rank", rank->rank, rank->peak_bytes);
    cJSON *by_step = sd_json_add_list(json, "by_step");
    SD_EACH (step, &memory->by_step)
        add_peaks_of(by_step, "step", step->step, step->peak_bytes);
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    const struct sd_memory *memory = &summary->memory;
    struct sd_grid *grid = NULL;
    const struct sd_memory_peak *explained = NULL;
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        const struct sd_memory_peak *peak = &memory->peaks[figure];
        if (peak->bytes == SD_UNKNOWN)
            continue;
        if (!grid) {
            sd_say(document, SD_BLOCK_HEADING, "GPU memory");
            grid = sd_add_grid(document, "peak HBM|>size|>of the limit|>on rank|>in step");
        }
        sd_put(grid, sd_memory_title(figure));
        sd_put(grid, sd_bytes((double)peak->bytes).text);
        sd_put(grid, sd_share((double)peak->bytes / sd_real(memory->limit_bytes)).text);
        sd_put(grid, sd_ordinal(peak->rank).text);
        sd_put(grid, sd_ordinal(peak->step).text);
        explained = explained || !peak->live.len ? explained : peak;
    }
    if (!explained)
        return;
    sd_say(document, SD_BLOCK_NOTE, "At the peak, %s was %s.",
           sd_bytes((double)explained->bytes).text,
           sd_memory_title((enum sd_memory_figure)(explained - memory->peaks)));
    sd_say_live_blocks(document, explained);
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    cJSON *list = sd_json_add_list(json, "memory");
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        const struct sd_memory_change *change = &diff->memory[figure];
        if (!change->base || !change->new)
            continue;
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "figure", sd_memory_figure_name(figure));
        sd_json_add_integer(item, "delta_bytes", change->delta_bytes);
        sd_json_add_integer(item, "base_bytes", change->base->bytes);
        sd_json_add_integer(item, "new_bytes", change->new->bytes);
        sd_json_add_integer(item, "base_rank", change->base->rank);
        sd_json_add_integer(item, "new_rank", change->new->rank);
        sd_json_add_integer(item, "base_step", change->base->step);
        sd_json_add_integer(item, "new_step", change->new->step);
    }
}

static bool any_peak_moved(const struct sd_diff *diff)
{
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        if (diff->memory[figure].delta_bytes)
            return true;
    return false;
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    if ((!sides->are_single_runs && !any_peak_moved(diff)) ||
        (sides->is_of_verdict && !diff->has_gpu))
        return;
    struct sd_grid *grid = NULL;
    const struct sd_memory_change *moved = NULL;
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        const struct sd_memory_change *change = &diff->memory[figure];
        if (!change->base)
            continue;
        if (!grid) {
            sd_subheading(document, "GPU memory");
            grid = sd_add_sides_grid(document, "peak HBM", sides, ">change");
        }
        sd_put(grid, sd_memory_title(figure));
        sd_put(grid, sd_bytes((double)change->base->bytes).text);
        sd_put(grid, sd_bytes((double)change->new->bytes).text);
        sd_put(grid, sd_bytes_change((double)change->delta_bytes).text);
        moved = moved || !change->delta_bytes ? moved : change;
    }
    if (!moved || (!*sd_peak_place(moved->new).text && !moved->new->live.len))
        return;
    sd_say(document, SD_BLOCK_NOTE, "In %s, the memory %s peaks at %s%s.", sides->new,
           sd_memory_title((enum sd_memory_figure)(moved - diff->memory)),
           sd_bytes((double)moved->new->bytes).text, sd_peak_place(moved->new).text);
    sd_say_live_blocks(document, moved->new);
}

const struct sd_section sd_memory_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
