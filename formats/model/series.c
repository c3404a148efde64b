#include "formats/model/series.h"

#include <stdio.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "formats/base/scratch.h"

/* Half of these stay in memory when the rest go to the file, so recent steps can be looked up. */
enum {
    POINTS_IN_MEMORY = 1 << 19,
    BLOCK_POINTS = POINTS_IN_MEMORY / 2,
};

/* If there is no room on disk, the points simply stay in memory. */
static void spill(struct sd_series *series)
{
    int file = series->spilled ? series->spill_file : sd_scratch_file();
    if (file < 0)
        return;
    struct sd_point *points = series->points.at;
    struct sd_spilled_block block = {points[0].step, points[1].step - points[0].step};
    double *values = sd_resize(NULL, BLOCK_POINTS, sizeof *values);
    for (size_t i = 0; i < BLOCK_POINTS; i++) {
        values[i] = points[i].value;
        if (i && points[i].step - points[i - 1].step != block.spacing)
            block.spacing = 0;
    }
    size_t bytes = BLOCK_POINTS * (block.spacing ? sizeof *values : sizeof *points);
    ssize_t written = pwrite(file, block.spacing ? (void *)values : points, bytes,
                             (off_t)(series->spilled * sizeof *points));
    free(values);
    if (written != (ssize_t)bytes) {
        if (!series->spilled)
            close(file);
        return;
    }
    series->spill_file = file;
    sd_push(&series->blocks, block);
    series->spilled += BLOCK_POINTS;
    series->points.len -= BLOCK_POINTS;
    memcpy(points, points + BLOCK_POINTS, BLOCK_POINTS * sizeof *points);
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

/* Reads points from one block, as many as fit a small buffer, and returns their number. */
static size_t read_spilled(const struct sd_series *series, size_t from, size_t count,
                           struct sd_point *points)
{
    double values[4096];
    struct sd_spilled_block block = series->blocks.at[from / BLOCK_POINTS];
    size_t within = from % BLOCK_POINTS, size = block.spacing ? sizeof *values : sizeof *points;
    count = SD_MIN(count, BLOCK_POINTS - within);
    count = SD_MIN(count, SD_COUNT(values));
    /* Nobody else can reach the file, so this is as fatal as memory that fails. */
    if (pread(series->spill_file, block.spacing ? (void *)values : points, count * size,
              (off_t)((from - within) * sizeof *points + within * size)) !=
        (ssize_t)(count * size)) {
        perror("stepdiff: cannot read back a temporary file");
        _exit(2);
    }
    for (size_t i = 0; block.spacing && i < count; i++)
        points[i] =
            (struct sd_point){block.first_step + (int64_t)(within + i) * block.spacing, values[i]};
    return count;
}

void sd_series_read(const struct sd_series *series, size_t from, size_t count,
                    struct sd_point *points)
{
    size_t done = 0;
    while (done < count && from + done < series->spilled)
        done += read_spilled(series, from + done, count - done, points + done);
    if (done < count)
        memcpy(points + done, series->points.at + (from + done - series->spilled),
               (count - done) * sizeof *points);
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
    series->spilled = series->points.len = series->restarts.len = series->blocks.len = 0;
}

void sd_series_free(struct sd_series *series)
{
    sd_series_clear(series);
    free(series->metric);
    sd_vec_free(&series->points);
    sd_vec_free(&series->restarts);
    sd_vec_free(&series->blocks);
    *series = (struct sd_series){0};
}
