/*
 * What all profilers' traces have in common. A reader adds events in the file's order, whatever
 * that is; sd_events_finish then makes a track of each lane, and emits all the work as one batch.
 * Times are nanoseconds.
 */
#ifndef SD_TRACES_EVENTS_H
#define SD_TRACES_EVENTS_H

#include "formats/model/source.h"

#define SD_NO_ID UINT32_MAX

enum {
    SD_MOST_LANES = 4096,
    SD_LONGEST_NAME = 1024 * 1024,
};

struct sd_host_step {
    struct sd_step_mark mark;
    uint32_t thread;
};

struct sd_lane_key {
    uint32_t process; /* SD_NO_ID where the file does not link GPU work to its process */
    uint32_t owner;   /* tells apart lanes that agree in the rest; the reader's choice */
    int32_t device;
};

/* One rank. Until the tracks are made, the `track` of its work is its place in `lanes`. */
struct sd_trace_lane {
    struct sd_lane_key key;
    uint32_t rank_thread; /* where threads are ranks; else SD_NO_ID */
    struct sd_track track;
    uint32_t number; /* its place before the lanes were sorted */
};

struct sd_thread {
    uint32_t process;
    bool is_rank, marks_steps;
};

struct sd_allocation {
    int64_t at;
    int64_t address;
    int64_t bytes; /* 0 when it is freed */
};

/* The memory of one device, as one process saw it. */
struct sd_pool {
    uint32_t process;
    int32_t device;
    int64_t peak[SD_MEMORY_FIGURES], peak_at[SD_MEMORY_FIGURES];
    size_t latest[SD_MEMORY_FIGURES]; /* sample, plus one */
    SD_VEC(struct sd_memory_sample) samples;
    SD_VEC(struct sd_allocation) allocations;
    enum sd_memory_figure allocations_figure;
    bool too_many_allocations;
};

/* Begin with sd_events_of. */
struct sd_events {
    struct sd_source *source;
    struct sd_names process_ids, thread_ids, lane_keys, pool_keys;
    SD_VEC(struct sd_thread) threads;
    SD_VEC(struct sd_trace_lane) lanes;
    SD_VEC(struct sd_pool) pools;
    struct sd_batch batch;
    sd_launches captures; /* of CUDA graphs; the call that ends a capture promises work */
    SD_VEC(struct sd_host_step) steps;
    SD_VEC(uint32_t) unfinished; /* correlations of work that was left out */
    struct sd_text scratch;
    int64_t lost; /* events known to be missing, of which the reader has warned */
};

/* Who made a file. */
struct sd_trace_author {
    const char *name;   /* of the worker or host */
    int64_t rank;       /* or SD_UNKNOWN */
    bool names_process; /* whether the process's id belongs in every track's name */
};

static inline struct sd_events sd_events_of(struct sd_source *source)
{
    return (struct sd_events){.source = source,
                              .batch.keys = source->sink ? source->sink->keys : 0};
}

void sd_events_free(struct sd_events *events);

/* These number processes and threads. A process's id is text, as the file spells it. */
uint32_t sd_events_process(struct sd_events *events, struct sd_slice id);
uint32_t sd_events_thread(struct sd_events *events, uint32_t process, int64_t id);

/* The lane of a key, good until the next call; NULL past SD_MOST_LANES. */
struct sd_trace_lane *sd_events_lane(struct sd_events *events, struct sd_lane_key key,
                                     struct sd_error *err);

/* Sets a kernel's name, or fails if it is longer than SD_LONGEST_NAME. */
int sd_events_name(struct sd_events *events, struct sd_work *work, struct sd_slice name,
                   struct sd_error *err);
/* Adds work and an unknown origin for it, or counts it as unfinished and returns false. */
bool sd_events_add_work(struct sd_events *events, struct sd_trace_lane *lane, struct sd_work work,
                        int64_t start, int64_t duration, uint32_t correlation);

/* Returns a range that owns one call, which it adds to the batch. */
struct sd_range sd_events_range(struct sd_events *events, uint32_t thread, int64_t start,
                                int64_t duration, struct sd_call call);

/* What a call of the CUDA or HIP runtime or driver means to us. */
enum sd_api {
    SD_API_IDLE,     /* known to put nothing on a GPU */
    SD_API_OTHER,    /* might */
    SD_API_LAUNCHES, /* does, unless a graph is being captured */
    SD_API_BEGINS_CAPTURE,
    SD_API_ENDS_CAPTURE,
};

enum sd_api sd_api_of(struct sd_slice name);
void sd_events_add_api_call(struct sd_events *events, enum sd_api api, uint32_t thread, int64_t at,
                            int64_t duration, uint32_t correlation);

/* Adds a scope if it is wanted and its times are sound. Returns it, until the next, or NULL. */
struct sd_scope *sd_events_add_scope(struct sd_events *events, enum sd_key kind, uint32_t thread,
                                     struct sd_slice name, int64_t start, int64_t duration);

/* The number in `ProfilerStep#<n>`, and the bytes that this takes; 0 if the label is none. */
size_t sd_profiler_step(struct sd_slice label, int64_t *number);
void sd_events_add_step(struct sd_events *events, uint32_t thread, int64_t number, int64_t start,
                        int64_t duration);

/* The direction in a copy's name, such as "Memcpy DtoD" or "MemcpyH2D". */
enum sd_copy_kind sd_copy_kind_in(struct sd_slice name);

/* The product of a grid's sides, one at a time. SD_UNKNOWN stays so. */
int64_t sd_times_known(int64_t a, int64_t b);

/* A worker's name from its file's: without the extensions and a profiler's time stamp. */
char *sd_worker_name(const char *path);

/* Adds a fact that is a number, unless it is 0 or less. */
void sd_add_count_fact(struct sd_source *source, const char *name, int64_t count);

/* Moves the lanes into the source as tracks, and emits the batch. */
int sd_events_finish(struct sd_events *events, const struct sd_trace_author *author,
                     struct sd_error *err);

#endif
