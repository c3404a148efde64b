/*
 * A track describes one rank in one recorded window: which rank it is, its steps and its memory.
 * Its GPU work, which is far larger, passes through in batches (batch.h).
 *
 * Times are nanoseconds on the file's own clock, from 0 to SD_LATEST_TIME. Readers leave out, and
 * count as lost, events outside that range or that end before they start.
 */
#ifndef SD_MODEL_TRACK_H
#define SD_MODEL_TRACK_H

#include "formats/base/names.h"
#include "formats/model/memory.h"

#define SD_LATEST_TIME (INT64_C(1) << 62)

enum {
    SD_MOST_TRACKS = UINT16_MAX /* in one file */
};

/* Whether an event's times are ones that a track can hold. */
static inline bool sd_times_are_sound(int64_t start, int64_t duration)
{
    return start >= 0 && duration >= 0 && duration <= SD_LATEST_TIME - start;
}

struct sd_interval {
    int64_t begin, end;
};

typedef SD_VEC(struct sd_interval) sd_intervals;

/* Work launched from `begin` until `end` belongs to this step. Numbers rise, but for restarts. */
struct sd_step_mark {
    int64_t number;
    int64_t begin, end;
};

typedef SD_VEC(struct sd_step_mark) sd_step_marks;

/* A level that a figure reached. Readers may thin samples, if each step keeps its peak. */
struct sd_memory_sample {
    int64_t at; /* SD_UNKNOWN for a peak that belongs to no step */
    int64_t bytes;
    enum sd_memory_figure figure;
};

/* Allocations of one size that were live at a figure's peak. */
struct sd_live_blocks {
    int64_t bytes_each;
    int64_t count;
    enum sd_memory_figure figure;
};

/* What NVML said of a whole GPU. Rates are over the time since the sample before. */
enum sd_reading {
    SD_READING_SM_MHZ,
    SD_READING_WATTS,
    SD_READING_THROTTLED, /* in thousandths of that time */
    SD_READING_PROCESSES, /* the job's own included */
    SD_READINGS
};

struct sd_telemetry_sample {
    int64_t at;
    int64_t values[SD_READINGS]; /* or SD_UNKNOWN */
};

/* Which rank a track is. Tracks that agree in all of this are windows of one rank. */
struct sd_identity {
    int64_t rank;  /* in the job's world, or SD_UNKNOWN */
    char *process; /* tells processes apart where `rank` is unknown: a worker's name, host:pid */
    int32_t lane;  /* tells apart the ranks within one process: its devices or rank threads */
};

struct sd_track {
    struct sd_identity identity;
    uint32_t process; /* the number that its launches bear */
    int32_t device;
    int64_t memory_limit; /* bytes, or SD_UNKNOWN */
    /* Events known to be missing at unknown times (at least 1 for a cut file). Readers warn. */
    int64_t lost;
    /* The track that holds this one's steps and gaps: itself, or an earlier one of its process. */
    uint32_t steps_holder;
    bool steps_are_counted; /* from 0, for want of the job's own numbers */
    sd_step_marks steps;
    sd_intervals gaps; /* when work went unrecorded: another profiler ran, or records were lost */
    SD_VEC(struct sd_memory_sample) memory;
    SD_VEC(struct sd_live_blocks) live; /* the few largest, by total */
    SD_VEC(struct sd_telemetry_sample) telemetry;
    uint32_t gpu; /* tells GPUs apart across processes; 0 in a process's further ranks on one */
    struct sd_interval detailed; /* the steps that ended in this time were slowed by --ops */
    unsigned detailed_keys;      /* a bit for each enum sd_key that only those steps can give */
};

/* Keeps only the few sizes of `live` that have the largest totals. */
void sd_track_trim_live_blocks(struct sd_track *track);
void sd_track_free(struct sd_track *track);

#endif
