/* The reader of stepdiff's own recordings: one file, one process, one track for each rank in it. */
#include <ctype.h>
#include <stdio.h>

#include "formats/native/recording.h"
#include "formats/wire/encoder.h"
#include "formats/wire/kept_settings.h"

#define LARGEST_PIPED_BYTES (INT64_C(64) << 30)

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

static int by_source_and_time(const void *a, const void *b)
{
    const struct sd_step_event *x = a, *y = b;
    if (x->source != y->source)
        return SD_ORDER(x->source, y->source);
    return x->begin != y->begin ? SD_ORDER(x->begin, y->begin) : SD_ORDER(x->number, y->number);
}

/* Adds the marks of the threads of a lane, or everybody's for SD_NO_LANE. */
static void add_steps(const struct sd_recording *recording, uint32_t lane, struct sd_track *track)
{
    track->steps_are_counted =
        recording->steps.len && recording->steps.at->source >= SD__PB__STEP__SOURCE__COUNTED_JOB;
    SD_EACH (step, &recording->steps) {
        if (step->source != recording->steps.at->source)
            break;
        if (lane != SD_NO_LANE && sd_lane_of_thread(recording, step->thread) != lane)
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
        if (gap->cause == SD__PB__GAP__CAUSE__DETAILED) {
            if (!recording->detailed.end)
                recording->detailed = (struct sd_interval){gap->begin, gap->end};
        } else if (!last || last->cause != gap->cause || last->begin != gap->begin) {
            recording->gaps.at[kept++] = *gap;
        } else if (gap->cause == SD__PB__GAP__CAUSE__DROPPED) {
            last->records += gap->records;
            last->end = gap->end;
        }
    }
    recording->gaps.len = kept;
}

static void warn_of_end(const struct sd_recording *recording, sd_warnings *warnings)
{
    long long offset = recording->end_offset;
    if (recording->end == SD_CHUNKS_DAMAGED)
        sd_warn(warnings, SD_WARN_RECORDING_DAMAGED,
                "byte %lld: the recording is damaged; only what comes before is used", offset);
    else if (!recording->is_whole)
        sd_warn(warnings, SD_WARN_RECORDING_CUT,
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
            sd_warn(warnings, SD_WARN_COLLECTOR_DISPLACED,
                    "another profiler took CUPTI over, and later GPU work was not recorded");
    }
    if (dropped)
        sd_warn(warnings, SD_WARN_RECORDS_DROPPED,
                "%llu record%s dropped or without times, so GPU totals are too low", dropped,
                dropped == 1 ? " was" : "s were");
    if (yields)
        sd_warn(warnings, SD_WARN_COLLECTOR_YIELDED,
                "GPU work was not recorded while the job's own profiler ran");
    if (recording->strays)
        sd_warn(warnings, SD_WARN_STRAY_DEVICE,
                "%lld kernels and copies are left out: they ran on a GPU on which this process is "
                "no NCCL rank",
                (long long)recording->strays);
    if (recording->misnumbered)
        sd_warn(
            warnings, SD_WARN_WORK_WITHOUT_LAUNCH,
            "after tracing had resumed, CUPTI tied %lld kernels and copies of graphs to no one "
            "launch, so each counts in the step in which it ran; CUPTI 13.1 Update 1 mends this",
            (long long)recording->misnumbered);
}

static void warn_of_collector(const struct sd_recording *recording, sd_warnings *warnings)
{
    const char *obstacle = sd_fact(&recording->facts, SD_NATIVE_STILL_ATTACHED);
    if (obstacle)
        sd_warn(warnings, SD_WARN_STILL_ATTACHED,
                "the steps after the traced window still pay part of the cost of tracing, because "
                "CUPTI could not be detached: %s",
                obstacle);
    if (sd_fact(&recording->facts, SD_NATIVE_HARDWARE_TRACING))
        sd_warn(warnings, SD_WARN_HARDWARE_TRACING,
                "another profiler left CUPTI's hardware tracing on, so kernel times and overhead "
                "may differ from those of runs without it");
    const char *lack = sd_fact(&recording->facts, SD_NATIVE_NO_OPS);
    if (lack)
        sd_warn(warnings, SD_WARN_OPS_STEPS, "in spite of --ops, %s", lack);
    const char *reason = sd_fact(&recording->facts, SD_NATIVE_NOT_TRACED);
    if (reason)
        sd_warn(warnings, SD_WARN_NOT_TRACED, "no GPU work was recorded: %s", reason);
    if (sd_same(sd_fact(&recording->facts, SD_FACT_PROFILER), SD_PROFILER_NO_MEMSETS))
        sd_warn(warnings, SD_WARN_NO_MEMSETS,
                "memsets were not recorded, so their time counts as idle");
    if (sd_fact(&recording->facts, SD_NATIVE_MEMORY_MISSED))
        sd_warn(warnings, SD_WARN_DRIVER_MEMORY_PARTIAL,
                "the driver's memory figure lacks what was allocated while tracing was off");
}

