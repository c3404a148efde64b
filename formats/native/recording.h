/*
 * One process's recording in memory, on its way to becoming tracks. reader.c takes it through the
 * stages below, in their order.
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

struct sd_recorded_shape {
    struct sd_work work; /* all but the times */
    uint32_t device, graph, node;
    bool is_untimed;
    bool is_collective;
    uint8_t op; /* what a collective kernel's name says */
};

/* What the model has no place for, beside each piece of work. */
struct sd_work_origin {
    int64_t correlation; /* without wrapping */
    uint32_t shape;
    uint32_t thread; /* 0 unless its launch was recorded */
};

struct sd_recorded_launch {
    int64_t correlation, time;
    uint32_t thread;
};

struct sd_recorded_call {
    struct sd_call call;
    uint64_t group, communicator;
    int64_t argument_bytes;
    int32_t rank;
    uint32_t order;
    uint8_t stage; /* of an issued call: the last that was reported for it */
};

/* A call that work was found for. */
struct sd_joined_call {
    struct sd_call call;
    size_t work; /* one piece of it, or of the call that it rides with */
};

/* One rank of the process: a device, or one of several rank threads that share it. */
struct sd_recorded_lane {
    uint32_t device;
    int32_t rank; /* in the process's largest communicator, or -1 */
};

struct sd_recording {
    struct sd_names *names;
    SD_VEC(struct sd_recorded_shape) shapes;
    SD_VEC(struct sd_work) work;
    SD_VEC(struct sd_work_origin) origins;
    SD_VEC(int64_t) untimed; /* correlation ids */
    SD_VEC(struct sd_recorded_launch) launches;
    SD_VEC(struct sd_communicator_event) communicators;
    SD_VEC(struct sd_recorded_call) issued, plans;
    SD_VEC(struct sd_span_event) spans;
    SD_VEC(struct sd_step_event) steps;
    SD_VEC(struct sd_memory_event) memory;
    SD_VEC(struct sd_gap_event) gaps;
    sd_facts facts;
    int64_t out_of_range; /* events with impossible times */
    int64_t misnumbered;  /* work of graphs whose correlation id fits no one launch */
    bool is_whole;
    enum sd_chunk_end end;
    int64_t end_offset;

    SD_VEC(struct sd_joined_call) calls;
    int64_t unjoined; /* groups that NCCL launched while tracing was on, with no work to show */

    SD_VEC(struct sd_recorded_lane) lanes;
    uint32_t world;                         /* size of the largest communicator */
    uint32_t device_lanes[SD_MOST_DEVICES]; /* the first lane of each */
    bool shares_device;
    struct sd_names lane_keys; /* threads, and streams on shared devices */
    SD_VEC(uint32_t) key_lanes;
};

/* decoder.c */
int sd_recording_decode(struct sd_recording *recording, struct sd_input *input,
                        struct sd_error *err);
void sd_recording_free(struct sd_recording *recording);

/* launches.c: gives all work its launch time, and makes gaps of what has no times. */
void sd_recording_find_launches(struct sd_recording *recording);
/* Tracing can outlast the window, and the times of that work are not reliable. Gaps must be sorted.
 */
void sd_recording_drop_work_outside_window(struct sd_recording *recording);

/* calls.c: fills `calls`, and the `call` of their work. */
void sd_recording_join_calls(struct sd_recording *recording);

/* lanes.c. The lane of a device that is no rank, and of an unknown thread, is SD_NO_LANE. */
void sd_recording_find_lanes(struct sd_recording *recording);
uint32_t sd_lane_of_work(const struct sd_recording *recording, size_t work);
uint32_t sd_lane_of_thread(const struct sd_recording *recording, uint32_t thread);

/* levels.c: the memory of a track whose steps are known. */
void sd_recording_add_memory(struct sd_recording *recording, struct sd_track *track);

static inline const struct sd_recorded_shape *sd_shape_of(const struct sd_recording *recording,
                                                          size_t work)
{
    return &recording->shapes.at[recording->origins.at[work].shape];
}

#endif
