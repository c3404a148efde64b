#include "formats/model/series.h"

#include <stdio.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "formats/base/scratch.h"

/* Half of these stay in memory when the rest go to the file, so recent steps can be looked up. */
enum {
    POINTS_IN_MEMORY = 1 << 19
};

/* If there is no room on disk, the points simply stay in memory. */
static void spill(struct sd_series *series)
{
    int file = series->spilled ? series->spill_file : sd_scratch_file();
    if (file < 0)
        return;
    struct sd_point *points = series->points.at;
    size_t count = POINTS_IN_MEMORY / 2;
    size_t bytes = count * sizeof *points;
    if (pwrite(file, points, bytes, (off_t)(series->spilled * sizeof *points)) != (ssize_t)bytes) {
        if (!series->spilled)
            close(file);
        return;
    }
    series->spill_file = file;
    series->spilled += count;
    series->points.len -= count;
    memcpy(points, points + count, bytes);
}

void sd_series_add(struct sd_series *series, struct sd_point point)
{
    if (series->points.len && point.step <= sd_last(&series->points)->step)
        sd_push(&series->restarts, sd_series_length(series));
    if (series->points.len == POINTS_IN_MEMORY)
        spill(series);
    sd_push(&series->points, point);
}

uint64_t sd_step_hash(int64_t step)
{
    return XXH3_64bits(&step, sizeof step);
}

void sd_series_thin(struct sd_series *series)
{
    size_t count = series->points.len;
    series->sample_mask = series->sample_mask << 1 | 1;
    sd_series_clear(series);
    for (size_t i = 0; i < count; i++)
        if (!(sd_step_hash(series->points.at[i].step) & series->sample_mask))
            sd_series_add(series, series->points.at[i]);
}

void sd_series_read(const struct sd_series *series, size_t from, size_t count,
                    struct sd_point *points)
{
    size_t on_disk = from < series->spilled ? SD_MIN(count, series->spilled - from) : 0;
    size_t bytes = on_disk * sizeof *points;
    /* Nobody else can reach the file, so this is as fatal as memory that fails. */
    if (bytes && pread(series->spill_file, points, bytes, (off_t)(from * sizeof *points)) !=
                     (ssize_t)bytes) {
        perror("stepdiff: cannot read back a temporary file");
        _exit(2);
    }
    if (count > on_disk)
        memcpy(points + on_disk, series->points.at + (from + on_disk - series->spilled),
               (count - on_disk) * sizeof *points);
}

struct sd_point sd_series_at(const struct sd_series *series, size_t index)
{
    struct sd_point point;
    sd_series_read(series, index, 1, &point);
    return point;
}

void sd_series_clear(struct sd_series *series)
{
    if (series->spilled)
        close(series->spill_file);
    series->spilled = series->points.len = series->restarts.len = 0;
}

void sd_series_free(struct sd_series *series)
{
    sd_series_clear(series);
    free(series->metric);
    sd_vec_free(&series->points);
    sd_vec_free(&series->restarts);
    *series = (struct sd_series){0};
}
