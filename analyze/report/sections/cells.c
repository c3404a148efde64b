/* The cells of a benchmark. */
#include "analyze/report/sections.h"

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    cJSON *cells = sd_json_add_list(json, "cells");
    SD_EACH (cell, &summary->log.cells) {
        cJSON *item = sd_json_add_object(cells, NULL);
        sd_json_add_text(item, "cell", cell->cell);
        sd_json_add_text(item, "metric", cell->metric);
        sd_json_add_text(item, "unit", cell->unit);
        sd_json_add_real(item, "value", cell->value);
        sd_direction_json(item, cell->direction);
        sd_json_add_bool(item, "tested", cell->tested);
        sd_json_add_text(item, "defect", cell->defect);
    }
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    const struct sd_log *log = &summary->log;
    if (!log->cells.len)
        return;
    struct sd_names rows = {0}, columns = {0};
    struct sd_grid *grid = sd_add_grid(document, "cell");
    sd_set_importance(document, SD_IMPORTANT);
    SD_EACH (cell, &log->cells) {
        sd_intern(&rows, cell->cell);
        if (sd_intern(&columns, cell->metric) + 1 == grid->columns.len)
            sd_grid_column(grid, SD_COLUMN_NUMBER, cell->metric);
    }
    sd_grid_columns(grid, "defect");
    size_t width = sd_names_count(&columns), height = sd_names_count(&rows);
    const struct sd_cell **table = sd_alloc(width * height, sizeof(const struct sd_cell *));
    SD_EACH (cell, &log->cells)
        table[sd_intern(&rows, cell->cell) * width + sd_intern(&columns, cell->metric)] = cell;
    for (uint32_t row = 0; row < height; row++) {
        const char *defect = NULL;
        sd_put(grid, sd_name(&rows, row));
        for (size_t column = 0; column < width; column++) {
            const struct sd_cell *cell = table[row * width + column];
            sd_put(grid, cell ? sd_score(cell->value, cell->unit).text : NULL);
            defect = cell && cell->defect ? cell->defect : defect;
        }
        sd_put_toned(grid, SD_TONE_BAD, defect ? defect : "");
    }
    free(table);
    sd_names_free(&rows);
    sd_names_free(&columns);
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    cJSON *cells = sd_json_add_list(json, "cells");
    SD_EACH (change, &diff->cells) {
        cJSON *item = sd_json_add_object(cells, NULL);
        sd_json_add_text(item, "cell", change->base->cell);
        sd_json_add_text(item, "metric", change->base->metric);
        sd_json_add_text(item, "unit", change->base->unit);
        sd_json_add_pair(item, "value", (struct sd_pair){change->base->value, change->new->value});
        sd_json_add_real(item, "change_pct", change->change_pct);
    }
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    (void)sides;
    if (!diff->cells.len)
        return;
    struct sd_grid *grid = sd_add_grid(document, "cell|metric|>base|>new|>change");
    sd_set_importance(document, SD_IMPORTANT);
    SD_EACH (cell, &diff->cells) {
        struct sd_scale scale = sd_score_scale(cell->base->value, cell->base->unit);
        sd_put(grid, cell->base->cell);
        sd_put(grid, cell->base->metric);
        sd_put(grid, sd_scaled(cell->base->value, scale).text);
        sd_put(grid, sd_scaled(cell->new->value, scale).text);
        enum sd_rise rise = sd_rise_of(cell->base->metric, cell->base->unit, cell->base->direction);
        sd_put(grid, sd_speed_field(cell->change_pct, rise).text);
    }
}

const struct sd_section sd_cells_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
    .is_of_single_runs = true,
};
