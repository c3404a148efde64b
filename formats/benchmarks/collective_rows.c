#include "formats/benchmarks/collective_rows.h"

#include <stdio.h>

void sd_copy_label(char label[32], struct sd_slice text)
{
    snprintf(label, 32, "%.*s", (int)SD_MIN(text.len, 31), text.len ? text.at : "");
}

/* Which properties vary within the file. Only those become part of a cell's name. */
struct varying {
    bool tests, types, redops, ranks;
};

static struct sd_text name_of(const struct sd_collective_row *row, struct varying varies)
{
    struct sd_text name = {0};
    sd_text_printf(&name, "size=%lld", (long long)row->size);
    if (varies.tests)
        sd_text_printf(&name, ",test=%s", row->test);
    if (varies.types)
        sd_text_printf(&name, ",type=%s", row->type);
    if (varies.redops)
        sd_text_printf(&name, ",redop=%s", row->redop);
    if (varies.ranks)
        sd_text_printf(&name, ",ranks=%lld", (long long)row->ranks);
    return name;
}

/* Older builds do not name their test, so tables with the same cells may measure different ones. */
static bool has_clashing_tables(const sd_collective_rows *rows, struct varying varies)
{
    struct sd_names names = {0};
    SD_VEC(int64_t) tables = {0};
    bool clashes = false;
    SD_EACH (row, rows) {
        struct sd_text name = name_of(row, varies);
        uint32_t number = sd_intern(&names, name.at);
        if (number >= tables.len)
            sd_push(&tables, row->table);
        clashes |= row->size && !*row->test && tables.at[number] != row->table;
        free(name.at);
    }
    sd_names_free(&names);
    sd_vec_free(&tables);
    return clashes;
}

void sd_add_collective_cells(struct sd_source *source, const sd_collective_rows *rows)
{
    static const struct sd_cell time = {NULL, "time", "s", SD_LOWER_IS_BETTER, .tested = true};
    static const struct sd_cell bandwidth = {NULL, "busbw", "GB/s", SD_HIGHER_IS_BETTER};
    if (!rows->len)
        return;
    struct varying varies = {0};
    SD_EACH (row, rows) {
        varies.tests |= !sd_same(row->test, rows->at->test);
        varies.types |= !sd_same(row->type, rows->at->type);
        varies.redops |= !sd_same(row->redop, rows->at->redop);
        varies.ranks |= row->ranks != rows->at->ranks;
    }
    bool shows_tables = has_clashing_tables(rows, varies);
    SD_EACH (row, rows) {
        /* nccl-tests rounds sizes down, so these rows moved no data. */
        if (row->size == 0)
            continue;
        struct sd_text name = name_of(row, varies);
        if (shows_tables)
            sd_text_printf(&name, ",table=%lld", (long long)row->table + 1);
        sd_add_cell(&source->log.cells, time, name.at, sd_number_times(row->us, 1e-6),
                    row->is_wrong ? "its results are wrong" : NULL);
        sd_add_cell(&source->log.cells, bandwidth, name.at, row->bandwidth, NULL);
        free(name.at);
    }
    sd_merge_repeated_cells(source);
    char *world =
        rows->at->ranks && !varies.ranks ? sd_format("%lld", (long long)rows->at->ranks) : NULL;
    sd_fact_add(&source->facts, SD_FACT_WORLD_SIZE, world);
    sd_fact_add(&source->facts, SD_FACT_BENCHMARK, varies.tests ? NULL : rows->at->test);
    free(world);
}
