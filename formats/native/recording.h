/*
 * One process's recording. It is read in passes, so that memory does not grow with its work.
 *
 * The first pass keeps what is small: facts, steps, gaps, memory and communicators. It also notes
 * for each chunk how early anything in the chunks after it can be. A later pass uses those
 * watermarks to cut the work, launches and calls into self-contained batches.
 */
#ifndef SD_NATIVE_RECORDING_H
#define SD_NATIVE_RECORDING_H

#include "formats/reader.h"
#include "formats/store/chunk_reader.h"
#include "formats/wire/events.h"

#define SD_NO_LANE UINT32_MAX

enum {
    SD_MOST_DEVICES = 256
};

struct sd_recorded_string {
    char *text;
    uint32_t name; /* once it has been used as one */
    enum sd_op op; /* if it is a call's function */
};

typedef SD_VEC(struct sd_recorded_string) sd_recorded_strings;

struct sd_recorded_shape {
    struct sd_work work; /* all but the times and the id */
    uint32_t device;
    bool is_untimed;
    const char *hlo; /* the title of its instruction, or "" */
};

struct sd_recorded_work {
    int64_t start, end;
    int64_t correlation; /* without wrapping; or SD_UNKNOWN */
    uint32_t shape;
};

struct sd_recorded_call {
    struct sd_call call;
    uint64_t group, communicator;
    int64_t argument_bytes;
    int32_t rank;
    bool is_held;
    size_t order;
};

struct sd_recorded_span {
    struct sd_range range;
    uint64_t group;
    struct sd_interval of_group; /* from the beginning of its first span to the end of its last */
};

/* The events that grow with the job, between being decoded and being emitted. */
struct sd_backlog {
    SD_VEC(struct sd_recorded_work) work;
    sd_launches launches;
    SD_VEC(struct sd_recorded_call) issued, plans;
    SD_VEC(struct sd_recorded_span) spans;
    SD_VEC(struct sd_scope_event) scopes; /* these always come before the work that they bear on */
};

/* The least values in some chunks. */
struct sd_watermark {
    int64_t correlation; /* of work and launches */
    int64_t host_time;   /* of launches and spans */
    int64_t gpu_time;
    uint64_t group;
    struct sd_launch launch; /* the one with the least id */
};

/* One rank of the process: a device, or one of several rank threads that share it. */
struct sd_recorded_lane {
    uint32_t device;
    int32_t rank; /* in the process's largest communicator, or -1 */
};

typedef SD_VEC(struct sd_gap_event) sd_gap_events;

struct sd_recording {
    const char *path; /* of a file that can be read again */
    struct sd_names *names;
    sd_recorded_strings strings; /* the first is the empty one */
    SD_VEC(struct sd_recorded_shape) shapes;
    SD_VEC(struct sd_communicator_event) communicators;
    SD_VEC(struct sd_step_event) steps;
    SD_VEC(struct sd_memory_event) memory;
    SD_VEC(struct sd_sample_event) samples;
    sd_gap_events gaps;
    struct sd_interval detailed; /* by --ops; or empty */
    sd_times backward_passes;
    uint32_t first_scope_thread;
    size_t kept_scopes; /* that each batch is given again */
    sd_facts facts;
    SD_VEC(struct sd_watermark) watermarks; /* for each whole chunk, of those after it */
    int64_t out_of_range;                   /* events with impossible times */
    bool has_work, has_hlo, has_backward_hlo, is_whole;
    enum sd_chunk_end end;
    int64_t end_offset;

    SD_VEC(struct sd_recorded_lane) lanes;
    uint64_t largest;                       /* the id of the largest communicator */
    uint32_t world;                         /* its size */
    uint32_t device_lanes[SD_MOST_DEVICES]; /* the first lane of each */
    bool shares_device;
    struct sd_names lane_keys; /* threads, and streams on shared devices */
    SD_VEC(uint32_t) key_lanes;

    sd_gap_events untimed; /* around the launches of work that has no times */
    int64_t misnumbered;   /* work of graphs whose correlation id fits no one launch */
    int64_t strays;        /* work on a device that is not a rank */
    int64_t latest_launch; /* of any work */
};

/* passes.c */

/*
 * Gets a self-contained backlog with its launches sorted, and its calls sorted by group and
 * completed by their plans. No work of a later one starts before `watermark`.
 */
typedef int sd_backlog_visitor(struct sd_recording *recording, struct sd_backlog *backlog,
                               int64_t watermark, void *context, struct sd_error *err);

int sd_recording_first_pass(struct sd_recording *recording, struct sd_error *err);
int sd_recording_visit(struct sd_recording *recording, sd_backlog_visitor *visit, void *context,
                       struct sd_error *err);
void sd_recording_free(struct sd_recording *recording);

/* backlog.c */

void sd_watermark_lower(struct sd_watermark *watermark, const struct sd_backlog *backlog);
/* Moves to `held` all that chunks with this watermark could still add to. NULL holds nothing. */
void sd_backlog_split(struct sd_backlog *backlog, const struct sd_watermark *watermark,
                      struct sd_backlog *held);
/* Returns where a group's calls begin among the issued ones, once those are sorted. */
size_t sd_first_of_group(const struct sd_backlog *backlog, uint64_t group);
size_t sd_backlog_size(const struct sd_backlog *backlog);
void sd_backlog_clear(struct sd_backlog *backlog);
void sd_backlog_free(struct sd_backlog *backlog);

/* batches.c: emits all the work to the source, whose tracks are the lanes. Gaps must be sorted. */
int sd_recording_emit(struct sd_recording *recording, struct sd_source *source,
                      struct sd_error *err);

/* Orders the members of communicators by id and rank. */
int sd_compare_members(const void *left, const void *right);

/* lanes.c. The lane of a device that is not a rank, and of an unknown thread, is SD_NO_LANE. */
int sd_recording_find_lanes(struct sd_recording *recording, struct sd_error *err);
uint32_t sd_lane_of_work(const struct sd_recording *recording, const struct sd_backlog *backlog,
                         const struct sd_recorded_work *work);
uint32_t sd_lane_of_thread(const struct sd_recording *recording, uint32_t thread);

/* levels.c: adds the memory of a track, given the one that holds its steps. */
void sd_recording_add_memory(struct sd_recording *recording, struct sd_track *track,
                             const struct sd_track *holder);

/* samples.c */
void sd_recording_add_samples(const struct sd_recording *recording, uint32_t lane,
                              struct sd_track *track);

#endif
