/* The results of nccl-tests, from its text or its JSON. */
#ifndef SD_BENCHMARKS_COLLECTIVE_ROWS_H
#define SD_BENCHMARKS_COLLECTIVE_ROWS_H

#include "formats/benchmarks/cells.h"

struct sd_collective_row {
    char test[32], type[32], redop[32];
    int64_t size;
    int64_t ranks;                  /* 0 if unknown */
    int64_t table;                  /* its number in the file */
    struct sd_number us, bandwidth; /* out of place */
    bool is_wrong;
};

typedef SD_VEC(struct sd_collective_row) sd_collective_rows;

void sd_copy_label(char label[32], struct sd_slice text);
void sd_add_collective_cells(struct sd_source *source, const sd_collective_rows *rows);

#endif
