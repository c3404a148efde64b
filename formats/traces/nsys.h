/* An Nsight Systems export on its way to becoming events. */
#ifndef SD_TRACES_NSYS_H
#define SD_TRACES_NSYS_H

#include <sqlite3.h>

#include "formats/reader.h"
#include "formats/traces/events.h"

struct sd_nsys {
    sqlite3 *database;
    struct sd_events events;
    struct sd_error *err;
};

typedef int sd_row_visitor(struct sd_nsys *nsys, sqlite3_stmt *row, void *context);

/* Visits the rows of a query. Tables appear only when needed, so without `table` there are none. */
int sd_nsys_query(struct sd_nsys *nsys, const char *table, const char *query, sd_row_visitor *visit,
                  void *context);
/* Returns SD_UNKNOWN for NULL. */
int64_t sd_nsys_number(sqlite3_stmt *row, int column);
struct sd_slice sd_nsys_text(sqlite3_stmt *row, int column);
/* These number the process or thread of a globalPid or a globalTid. */
uint32_t sd_nsys_process(struct sd_nsys *nsys, int64_t global_id);
uint32_t sd_nsys_thread(struct sd_nsys *nsys, int64_t global_id);

/* nsys_ranges.c: steps and NCCL's calls, and which threads are ranks. */
int sd_nsys_read_ranges(struct sd_nsys *nsys);

/* `name` is the file as the user knows it. */
int sd_nsys_read(const char *path, const char *name, struct sd_source *source,
                 struct sd_error *err);

#endif
