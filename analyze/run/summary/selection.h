/* Some of a series' points, in the order of their steps, and their order statistics. */
#ifndef SD_RUN_SUMMARY_SELECTION_H
#define SD_RUN_SUMMARY_SELECTION_H

#include "formats/model/series.h"

struct sd_point_range {
    size_t index, count; /* in the series */
    size_t position;     /* in the selection */
    int64_t first_step;
};

struct sd_selection {
    const struct sd_series *series;
    SD_VEC(struct sd_point_range) ranges;
    size_t count;
};

/*
 * Selects steps `first` to `last`, but for the first `skip` points of each launch, and for steps
 * that a later launch ran again.
 */
struct sd_selection sd_select_steps(const struct sd_series *series, int64_t first, int64_t last,
                                    int64_t skip);
/* Takes steps `first` to `last` out of a selection. */
void sd_selection_drop(struct sd_selection *selection, int64_t first, int64_t last);
/* Positions `from` up to `to` of another selection. */
struct sd_selection sd_selection_part(const struct sd_selection *whole, size_t from, size_t to);
void sd_selection_free(struct sd_selection *selection);

struct sd_point sd_selected(const struct sd_selection *selection, size_t position);

/* Walks a selection in chunks. Set `selection`, and `position` if need be, to begin. */
struct sd_chunk {
    const struct sd_selection *selection;
    size_t position, len;
    struct sd_point at[1024];
};

bool sd_next_chunk(struct sd_chunk *chunk);

/*
 * Exact quantiles, interpolated as NumPy does, of a selection that is not empty: of its values or,
 * unless `centre` is NAN, of their distances from it.
 */
void sd_selection_quantiles(const struct sd_selection *selection, double centre, double *quantiles,
                            const double *shares, size_t count);
double sd_selection_median(const struct sd_selection *selection);

#endif
