/* Nsight Systems' SQLite export. Its tables have no indexes, so the joins are made in memory. */
#include "formats/traces/nsys.h"

#include <stdio.h>

#include "formats/model/lookup.h"
#include "formats/traces/pools.h"
#include "formats/wire/kept_settings.h"

#define LARGEST_PIPED_BYTES (INT64_C(64) << 30)
#define KIND "CUPTI_ACTIVITY_KIND_"
#define WORK_COLUMNS "SELECT start, \"end\", deviceId, streamId, correlationId, globalPid, "

enum {
    ID_BITS = 24,
    ID_MASK = (1 << ID_BITS) - 1,
};

static int fail_in_database(struct sd_nsys *nsys, const char *table)
{
    return sd_fail(nsys->err, "table %s: %s", table, sqlite3_errmsg(nsys->database));
}

/* A view of that name could run for ever, and is not a table. Returns 1, 0 or -1. */
static int has_table(struct sd_nsys *nsys, const char *table)
{
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(nsys->database,
                           "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ? AND "
                           "rootpage > 0",
                           -1, &row, NULL) != SQLITE_OK)
        return sd_fail(nsys->err, "the export is cut or damaged: %s",
                       sqlite3_errmsg(nsys->database));
    sqlite3_bind_text(row, 1, table, -1, SQLITE_STATIC);
    int found = sqlite3_step(row) == SQLITE_ROW;
    sqlite3_finalize(row);
    return found;
}

int sd_nsys_query(struct sd_nsys *nsys, const char *table, const char *query, sd_row_visitor *visit,
                  void *context)
{
    int rc = has_table(nsys, table), status;
    sqlite3_stmt *row;
    if (rc <= 0)
        return rc;
    if (sqlite3_prepare_v2(nsys->database, query, -1, &row, NULL) != SQLITE_OK)
        return fail_in_database(nsys, table);
    for (rc = 0; rc == 0 && (status = sqlite3_step(row)) != SQLITE_DONE;)
        rc = status == SQLITE_ROW ? visit(nsys, row, context) : fail_in_database(nsys, table);
    sqlite3_finalize(row);
    return rc;
}

int64_t sd_nsys_number(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_INTEGER ? sqlite3_column_int64(row, column)
                                                              : SD_UNKNOWN;
}

struct sd_slice sd_nsys_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return sd_slice_of(text ? text : "");
}

uint32_t sd_nsys_process(struct sd_nsys *nsys, int64_t global_id)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)((uint64_t)global_id >> ID_BITS & ID_MASK));
    return sd_events_process(&nsys->events, sd_slice_of(pid));
}

uint32_t sd_nsys_thread(struct sd_nsys *nsys, int64_t global_id)
{
    return sd_events_thread(&nsys->events, sd_nsys_process(nsys, global_id), global_id & ID_MASK);
}

static int take_launch(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    (void)context;
    struct sd_slice name = sd_nsys_text(row, 3);
    enum sd_api api = sd_api_of(name);
    if (api == SD_API_IDLE && !sd_scope_is_wanted(0, SD_KEYS, name))
        return 0;
    uint32_t thread = sd_nsys_thread(nsys, sd_nsys_number(row, 1));
    int64_t start = sd_nsys_number(row, 0), end = sd_nsys_number(row, 4);
    int64_t duration = start >= 0 && end >= start ? end - start : 0;
    sd_events_add_api_call(&nsys->events, api, thread, start, duration,
                           (uint32_t)sd_nsys_number(row, 2));
    sd_events_add_scope(&nsys->events, SD_KEYS, thread, name, start, duration);
    return 0;
}

struct pending_work {
    struct sd_work work; /* `end` holds the duration */
    struct sd_lane_key key;
};

struct work_reading {
    enum sd_work_kind kind;
    SD_VEC(bool) has_rank_threads; /* by process */
    SD_VEC(struct pending_work) unowned;
};

static int place(struct sd_nsys *nsys, const struct pending_work *pending)
{
    const struct sd_work *work = &pending->work;
    struct sd_trace_lane *lane = sd_events_lane(&nsys->events, pending->key, nsys->err);
    if (!lane)
        return -1;
    lane->rank_thread = pending->key.owner;
    sd_events_add_work(&nsys->events, lane, *work, work->start, work->end,
                       (uint32_t)work->correlation);
    return 0;
}

static enum sd_copy_kind copy_kind_of(int64_t kind)
{
    static const enum sd_copy_kind kinds[] = {[1] = SD_COPY_TO_DEVICE,
                                              [2] = SD_COPY_TO_HOST,
                                              [8] = SD_COPY_ON_DEVICE,
                                              [10] = SD_COPY_TO_PEER};
    return (uint64_t)kind < SD_COUNT(kinds) ? kinds[kind] : SD_COPY_OTHER;
}

