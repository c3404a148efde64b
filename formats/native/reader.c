/* The reader of stepdiff's own recordings: one file, one process, one track for each rank in it. */
#include <ctype.h>
#include <stdio.h>

#include "formats/native/recording.h"
#include "formats/wire/encoder.h"
#include "formats/wire/kept_settings.h"

/* A fact that is a number from 0 up, or -1. */
static int64_t number_fact(const struct sd_recording *recording, const char *name)
{
    const char *text = sd_fact(&recording->facts, name);
    if (!text || strlen(text) > 9 || text[strspn(text, "0123456789")])
        return -1;
    return strtoll(text, NULL, 10);
}

/* The process's place among the job's processes; both are -1 if nobody said. */
struct place {
    int64_t rank, world;
};

static struct place place_of(const struct sd_recording *recording)
{
    struct place framework = {number_fact(recording, SD_NATIVE_FRAMEWORK_RANK),
                              number_fact(recording, SD_NATIVE_FRAMEWORK_WORLD)};
    struct place launcher = {number_fact(recording, SD_NATIVE_LAUNCHER_RANK),
                             number_fact(recording, SD_NATIVE_LAUNCHER_WORLD)};
    if (framework.rank >= 0)
        return framework;
    /* A launcher that counts fewer ranks than NCCL has started something that starts the ranks. */
    bool is_outer = launcher.world > 0
                        ? launcher.world * (int64_t)recording->lanes.len < recording->world
                        : recording->world > 1;
    return launcher.rank >= 0 && !is_outer ? launcher : (struct place){-1, -1};
}

static struct sd_identity identity_of(const struct sd_recording *recording, size_t lane)
{
    struct place place = place_of(recording);
    struct sd_identity identity = {.rank = SD_UNKNOWN, .lane = (int32_t)lane};
    if (place.rank >= 0)
        identity.rank = place.rank * (int64_t)recording->lanes.len + (int64_t)lane;
    else if (sd_last(&recording->lanes)->rank >= 0 && recording->world > 1)
        identity.rank = recording->lanes.at[lane].rank;
    if (identity.rank == SD_UNKNOWN) {
        const char *host = sd_fact(&recording->facts, SD_FACT_HOST);
        const char *pid = sd_fact(&recording->facts, SD_NATIVE_PID);
        identity.process = sd_format("%s:%s", host ? host : "", pid ? pid : "");
    }
    return identity;
}

static void add_facts(const struct sd_recording *recording, struct sd_source *source)
{
    static const char *const public[] = {
        SD_FACT_GPU,      SD_FACT_SM_COUNT,     SD_FACT_DRIVER,  SD_FACT_CUDA,
        SD_FACT_NCCL,     SD_FACT_HOST,         SD_FACT_COMMAND, SD_FACT_RUN_ID,
        SD_FACT_PROFILER, SD_FACT_ALL_SETTINGS, "cupti",         "constructed",
    };
    for (size_t i = 0; i < SD_COUNT(public); i++)
        sd_fact_add(&source->facts, public[i], sd_fact(&recording->facts, public[i]));
    SD_EACH (fact, &recording->facts) {
        char *entry = sd_format("%s=%s", fact->name, fact->value);
        if (sd_setting_is_kept(entry))
            sd_fact_add(&source->facts, fact->name, fact->value);
        free(entry);
    }
    int64_t world = place_of(recording).world * (int64_t)recording->lanes.len;
    world = SD_MAX(world, recording->world);
    if (world > 0) {
        char text[24];
        snprintf(text, sizeof text, "%lld", (long long)world);
        sd_fact_add(&source->facts, SD_FACT_WORLD_SIZE, text);
    }
}

static void add_calls(struct sd_recording *recording, struct sd_track *tracks)
{
    uint32_t *places = sd_alloc(recording->calls.len + 1, sizeof *places);
    uint32_t *lanes = sd_alloc(recording->calls.len + 1, sizeof *lanes);
    for (size_t i = 0; i < recording->calls.len; i++) {
        struct sd_call call = recording->calls.at[i].call;
        bool rides = call.rides_with != SD_NO_CALL;
        lanes[i] = rides ? lanes[call.rides_with]
                         : sd_lane_of_work(recording, recording->calls.at[i].work);
        if (lanes[i] == SD_NO_LANE)
            continue;
        call.rides_with = rides ? places[call.rides_with] : SD_NO_CALL;
        places[i] = (uint32_t)tracks[lanes[i]].calls.len;
        sd_push(&tracks[lanes[i]].calls, call);
    }
    for (size_t i = 0; recording->calls.len && i < recording->work.len; i++) {
        uint32_t *call = &recording->work.at[i].call;
        if (*call != SD_NO_CALL)
            *call = lanes[*call] == sd_lane_of_work(recording, i) ? places[*call] : SD_NO_CALL;
    }
    free(places);
    free(lanes);
}

