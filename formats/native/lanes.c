/* Which ranks live in a process, and whose is each thread and each piece of work? */
#include "formats/model/lookup.h"
#include "formats/native/recording.h"

enum {
    MOST_LANES = 1024
};

/* What ties a thread or a stream to a lane. For a thread, the strongest evidence comes first. */
enum evidence {
    CALLED_NCCL,
    MADE_COMMUNICATOR,
    LAUNCHED_WORK,
    STREAM,
};

static uint32_t lane_by(const struct sd_recording *recording, enum evidence evidence, uint32_t id)
{
    uint32_t key[] = {evidence, id};
    uint32_t number = sd_names_find(&recording->lane_keys, key, sizeof key);
    return number == SD_NO_NAME ? SD_NO_LANE : recording->key_lanes.at[number];
}

/* The first claim stands. */
static void claim(struct sd_recording *recording, enum evidence evidence, uint32_t id,
                  uint32_t lane)
{
    uint32_t key[] = {evidence, id};
    if (lane != SD_NO_LANE &&
        sd_names_add(&recording->lane_keys, key, sizeof key) == recording->key_lanes.len)
        sd_push(&recording->key_lanes, lane);
}

uint32_t sd_lane_of_thread(const struct sd_recording *recording, uint32_t thread)
{
    uint32_t lane = SD_NO_LANE;
    for (enum evidence evidence = 0; thread && evidence < STREAM && lane == SD_NO_LANE; evidence++)
        lane = lane_by(recording, evidence, thread);
    return lane;
}

/* Returns the thread that launched some work, or 0 if its launch was not recorded. */
static uint32_t thread_of(const struct sd_backlog *backlog, const struct sd_recorded_work *work)
{
    const sd_launches *launches = &backlog->launches;
    size_t from = sd_launch_from(launches, work->correlation, 0);
    bool is_recorded = from < launches->len && launches->at[from].correlation == work->correlation;
    return is_recorded ? launches->at[from].thread : 0;
}

uint32_t sd_lane_of_work(const struct sd_recording *recording, const struct sd_backlog *backlog,
                         const struct sd_recorded_work *work)
{
    const struct sd_recorded_shape *shape = &recording->shapes.at[work->shape];
    uint32_t lane = sd_lane_of_thread(recording, thread_of(backlog, work));
    if (lane == SD_NO_LANE)
        lane = lane_by(recording, STREAM, shape->work.stream);
    if (lane != SD_NO_LANE && recording->lanes.at[lane].device == shape->device)
        return lane;
    return recording->device_lanes[shape->device];
}

static uint32_t lane_of_rank(const struct sd_recording *recording, int32_t rank)
{
    for (size_t lane = 0; lane < recording->lanes.len; lane++)
        if (recording->lanes.at[lane].rank == rank)
            return (uint32_t)lane;
    return SD_NO_LANE;
}

static void add_lane(struct sd_recording *recording, uint32_t device, int32_t rank)
{
    if (recording->lanes.len >= MOST_LANES)
        return;
    if (recording->device_lanes[device] == SD_NO_LANE)
        recording->device_lanes[device] = (uint32_t)recording->lanes.len;
    else
        recording->shares_device = true;
    sd_push(&recording->lanes, (struct sd_recorded_lane){device, rank});
}

/* The members of the largest communicator are the first lanes. */
static void add_members(struct sd_recording *recording)
{
    SD_EACH (member, &recording->communicators) {
        if (member->size > recording->world) {
            recording->world = member->size;
            recording->largest = member->id;
        }
    }
    SD_EACH (member, &recording->communicators) {
        if (member->id == recording->largest && member->device >= 0 &&
            recording->lanes.len < MOST_LANES &&
            lane_of_rank(recording, member->rank) == SD_NO_LANE)
            add_lane(recording, (uint32_t)member->device, member->rank);
    }
    SD_EACH (member, &recording->communicators) {
        if (member->device >= 0 && recording->device_lanes[member->device] == SD_NO_LANE)
            add_lane(recording, (uint32_t)member->device, -1);
    }
}

/* Without NCCL, every device that did work is a rank; without work, every one with memory. */
static void add_devices(struct sd_recording *recording)
{
    bool is_used[SD_MOST_DEVICES] = {0};
    SD_EACH (shape, &recording->shapes)
        is_used[shape->device] = true;
    for (size_t i = 0; !recording->shapes.len && i < recording->memory.len; i++)
        is_used[recording->memory.at[i].device] = true;
    for (uint32_t device = 0; device < SD_MOST_DEVICES; device++)
        if (is_used[device])
            add_lane(recording, device, -1);
    if (!recording->lanes.len && recording->steps.len)
        add_lane(recording, 0, -1);
}

static int claim_threads_and_streams(struct sd_recording *recording, struct sd_backlog *backlog,
                                     int64_t watermark, void *context, struct sd_error *err)
{
    (void)watermark, (void)context, (void)err;
    SD_EACH (span, &backlog->spans) {
        size_t at = sd_first_of_group(backlog, span->group);
        const struct sd_recorded_call *call =
            at < backlog->issued.len ? &backlog->issued.at[at] : NULL;
        if (call && call->group == span->group && call->communicator == recording->largest &&
            call->rank >= 0)
            claim(recording, CALLED_NCCL, span->range.thread, lane_of_rank(recording, call->rank));
    }
    SD_EACH (work, &backlog->work) {
        const struct sd_recorded_shape *shape = &recording->shapes.at[work->shape];
        uint32_t thread = shape->is_untimed ? 0 : thread_of(backlog, work);
        if (thread && recording->shares_device)
            claim(recording, STREAM, shape->work.stream, sd_lane_of_thread(recording, thread));
        else if (thread)
            claim(recording, LAUNCHED_WORK, thread, recording->device_lanes[shape->device]);
    }
    return 0;
}

static bool several_threads_mark_steps(const struct sd_recording *recording)
{
    SD_EACH (step, &recording->steps)
        if (step->thread != recording->steps.at->thread)
            return true;
    return false;
}

int sd_recording_find_lanes(struct sd_recording *recording, struct sd_error *err)
{
    for (size_t device = 0; device < SD_MOST_DEVICES; device++)
        recording->device_lanes[device] = SD_NO_LANE;
    sd_sort(&recording->communicators, sd_compare_members);
    add_members(recording);
    if (!recording->lanes.len)
        add_devices(recording);
    /* Finding the lanes of threads takes a pass of its own, so it is done only where it matters. */
    if (recording->lanes.len < 2 ||
        (!recording->shares_device && !several_threads_mark_steps(recording)))
        return 0;
    SD_EACH (member, &recording->communicators)
        if (member->id == recording->largest && member->thread)
            claim(recording, MADE_COMMUNICATOR, member->thread,
                  lane_of_rank(recording, member->rank));
    return sd_recording_visit(recording, claim_threads_and_streams, NULL, err);
}
