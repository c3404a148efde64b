/* Adding the cells of a benchmark to a log. */
#ifndef SD_BENCHMARKS_CELLS_H
#define SD_BENCHMARKS_CELLS_H

#include "formats/io/text/number.h"
#include "formats/model/source.h"

/* Adds a cell like `like`, with copies of `name` and `defect`. A value of 0 or less is a defect. */
void sd_add_cell(sd_cell_list *cells, struct sd_cell like, const char *name, struct sd_number value,
                 const char *defect);
/*
 * Replaces the repeats of a cell within a file by their median, with a warning. They come from one
 * run, so they are not independent.
 */
void sd_merge_repeated_cells(struct sd_source *source);

#endif
