#include "formats/benchmarks/cells.h"

void sd_add_cell(sd_cell_list *cells, struct sd_cell like, const char *name, struct sd_number value,
                 const char *defect)
{
    like.cell = sd_strdup(name);
    like.value = value.value;
    like.resolution = value.resolution;
    like.defect =
        sd_strdup(!defect && like.tested && value.value <= 0 ? "it has no result" : defect);
    sd_push(cells, like);
}

struct repeat {
    uint32_t key;
    struct sd_cell cell;
};

static int by_key_and_value(const void *left, const void *right)
{
    const struct repeat *a = left, *b = right;
    return a->key != b->key ? SD_ORDER(a->key, b->key) : SD_ORDER(a->cell.value, b->cell.value);
}

static struct sd_cell merged(const struct repeat *repeats, size_t count)
{
    struct sd_cell cell = repeats->cell;
    cell.value = (repeats[count / 2].cell.value + repeats[(count - 1) / 2].cell.value) / 2;
    for (size_t i = 1; i < count; i++) {
        free(repeats[i].cell.cell);
        if (cell.defect)
            free(repeats[i].cell.defect);
        else
            cell.defect = repeats[i].cell.defect;
    }
    return cell;
}

static bool merge_repeats(sd_cell_list *cells)
{
    struct sd_names keys = {0};
    SD_VEC(struct repeat) repeats = {0};
    SD_EACH (cell, cells)
        sd_push(&repeats, (struct repeat){sd_number_cell(&keys, cell), *cell});
    if (sd_names_count(&keys) < repeats.len)
        sd_sort(&repeats, by_key_and_value);
    cells->len = 0;
    for (size_t from = 0, to = 0; from < repeats.len; from = to) {
        while (to < repeats.len && repeats.at[to].key == repeats.at[from].key)
            to++;
        cells->at[cells->len++] = merged(repeats.at + from, to - from);
    }
    bool had_repeats = cells->len < repeats.len;
    sd_vec_free(&repeats);
    sd_names_free(&keys);
    return had_repeats;
}

void sd_merge_repeated_cells(struct sd_source *source)
{
    merge_repeats(&source->log.fields);
    if (merge_repeats(&source->log.cells))
        sd_warn(&source->warnings, SD_WARN_REPEATED_CELLS,
                "some cells were measured more than once and their median is used; to count "
                "repeats as runs, give each a file of its own");
}