static bool is_all_one_lane(const struct sd_recording *recording)
{
    SD_EACH (shape, &recording->shapes) {
        if (recording->device_lanes[shape->device] != 0)
            return false;
    }
    return recording->lanes.len == 1;
}

static void add_work(struct sd_recording *recording, struct sd_source *source,
                     struct sd_track *tracks)
{
    if (is_all_one_lane(recording)) {
        tracks->work.at = recording->work.at;
        tracks->work.len = recording->work.len;
        tracks->work.cap = recording->work.cap;
        memset(&recording->work, 0, sizeof recording->work);
        return;
    }
    size_t strays = 0;
    for (size_t i = 0; i < recording->work.len; i++) {
        uint32_t lane = sd_lane_of_work(recording, i);
        if (lane == SD_NO_LANE)
            strays++;
        else
            sd_push(&tracks[lane].work, recording->work.at[i]);
    }
    if (strays)
        sd_warn(&source->warnings, "stray-device",
                "%zu kernels and copies are left out: they ran on a GPU on which this process is "
                "no NCCL rank",
                strays);
}

static int by_source_and_time(const void *a, const void *b)
{
    const struct sd_step_event *x = a, *y = b;
    if (x->source != y->source)
        return SD_ORDER(x->source, y->source);
    return x->begin != y->begin ? SD_ORDER(x->begin, y->begin) : SD_ORDER(x->number, y->number);
}

/* A rank takes the marks of its own threads or, if those made none, everybody's. */
static void add_steps(const struct sd_recording *recording, uint32_t lane, struct sd_track *track)
{
    track->steps_are_counted =
        recording->steps.len && recording->steps.at->source >= SD__PB__STEP__SOURCE__COUNTED_JOB;
    for (int own_only = 1; own_only >= 0 && !track->steps.len; own_only--) {
        SD_EACH (step, &recording->steps) {
            if (step->source != recording->steps.at->source)
                break;
            if (own_only && sd_lane_of_thread(recording, step->thread) != lane)
                continue;
            struct sd_step_mark *last = track->steps.len ? sd_last(&track->steps) : NULL;
            if (last && last->number == step->number) {
                last->end = SD_MAX(last->end, step->end);
                continue;
            }
            if (last)
                last->end = SD_MIN(last->end, step->begin);
            sd_push(&track->steps, (struct sd_step_mark){step->number, step->begin, step->end});
        }
    }
}

static int by_cause_and_time(const void *a, const void *b)
{
    const struct sd_gap_event *x = a, *y = b;
    if (x->cause != y->cause)
        return SD_ORDER(x->cause, y->cause);
    return x->begin != y->begin ? SD_ORDER(x->begin, y->begin) : SD_ORDER(x->end, y->end);
}

/* A gap is written when it opens and again when it closes: the earlier end is the true one. */
static void close_gaps(struct sd_recording *recording)
{
    sd_sort(&recording->gaps, by_cause_and_time);
    size_t kept = 0;
    SD_EACH (gap, &recording->gaps) {
        struct sd_gap_event *last = kept ? &recording->gaps.at[kept - 1] : NULL;
        if (!last || last->cause != gap->cause || last->begin != gap->begin) {
            recording->gaps.at[kept++] = *gap;
        } else if (gap->cause == SD__PB__GAP__CAUSE__DROPPED) {
            last->records += gap->records;
            last->end = gap->end;
        }
    }
    recording->gaps.len = kept;
}

/* Records are held back while their work runs, so those after the last launch seen are missing. */
static int64_t whole_until(const struct sd_recording *recording)
{
    int64_t latest = 0;
    SD_EACH (work, &recording->work)
        latest = SD_MAX(latest, work->launched);
    return latest;
}

static void warn_of_end(const struct sd_recording *recording, sd_warnings *warnings)
{
    long long offset = recording->end_offset;
    if (recording->end == SD_CHUNKS_DAMAGED)
        sd_warn(warnings, "recording-damaged",
                "byte %lld: the recording is damaged; only what comes before is used", offset);
    else if (!recording->is_whole)
        sd_warn(warnings, "recording-cut",
                "byte %lld: the recording ends early (the job was killed or still runs, the disk "
                "was full, or the copy is partial); what is whole is used",
                offset);
}

