/* Adding the cells of a benchmark to a log. */
#ifndef SD_BENCHMARKS_CELLS_H
#define SD_BENCHMARKS_CELLS_H

#include "formats/io/text/number.h"
#include "formats/model/source.h"

/* Copies `name` and `defect`, and takes the rest from `like`. A value of 0 or less is a defect. */
void sd_add_cell(sd_cell_list *cells, struct sd_cell like, const char *name, struct sd_number value,
                 const char *defect);
/* Repeats of a cell within a file share one run's luck: this keeps their median, and says so. */
void sd_merge_repeated_cells(struct sd_source *source);

#endif
