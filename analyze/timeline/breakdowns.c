#include "analyze/timeline/breakdowns.h"

const struct sd_breakdown *const sd_breakdowns[] = {
    &sd_kernels_breakdown,
    &sd_libraries_breakdown,
    &sd_causes_breakdown,
    &sd_scope_breakdowns[SD_BY_OP],
    &sd_scope_breakdowns[SD_BY_PHASE],
    &sd_scope_breakdowns[SD_BY_MODULE],
    &sd_scope_breakdowns[SD_BY_RANGE],
    NULL,
};

/* The row that a name is adding to. It goes to the table when the name turns up in another step. */
struct sd_tally_cell {
    int64_t row[SD_MOST_COLUMNS];
    uint16_t track;
};

static void store(struct sd_breakdown_tally *tally, const struct sd_tally_cell *cell)
{
    sd_rows_add(sd_profile_table(&tally->profiles[cell->track], tally->breakdown), cell->row);
}

static int64_t *open_cell(struct sd_breakdown_tally *tally, const struct sd_work *work,
                          uint32_t name)
{
    while (tally->recent.len <= name)
        sd_push(&tally->recent, 0);
    uint32_t *recent = &tally->recent.at[name];
    if (!*recent || tally->cells.at[*recent - 1].track != work->track) {
        uint32_t key[] = {work->track, name};
        *recent = sd_names_add(&tally->keys, key, sizeof key) + 1;
        if (*recent > tally->cells.len)
            sd_push(&tally->cells, (struct sd_tally_cell){{work->step, name}, work->track});
    }
    struct sd_tally_cell *cell = &tally->cells.at[*recent - 1];
    if (cell->row[SD_TABLE_STEP] != work->step) {
        store(tally, cell);
        *cell = (struct sd_tally_cell){{work->step, name}, work->track};
    }
    return cell->row + SD_TABLE_MEASURES;
}

/* Nearly always, the name's latest cell is still the right one. */
static inline int64_t *measures_of(struct sd_breakdown_tally *tally, const struct sd_work *work,
                                   uint32_t name)
{
    uint32_t recent = name < tally->recent.len ? tally->recent.at[name] : 0;
    struct sd_tally_cell *cell = recent ? &tally->cells.at[recent - 1] : NULL;
    return cell && cell->track == work->track && cell->row[SD_TABLE_STEP] == work->step
               ? cell->row + SD_TABLE_MEASURES
               : open_cell(tally, work, name);
}

void sd_tally_idle(struct sd_breakdown_tally *tally, const struct sd_idle_gap *gap, uint32_t name,
                   int64_t ns)
{
    const struct sd_work *work = gap->work;
    if (name == SD_NO_NAME)
        return;
    if (!gap->is_lead) {
        sd_add(&measures_of(tally, work, name)[SD_MEASURE_IDLE], ns);
        return;
    }
    struct sd_tally_cell lead = {{work->step, name}, work->track};
    lead.row[SD_TABLE_MEASURES + SD_MEASURE_IDLE] = ns;
    lead.row[sd_table_columns(tally->breakdown) - 1] = 1;
    store(tally, &lead);
}

void sd_tally_batch(struct sd_breakdown_tally *tally, const struct sd_batch *batch)
{
    const struct sd_breakdown *breakdown = tally->breakdown;
    if (!breakdown->measure || !sd_is_asked_for(breakdown, batch->keys))
        return;
    for (size_t work = 0; work < batch->work.len; work++) {
        int64_t measures[SD_MOST_MEASURES];
        uint32_t name = breakdown->measure(breakdown, batch, work, measures);
        if (name == SD_NO_NAME)
            continue;
        int64_t *sums = measures_of(tally, &batch->work.at[work], name);
        for (size_t i = 0; i < breakdown->measure_count; i++)
            sd_add(&sums[i], measures[i]);
    }
}

void sd_tally_finish(struct sd_breakdown_tally *tally)
{
    SD_EACH (cell, &tally->cells)
        store(tally, cell);
    sd_names_free(&tally->keys);
    sd_vec_free(&tally->cells);
    sd_vec_free(&tally->recent);
    free(tally->scratch.at);
}