static int take_work(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    struct work_reading *reading = context;
    struct sd_work work = sd_work_of(reading->kind);
    int64_t end = sd_nsys_number(row, 1);
    work.start = sd_nsys_number(row, 0);
    work.end = work.start >= 0 && end >= work.start ? end - work.start : -1;
    work.stream = (uint32_t)sd_nsys_number(row, 3);
    work.correlation = (uint32_t)sd_nsys_number(row, 4);
    work.size = sd_nsys_number(row, 6);
    if (work.kind == SD_WORK_COPY)
        work.copy_kind = (uint8_t)copy_kind_of(sd_nsys_number(row, 7));
    else if (work.kind != SD_WORK_MEMSET &&
             sd_events_name(&nsys->events, &work, sd_nsys_text(row, 7), nsys->err) < 0)
        return -1;
    uint32_t process = sd_nsys_process(nsys, sd_nsys_number(row, 5));
    struct pending_work pending = {work, {process, SD_NO_ID, (int32_t)sd_nsys_number(row, 2)}};
    if (process >= reading->has_rank_threads.len || !reading->has_rank_threads.at[process])
        return place(nsys, &pending);
    const sd_launches *launches = &nsys->events.batch.launches;
    const struct sd_launch *launch =
        sd_launch_of(launches, sd_launch_from(launches, work.correlation, 0), process, &work);
    if (!launch || !nsys->events.threads.at[launch->thread].is_rank) {
        sd_push(&reading->unowned, pending);
        return 0;
    }
    pending.key.owner = launch->thread;
    return place(nsys, &pending);
}

/* What a helper thread launched goes to the first rank on its device. */
static int place_unowned(struct sd_nsys *nsys, struct pending_work *pending)
{
    SD_EACH (lane, &nsys->events.lanes)
        if (lane->key.process == pending->key.process && lane->key.device == pending->key.device)
            pending->key.owner = SD_MIN(pending->key.owner, lane->key.owner);
    return place(nsys, pending);
}

static int read_work(struct sd_nsys *nsys)
{
    static const struct {
        enum sd_work_kind kind;
        const char *table, *query;
    } tables[] = {
        {SD_WORK_KERNEL, KIND "KERNEL",
         WORK_COLUMNS "gridX * gridY * gridZ, value FROM " KIND
                      "KERNEL LEFT JOIN StringIds ON StringIds.id = demangledName"},
        {SD_WORK_COPY, KIND "MEMCPY", WORK_COLUMNS "bytes, copyKind FROM " KIND "MEMCPY"},
        {SD_WORK_MEMSET, KIND "MEMSET", WORK_COLUMNS "bytes FROM " KIND "MEMSET"},
        {SD_WORK_GRAPH, KIND "GRAPH_TRACE",
         WORK_COLUMNS "NULL, 'CUDA graph' FROM " KIND "GRAPH_TRACE"},
    };
    struct work_reading reading = {0};
    sd_launches_sort(&nsys->events.batch.launches);
    SD_EACH (thread, &nsys->events.threads) {
        while (reading.has_rank_threads.len <= thread->process)
            sd_push(&reading.has_rank_threads, false);
        reading.has_rank_threads.at[thread->process] |= thread->is_rank;
    }
    int rc = 0;
    for (size_t i = 0; i < SD_COUNT(tables) && rc == 0; i++) {
        reading.kind = tables[i].kind;
        rc = sd_nsys_query(nsys, tables[i].table, tables[i].query, take_work, &reading);
    }
    SD_EACH (pending, &reading.unowned)
        rc = rc < 0 ? rc : place_unowned(nsys, pending);
    sd_vec_free(&reading.has_rank_threads);
    sd_vec_free(&reading.unowned);
    return rc;
}

typedef SD_VEC(int64_t) pool_levels;

static int take_allocation(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    pool_levels *levels = context;
    int64_t at = sd_nsys_number(row, 0), bytes = sd_nsys_number(row, 4);
    struct sd_pool *pool = sd_events_pool(
        &nsys->events, sd_nsys_process(nsys, sd_nsys_number(row, 1)), sd_nsys_number(row, 2));
    if (!pool || bytes < 0)
        return 0;
    while (levels->len < nsys->events.pools.len)
        sd_push(levels, 0);
    int64_t *level = &levels->at[pool - nsys->events.pools.at];
    bool is_free = sd_nsys_number(row, 5) == 1;
    sd_add(level, is_free ? -SD_MIN(bytes, *level) : bytes);
    sd_pool_level(pool, SD_MEMORY_DRIVER, at, *level);
    sd_pool_allocation(pool, SD_MEMORY_DRIVER,
                       (struct sd_allocation){at, sd_nsys_number(row, 3), is_free ? 0 : bytes});
    return 0;
}