static void warn_of_gaps(const struct sd_recording *recording, sd_warnings *warnings)
{
    unsigned long long dropped = (unsigned long long)recording->out_of_range;
    size_t yields = 0;
    SD_EACH (gap, &recording->gaps) {
        dropped += gap->records;
        yields += gap->cause == SD__PB__GAP__CAUSE__YIELDED;
        if (gap->cause == SD__PB__GAP__CAUSE__DISPLACED)
            sd_warn(warnings, "collector-displaced",
                    "another profiler took CUPTI over, and later GPU work was not recorded");
    }
    if (dropped)
        sd_warn(warnings, "records-dropped",
                "%llu record%s dropped or without times, so GPU totals are too low", dropped,
                dropped == 1 ? " was" : "s were");
    if (recording->unjoined && recording->is_whole)
        sd_warn(warnings, "launches-without-work",
                "%lld of NCCL's launches could not be tied to their work, so calls may be missing",
                (long long)recording->unjoined);
    if (yields)
        sd_warn(warnings, "collector-yielded",
                "GPU work was not recorded while the job's own profiler ran");
    if (recording->misnumbered)
        sd_warn(
            warnings, "work-without-launch",
            "after tracing had resumed, CUPTI tied %lld kernels and copies of graphs to no one "
            "launch, so each counts in the step in which it ran; CUPTI 13.1 Update 1 mends this",
            (long long)recording->misnumbered);
}

static void warn_of_collector(const struct sd_recording *recording, sd_warnings *warnings)
{
    const char *obstacle = sd_fact(&recording->facts, SD_NATIVE_STILL_ATTACHED);
    if (obstacle)
        sd_warn(warnings, "still-attached",
                "the steps after the traced window still pay part of the cost of tracing, because "
                "CUPTI could not be detached: %s",
                obstacle);
    if (sd_fact(&recording->facts, SD_NATIVE_HARDWARE_TRACING))
        sd_warn(warnings, "hardware-tracing",
                "another profiler left CUPTI's hardware tracing on, so kernel times and overhead "
                "may differ from those of runs without it");
    const char *reason = sd_fact(&recording->facts, SD_NATIVE_NOT_TRACED);
    if (reason)
        sd_warn(warnings, "not-traced", "no GPU work was recorded: %s", reason);
    if (sd_same(sd_fact(&recording->facts, SD_FACT_PROFILER), SD_PROFILER_NO_MEMSETS))
        sd_warn(warnings, "no-memsets", "memsets were not recorded, so their time counts as idle");
    if (sd_fact(&recording->facts, SD_NATIVE_MEMORY_MISSED))
        sd_warn(warnings, "driver-memory-partial",
                "the driver's memory figure lacks what was allocated while tracing was off");
}

static void add_tracks(struct sd_recording *recording, struct sd_source *source)
{
    size_t first = source->tracks.len;
    sd_sort(&recording->steps, by_source_and_time);
    int64_t cut_at = recording->is_whole ? SD_UNKNOWN : whole_until(recording);
    for (uint32_t lane = 0; lane < recording->lanes.len; lane++) {
        struct sd_track *track = sd_source_add_track(source);
        track->identity = identity_of(recording, lane);
        track->device = (int32_t)recording->lanes.at[lane].device;
        track->lost = !recording->is_whole + (lane ? 0 : recording->out_of_range);
        add_steps(recording, lane, track);
        sd_recording_add_memory(recording, track);
        SD_EACH (gap, &recording->gaps) {
            sd_push(&track->gaps, (struct sd_gap){gap->begin, SD_MAX(gap->begin, gap->end)});
            track->lost += lane ? 0 : (int64_t)gap->records;
        }
        if (cut_at != SD_UNKNOWN)
            sd_push(&track->gaps, (struct sd_gap){cut_at, SD_LATEST_TIME});
    }
    if (recording->lanes.len) {
        add_calls(recording, source->tracks.at + first);
        add_work(recording, source, source->tracks.at + first);
    }
}

static int read_recording(struct sd_input *input, const struct sd_read_options *options,
                          struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct sd_recording recording = {.names = &source->names};
    int rc = sd_recording_decode(&recording, input, err);
    if (rc == 0 && !recording.is_whole && recording.end_offset == SD_FILE_HEADER_BYTES)
        rc = sd_fail(err, "the recording is %s in its first chunk, so nothing of it is whole",
                     recording.end == SD_CHUNKS_DAMAGED ? "damaged" : "cut");
    if (rc == 0) {
        sd_recording_find_launches(&recording);
        close_gaps(&recording);
        sd_recording_drop_work_outside_window(&recording);
        sd_recording_join_calls(&recording);
        sd_recording_find_lanes(&recording);
        warn_of_end(&recording, &source->warnings);
        warn_of_gaps(&recording, &source->warnings);
        warn_of_collector(&recording, &source->warnings);
        add_facts(&recording, source);
        add_tracks(&recording, source);
    }
    sd_recording_free(&recording);
    return rc;
}

static int probe(struct sd_slice head)
{
    return sd_chunk_has_magic(&sd_recording_format, head) ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_recording_reader = {"recording", probe, read_recording};
