#include "formats/benchmarks/collective_rows.h"

#include <stdio.h>

void sd_copy_label(char label[32], struct sd_slice text)
{
    snprintf(label, 32, "%.*s", (int)SD_MIN(text.len, 31), text.len ? text.at : "");
}

void sd_add_collective_cells(struct sd_source *source, const sd_collective_rows *rows,
                             int64_t ranks)
{
    static const struct sd_cell time = {NULL, "time", "s", SD_LOWER_IS_BETTER, .tested = true};
    static const struct sd_cell bandwidth = {NULL, "busbw", "GB/s", SD_HIGHER_IS_BETTER};
    /* A cell's name holds only what varies within the file. */
    bool tests = false, types = false, redops = false;
    SD_EACH (row, rows) {
        tests |= !sd_same(row->test, rows->at->test);
        types |= !sd_same(row->type, rows->at->type);
        redops |= !sd_same(row->redop, rows->at->redop);
    }
    SD_EACH (row, rows) {
        /* Sizes are rounded down, and these rows moved nothing. */
        if (row->size == 0)
            continue;
        char *name =
            sd_format("size=%lld%s%s%s%s%s%s", (long long)row->size, tests ? ",test=" : "",
                      tests ? row->test : "", types ? ",type=" : "", types ? row->type : "",
                      redops ? ",redop=" : "", redops ? row->redop : "");
        sd_add_cell(&source->log.cells, time, name, sd_number_times(row->us, 1e-6),
                    row->is_wrong ? "its results are wrong" : NULL);
        sd_add_cell(&source->log.cells, bandwidth, name, row->bandwidth, NULL);
        free(name);
    }
    sd_merge_repeated_cells(source);
    char *world = ranks ? sd_format("%lld", (long long)ranks) : NULL;
    sd_fact_add(&source->facts, SD_FACT_WORLD_SIZE, world);
    sd_fact_add(&source->facts, SD_FACT_BENCHMARK, rows->len && !tests ? rows->at->test : NULL);
    free(world);
}