static int read_memory(struct sd_nsys *nsys)
{
    pool_levels levels = {0};
    int rc = sd_nsys_query(nsys, "CUDA_GPU_MEMORY_USAGE_EVENTS",
                           "SELECT start, globalPid, deviceId, address, bytes, memoryOperationType "
                           "FROM CUDA_GPU_MEMORY_USAGE_EVENTS WHERE memKind = 2 ORDER BY start",
                           take_allocation, &levels);
    sd_vec_free(&levels);
    return rc;
}

static int take_gpu(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    (void)context;
    sd_fact_add(&nsys->events.source->facts, SD_FACT_GPU, sd_nsys_text(row, 0).at);
    sd_add_count_fact(nsys->events.source, SD_FACT_SM_COUNT, sd_nsys_number(row, 1));
    return 0;
}

/* An export holds the job's whole environment, secrets included, as NAME="value". */
static int take_setting(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    (void)context;
    char *entry = sd_slice_dup(sd_nsys_text(row, 0)), *equals = strchr(entry, '=');
    if (equals && equals[1] == '"' && sd_ends_with(equals + 2, "\"")) {
        entry[strlen(entry) - 1] = '\0';
        memmove(equals + 1, equals + 2, strlen(equals + 1));
    }
    if (equals && sd_setting_is_kept(entry) && !sd_starts_with(entry, "CUDA_INJECTION")) {
        *equals = '\0';
        sd_fact_add(&nsys->events.source->facts, entry, equals + 1);
    }
    free(entry);
    return 0;
}

static int take_start(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    (void)context;
    if (sd_times_are_sound(sd_nsys_number(row, 0), 0))
        nsys->events.source->clock_zero = sd_nsys_number(row, 0);
    return 0;
}

static int take_graph(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    (void)row, (void)context;
    sd_warn(&nsys->events.source->warnings, SD_WARN_GRAPHS_OPAQUE,
            "CUDA graphs were recorded whole, so their kernels and collectives are not counted; "
            "record with --cuda-graph-trace=node");
    return 0;
}

static int read_tables(struct sd_nsys *nsys)
{
    static const struct {
        const char *table, *query;
        sd_row_visitor *visit;
    } tables[] = {
        {KIND "RUNTIME",
         "SELECT start, globalTid, correlationId, value, \"end\" FROM " KIND
         "RUNTIME LEFT JOIN StringIds ON StringIds.id = nameId",
         take_launch},
        {"TARGET_INFO_GPU", "SELECT name, smCount FROM TARGET_INFO_GPU", take_gpu},
        {"META_DATA_CAPTURE",
         "SELECT value FROM META_DATA_CAPTURE WHERE name LIKE 'PROCESS_%:ENVIRONMENT_VARIABLE'",
         take_setting},
        {"TARGET_INFO_SESSION_START_TIME", "SELECT * FROM TARGET_INFO_SESSION_START_TIME",
         take_start},
        {KIND "GRAPH_TRACE", "SELECT 1 FROM " KIND "GRAPH_TRACE LIMIT 1", take_graph},
    };
    int found = has_table(nsys, "StringIds");
    if (found == 0)
        sd_error_set(nsys->err, "an SQLite database, but no export of Nsight Systems");
    if (found <= 0)
        return found < 0 ? -1 : SD_FOREIGN;
    for (size_t i = 0; i < SD_COUNT(tables); i++)
        if (sd_nsys_query(nsys, tables[i].table, tables[i].query, tables[i].visit, NULL) < 0)
            return -1;
    return sd_nsys_read_ranges(nsys) < 0 || read_work(nsys) < 0 ? -1 : read_memory(nsys);
}

int sd_nsys_read(const char *path, const char *name, struct sd_source *source, struct sd_error *err)
{
    struct sd_nsys nsys = {.events = sd_events_of(source), .err = err};
    /* A leading "./" keeps a name from being taken for a URI. */
    char *plain = sd_format("%s%s", *path == '/' ? "" : "./", path);
    int rc =
        sqlite3_open_v2(plain, &nsys.database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain);
    if (rc != SQLITE_OK) {
        rc = sd_fail(err, "%s", sqlite3_errstr(rc));
    } else {
        sqlite3_db_config(nsys.database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_limit(nsys.database, SQLITE_LIMIT_LENGTH, 16 * SD_LONGEST_NAME);
        rc = read_tables(&nsys);
    }
    sqlite3_close(nsys.database);
    if (rc == 0) {
        char *worker = sd_worker_name(name);
        sd_fact_add(&source->facts, SD_FACT_PROFILER, "nsys");
        rc = sd_events_finish(&nsys.events, &(struct sd_trace_author){worker, SD_UNKNOWN, true},
                              err);
        free(worker);
    }
    sd_events_free(&nsys.events);
    return rc;
}

static int read_export(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    (void)options;
    const char *path = sd_input_as_file(input, LARGEST_PIPED_BYTES, err);
    return path ? sd_nsys_read(path, sd_input_path(input), source, err) : -1;
}

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, "SQLite format 3") ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_nsys_reader = {"nsys", probe, read_export};
