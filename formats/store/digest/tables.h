/* A profile seen as tables of integers, so that one loop stores them all and one checks them. */
#ifndef SD_STORE_DIGEST_TABLES_H
#define SD_STORE_DIGEST_TABLES_H

#include "formats/base/error.h"
#include "formats/model/profile.h"

enum {
    SD_MOST_DIGEST_COLUMNS = 12
};

struct sd_digest_layout;

struct sd_digest_table {
    uint32_t number;
    size_t columns;
    size_t row_bytes; /* what a row counts towards the limit on memory */
    const struct sd_digest_layout *layout;
    const struct sd_breakdown *breakdown; /* if it holds one */
};

/* Finds a table by its number, among the fixed ones and `breakdowns`, which may be NULL. */
bool sd_digest_find_table(uint32_t number, const struct sd_breakdown *const *breakdowns,
                          struct sd_digest_table *table);

struct sd_digest_visitor {
    void (*row)(void *context, const struct sd_digest_table *table, const int64_t *row);
    void *context;
};

/* Visits all rows, table after table. A row refers only to rows that came before it. */
void sd_digest_visit_rows(const struct sd_profile *profile, struct sd_digest_visitor visitor);
/* Appends a row, unless it is impossible. It may refer only to the first `names` names. */
int sd_digest_add_row(struct sd_profile *profile, size_t names, const struct sd_digest_table *table,
                      const int64_t *row, struct sd_error *err);
/* Checks what no single value can show, once all rows are there. */
int sd_digest_finish_profile(struct sd_profile *profile, struct sd_error *err);

#endif
