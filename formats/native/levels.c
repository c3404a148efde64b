/* A device's memory events as levels: the peak of each step, and of the times between steps. */
#include "formats/native/recording.h"

struct level {
    struct sd_track *track;
    const struct sd_track *holder; /* of its steps */
    enum sd_memory_figure figure;
    bool is_known;
    int64_t bytes;
    size_t edge; /* the next beginning (even) or end (odd) of a step */
    size_t peak; /* of the samples, the one since the last edge; or SIZE_MAX */
};

static int by_time(const void *a, const void *b)
{
    const struct sd_memory_event *x = a, *y = b;
    return x->time != y->time ? SD_ORDER(x->time, y->time) : SD_ORDER(x->bytes, y->bytes);
}

static void sample(struct level *level, int64_t at)
{
    struct sd_track *track = level->track;
    struct sd_memory_sample sample = {at, level->bytes, level->figure};
    if (level->peak == SIZE_MAX) {
        level->peak = track->memory.len;
        sd_push(&track->memory, sample);
    } else if (level->bytes > track->memory.at[level->peak].bytes) {
        track->memory.at[level->peak] = sample;
    }
}

/* A level holds until it changes, so a step begins with the one that it finds. */
static void pass_edges(struct level *level, int64_t until, bool holds)
{
    for (; level->edge < 2 * level->holder->steps.len; level->edge++) {
        const struct sd_step_mark *step = &level->holder->steps.at[level->edge / 2];
        bool is_begin = level->edge % 2 == 0;
        if ((is_begin ? step->begin : step->end) > until)
            return;
        level->peak = SIZE_MAX;
        if (is_begin && holds && level->is_known)
            sample(level, step->begin);
    }
}

static bool figure_of(const struct sd_memory_event *event, enum sd_memory_figure *figure)
{
    static const enum sd_memory_figure figures[] = {
        [SD__PB__MEMORY__KIND__ALLOCATOR] = SD_MEMORY_ALLOCATOR,
        [SD__PB__MEMORY__KIND__RESERVED] = SD_MEMORY_RESERVED,
        [SD__PB__MEMORY__KIND__ALLOCATION] = SD_MEMORY_DRIVER,
        [SD__PB__MEMORY__KIND__ADJUSTMENT] = SD_MEMORY_DRIVER,
        [SD__PB__MEMORY__KIND__DEVICE] = SD_MEMORY_DEVICE,
    };
    if ((unsigned)event->kind >= SD_COUNT(figures))
        return false;
    *figure = figures[event->kind];
    return true;
}

/* Returns the number of events up to and with the one that made the peak. */
static size_t add_figure(const struct sd_recording *recording, struct sd_track *track,
                         const struct sd_track *holder, enum sd_memory_figure figure)
{
    struct level level = {track, holder, .figure = figure, .peak = SIZE_MAX};
    bool holds = figure == SD_MEMORY_DRIVER || figure == SD_MEMORY_DEVICE;
    int64_t highest = 0;
    size_t events_to_peak = 0;
    SD_EACH (event, &recording->memory) {
        enum sd_memory_figure its;
        if (event->device != (uint32_t)track->device || !figure_of(event, &its) || its != figure)
            continue;
        pass_edges(&level, event->time, holds);
        level.bytes = event->bytes + (figure == SD_MEMORY_DRIVER ? level.bytes : 0);
        level.bytes = SD_MIN(SD_MAX(level.bytes, 0), INT64_C(1) << 50);
        level.is_known = true;
        sample(&level, event->time);
        if (level.bytes > highest) {
            highest = level.bytes;
            events_to_peak = (size_t)(event - recording->memory.at) + 1;
        }
    }
    pass_edges(&level, SD_LATEST_TIME, holds);
    return events_to_peak;
}

static void add_live_blocks(const struct sd_recording *recording, struct sd_track *track,
                            size_t events)
{
    struct sd_names sizes = {0};
    for (size_t i = 0; i < events; i++) {
        const struct sd_memory_event *event = &recording->memory.at[i];
        if (event->device != (uint32_t)track->device ||
            event->kind != SD__PB__MEMORY__KIND__ALLOCATION)
            continue;
        int64_t bytes = llabs(event->bytes);
        uint32_t size = sd_names_add(&sizes, &bytes, sizeof bytes);
        if (size == track->live.len)
            sd_push(&track->live, (struct sd_live_blocks){bytes, 0, SD_MEMORY_DRIVER});
        track->live.at[size].count += event->bytes < 0 ? -1 : 1;
    }
    sd_names_free(&sizes);
    sd_track_trim_live_blocks(track);
}

void sd_recording_add_memory(struct sd_recording *recording, struct sd_track *track,
                             const struct sd_track *holder)
{
    sd_sort(&recording->memory, by_time);
    SD_EACH (event, &recording->memory) {
        if (event->device == (uint32_t)track->device &&
            event->kind == SD__PB__MEMORY__KIND__CAPACITY && event->bytes > 0)
            track->memory_limit = event->bytes;
    }
    add_figure(recording, track, holder, SD_MEMORY_ALLOCATOR);
    add_figure(recording, track, holder, SD_MEMORY_RESERVED);
    add_figure(recording, track, holder, SD_MEMORY_DEVICE);
    add_live_blocks(recording, track, add_figure(recording, track, holder, SD_MEMORY_DRIVER));
}
