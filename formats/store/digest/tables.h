/* A profile seen as tables of integers, so that one loop stores them all and one checks them. */
#ifndef SD_STORE_DIGEST_TABLES_H
#define SD_STORE_DIGEST_TABLES_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

/* Digests store these numbers: add to the end only. */
enum sd_digest_table {
    SD_TABLE_SLOTS,
    SD_TABLE_KERNELS,
    SD_TABLE_STRETCHES,
    SD_TABLE_ACTIVITIES,
    SD_TABLE_SHAPES,
    SD_TABLE_CALLS,
    SD_TABLE_LIVE,
    SD_DIGEST_TABLES
};

/* Consecutive rows of one table, as values column after column. */
struct sd_digest_rows {
    enum sd_digest_table table;
    size_t count;
    int64_t *values;
};

size_t sd_digest_columns(enum sd_digest_table table);
/* Of one row in memory. */
size_t sd_digest_row_bytes(enum sd_digest_table table);
size_t sd_digest_row_count(const struct sd_profile *profile, enum sd_digest_table table);

/* Fills the values from row `first` on. */
void sd_digest_get_rows(const struct sd_profile *profile, size_t first, struct sd_digest_rows rows);
/* Appends rows. They may refer only to the first `names` names, and to rows that came earlier. */
int sd_digest_add_rows(struct sd_profile *profile, size_t names, struct sd_digest_rows rows,
                       struct sd_error *err);
/* Checks what no single value can show, once all rows are there. */
int sd_digest_check_profile(const struct sd_profile *profile, struct sd_error *err);

#endif
