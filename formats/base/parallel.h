/* Independent jobs on the cores that the program may use. */
#ifndef SD_BASE_PARALLEL_H
#define SD_BASE_PARALLEL_H

#include <stdbool.h>

#include "formats/base/error.h"

typedef int sd_job(void *context, size_t index, struct sd_error *err);

/*
 * Runs job 0 to count - 1 and waits for them. No job starts after one has failed, and the error
 * is that of the lowest index, so it never depends on timing. Calls may nest: all of them share
 * one budget of threads, which is the number of cores up to 16, or STEPDIFF_THREADS.
 */
int sd_parallel(size_t count, sd_job *job, void *context, struct sd_error *err);

/* Reserves a spare core for a thread that the caller starts. Returns false if there is none. */
bool sd_core_take(void);
void sd_core_return(void);

#endif
