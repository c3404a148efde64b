/* What the readers of tables of scores share: finding the scores, reading them, and refusing. */
#ifndef SD_STORE_TABLE_CELLS_H
#define SD_STORE_TABLE_CELLS_H

#include "formats/base/names.h"
#include "formats/io/text/table.h"
#include "formats/model/meaning.h"

/* Labels that differ only in letter case are one, spelled as it first was. A zeroed one is empty.
 */
struct sd_labels {
    struct sd_names folded;
    sd_strings spellings;
};

/* Returns the label's place in `spellings`, adding it if it is new. */
uint32_t sd_label_number(struct sd_labels *labels, struct sd_slice label);
/* Likewise, but returns its spelling. */
const char *sd_label(struct sd_labels *labels, struct sd_slice label);
void sd_labels_free(struct sd_labels *labels);

/* Seconds or bytes in the unit that a column's name gives, or 0 if it has another role. */
double sd_scale_in_name(const char *column, enum sd_value_role role);
/* "ms" of "median_ms" and of "Median (ms)". */
struct sd_slice sd_last_word_of(const char *column);

struct sd_score_column {
    int number;     /* -1 if there is none */
    double seconds; /* in one unit; 0 unless the scores are durations */
    char *suffix;   /* what follows scores that are not durations; the caller frees it */
};

/* Takes the column that `metric` names; if that is NULL, the one duration; else `fallback`. */
int sd_find_score_column(const struct sd_table *table, const char *metric, int fallback,
                         struct sd_score_column *column, struct sd_error *err);
/* Reads the current row's score, which must be above 0. `advice` ends the error if it is not. */
int sd_read_score(const struct sd_table *table, struct sd_score_column *column, const char *advice,
                  struct sd_number *score, struct sd_error *err);

/* These two fail only if there is cause. */
int sd_refuse_twin_columns(const struct sd_table *table, int column, struct sd_error *err);
int sd_check_row_width(const struct sd_table *table, struct sd_error *err);
/* These two always fail. */
int sd_refuse_cell(const struct sd_table *table, int column, const char *problem,
                   struct sd_error *err);
int sd_fail_listing_columns(const struct sd_table *table, const char *problem,
                            struct sd_error *err);

#endif
