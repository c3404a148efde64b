/*
 * Builds a series from steps as they are logged: twice, by several ranks, out of order, or again
 * after a restart.
 */
#ifndef SD_LOGS_STEPPER_H
#define SD_LOGS_STEPPER_H

#include "formats/io/text/number.h"
#include "formats/model/series.h"

/* Where a value stood in its file. */
struct sd_record_context {
    int64_t step;
    uint32_t writer;    /* 0 for the first rank or task that logged a step */
    uint32_t startups;  /* rises whenever the log says that the job is starting */
    bool after_pause;   /* much else was logged since the last step, as when a job starts again */
    bool among_writers; /* several ranks or tasks have logged steps */
};

/* What is remembered between the values of one series. A zeroed one begins it. */
struct sd_stepper {
    uint32_t startups;
    int64_t own_step; /* the latest from writer 0 */
};

/* Adds a value. Of several for one step, the worst is kept, as that of the slowest rank. */
void sd_series_take(struct sd_series *series, struct sd_stepper *stepper,
                    const struct sd_record_context *context, struct sd_number value);
/* Sorts a series whose steps go back but never repeat, which is a shuffled table and no restart. */
void sd_series_sort_if_shuffled(struct sd_series *series);

#endif