/* A rank takes the marks of its own threads. Those whose threads made none share everybody's. */
static void add_tracks(struct sd_recording *recording, struct sd_source *source)
{
    sd_sort(&recording->steps, by_source_and_time);
    uint32_t common = SD_NO_LANE;
    for (uint32_t lane = 0; lane < recording->lanes.len; lane++) {
        struct sd_track *track = sd_source_add_track(source);
        track->identity = identity_of(recording, lane);
        track->device = (int32_t)recording->lanes.at[lane].device;
        add_steps(recording, lane, track);
        if (!track->steps.len)
            track->steps_holder = common = SD_MIN(common, lane);
        if (common == lane)
            add_steps(recording, SD_NO_LANE, track);
        track->detailed = recording->detailed;
        track->detailed_keys =
            1U << SD_BY_OP | 1U << SD_BY_MODULE | (unsigned)recording->has_hlo << SD_BY_PHASE;
        sd_recording_add_samples(recording, lane, track);
        sd_recording_add_memory(recording, track, &source->tracks.at[track->steps_holder]);
    }
}

static void add_losses(struct sd_recording *recording, struct sd_source *source)
{
    SD_EACH (gap, &recording->untimed)
        sd_push(&recording->gaps, *gap);
    close_gaps(recording);
    SD_EACH (track, &source->tracks) {
        bool is_first = track == source->tracks.at;
        track->lost = !recording->is_whole + (is_first ? recording->out_of_range : 0);
        if (track != &source->tracks.at[track->steps_holder])
            continue;
        SD_EACH (gap, &recording->gaps) {
            sd_push(&track->gaps, (struct sd_interval){gap->begin, SD_MAX(gap->begin, gap->end)});
            track->lost += is_first ? (int64_t)gap->records : 0;
        }
        /* CUPTI holds records back while their work runs, so all after the last seen are lost. */
        if (!recording->is_whole)
            sd_push(&track->gaps, (struct sd_interval){recording->latest_launch, SD_LATEST_TIME});
    }
}

static int read_passes(struct sd_recording *recording, struct sd_source *source,
                       struct sd_error *err)
{
    if (sd_recording_first_pass(recording, err) < 0)
        return -1;
    if (!recording->is_whole && recording->end_offset == SD_FILE_HEADER_BYTES)
        return sd_fail(err, "the recording is %s in its first chunk, so nothing of it is whole",
                       recording->end == SD_CHUNKS_DAMAGED ? "damaged" : "cut");
    close_gaps(recording);
    if (sd_recording_find_lanes(recording, err) < 0)
        return -1;
    add_facts(recording, source);
    add_tracks(recording, source);
    source->has_work = recording->has_work;
    if (source->tracks.len && sd_recording_emit(recording, source, err) < 0)
        return -1;
    add_losses(recording, source);
    warn_of_end(recording, &source->warnings);
    warn_of_gaps(recording, &source->warnings);
    warn_of_collector(recording, &source->warnings);
    return 0;
}

static int read_recording(struct sd_input *input, const struct sd_read_options *options,
                          struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct sd_recording recording = {sd_input_as_file(input, LARGEST_PIPED_BYTES, err),
                                     &source->names};
    int rc = recording.path ? read_passes(&recording, source, err) : -1;
    sd_recording_free(&recording);
    return rc;
}

static int probe(struct sd_slice head)
{
    return sd_chunk_has_magic(&sd_recording_format, head) ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_recording_reader = {"recording", probe, read_recording};
