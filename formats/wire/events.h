/*
 * What a recording holds, one event at a time: the collector makes these and the encoder stores
 * them. recording.proto explains the fields. Strings are borrowed, must outlive the encoder, and
 * are told apart by address.
 */
#ifndef SD_WIRE_EVENTS_H
#define SD_WIRE_EVENTS_H

#include "formats/wire/recording.pb-c.h"
#include "formats/wire/tally.h"

/* Facts that are for the reader alone. */
#define SD_NATIVE_PID "pid"
#define SD_NATIVE_LAUNCHER_RANK "launcher_rank"
#define SD_NATIVE_LAUNCHER_WORLD "launcher_world"
#define SD_NATIVE_FRAMEWORK_RANK "framework_rank"
#define SD_NATIVE_FRAMEWORK_WORLD "framework_world"
#define SD_NATIVE_NOT_TRACED "not_traced"       /* why no work was recorded at all */
#define SD_NATIVE_MEMORY_MISSED "memory_missed" /* allocations were missed and not made up for */
#define SD_NATIVE_SCOPES "scopes"               /* the host's scopes were recorded */
#define SD_NATIVE_NO_OPS "no_ops"               /* what --ops could not record, and why */
#define SD_NATIVE_STILL_ATTACHED                                                                   \
    "still_attached" /* why CUPTI was not detached after the window                                \
                      */
#define SD_NATIVE_HARDWARE_TRACING "hardware_tracing" /* another profiler left that mode on */

/* In this file of a run's directory, `record` tells the collector the latest step of the log. */
#define SD_LOGGED_STEP_FILE ".logged-step"

/* No padding: the encoder hashes it. */
struct sd_shape {
    const char *name;
    uint64_t size;
    uint32_t stream, graph, node;
    uint8_t device, peer;
    uint8_t kind;      /* Sd__Pb__Shape__Kind */
    uint8_t direction; /* Sd__Pb__Shape__Direction */
    const char *hlo;
};

struct sd_work_event {
    struct sd_shape shape;
    int64_t start, end;
    uint32_t correlation;
};

struct sd_launch_event {
    int64_t time;
    uint32_t correlation, thread;
};

struct sd_communicator_event {
    uint64_t id;
    uint32_t size, thread;
    int32_t rank, device;
};

struct sd_call_event {
    uint64_t group, communicator;
    int64_t bytes;
    const char *function, *algorithm, *protocol;
    int32_t rank;
    uint16_t channels;
    uint8_t stage; /* Sd__Pb__Call__Stage */
};

struct sd_span_event {
    uint64_t group;
    int64_t end, duration;
    uint32_t thread, graph, first_node, nodes;
};

struct sd_step_event {
    int64_t number, begin, end;
    uint32_t thread;
    Sd__Pb__Step__Source source;
    struct sd_tally tally;
};

struct sd_memory_event {
    int64_t time, bytes;
    uint32_t device;
    Sd__Pb__Memory__Kind kind;
};

struct sd_gap_event {
    int64_t begin, end;
    uint64_t records;
    Sd__Pb__Gap__Cause cause;
};

struct sd_scope_event {
    const char *name;
    int64_t time, duration;
    uint32_t id, thread, sequence;
    Sd__Pb__Scope__Kind kind;
};

struct sd_sample_event {
    int64_t time, throttled_ns, millijoules;
    uint32_t device, gpu;
    int32_t sm_mhz, processes;
};

struct sd_fact_event {
    const char *name, *value;
};

enum sd_event_kind {
    SD_EVENT_WORK,
    SD_EVENT_LAUNCH,
    SD_EVENT_COMMUNICATOR,
    SD_EVENT_CALL,
    SD_EVENT_SPAN,
    SD_EVENT_STEP,
    SD_EVENT_MEMORY,
    SD_EVENT_GAP,
    SD_EVENT_FACT,
    SD_EVENT_SCOPE,
    SD_EVENT_SAMPLE,
    SD_EVENT_LAST,
};

struct sd_event {
    enum sd_event_kind kind;
    union {
        struct sd_work_event work;
        struct sd_launch_event launch;
        struct sd_communicator_event communicator;
        struct sd_call_event call;
        struct sd_span_event span;
        struct sd_step_event step;
        struct sd_memory_event memory;
        struct sd_gap_event gap;
        struct sd_fact_event fact;
        struct sd_scope_event scope;
        struct sd_sample_event sample;
    };
};

#endif
