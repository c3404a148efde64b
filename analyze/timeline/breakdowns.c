#include "analyze/timeline/breakdowns.h"

const struct sd_breakdown *const sd_breakdowns[] = {
    &sd_kernels_breakdown,
    &sd_libraries_breakdown,
    NULL,
};

/* The row that a name is adding to. It goes to the table when the name turns up in another step. */
struct sd_tally_cell {
    int64_t row[SD_TABLE_MEASURES + SD_MOST_MEASURES];
    uint16_t track;
};

static struct sd_tally_cell *cell_of(struct sd_breakdown_tally *tally, const struct sd_work *work,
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
    return &tally->cells.at[*recent - 1];
}

static void store(struct sd_breakdown_tally *tally, const struct sd_tally_cell *cell)
{
    sd_rows_add(sd_profile_table(&tally->profiles[cell->track], tally->breakdown), cell->row);
}

void sd_tally_batch(struct sd_breakdown_tally *tally, const struct sd_batch *batch)
{
    const struct sd_breakdown *breakdown = tally->breakdown;
    SD_EACH (work, &batch->work) {
        int64_t measures[SD_MOST_MEASURES];
        uint32_t name = breakdown->measure(work, measures);
        if (name == SD_NO_NAME)
            continue;
        struct sd_tally_cell *cell = cell_of(tally, work, name);
        if (cell->row[SD_TABLE_STEP] != work->step) {
            store(tally, cell);
            *cell = (struct sd_tally_cell){{work->step, name}, work->track};
        }
        for (size_t i = 0; i < breakdown->measure_count; i++)
            sd_add(&cell->row[SD_TABLE_MEASURES + i], measures[i]);
    }
}

void sd_tally_finish(struct sd_breakdown_tally *tally)
{
    SD_EACH (cell, &tally->cells)
        store(tally, cell);
    sd_names_free(&tally->keys);
    sd_vec_free(&tally->cells);
    sd_vec_free(&tally->recent);
}
