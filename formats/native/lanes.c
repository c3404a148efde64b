/* Which ranks live in a process, and whose is each thread and each piece of work? */
#include "formats/native/groups.h"

enum {
    MOST_LANES = 1024
};

static uint64_t thread_key(uint32_t thread)
{
    return thread;
}

static uint64_t stream_key(uint32_t stream)
{
    return UINT64_C(1) << 32 | stream;
}

static uint32_t lane_of_key(const struct sd_recording *recording, uint64_t key)
{
    uint32_t number = sd_names_find(&recording->lane_keys, &key, sizeof key);
    return number == SD_NO_NAME ? SD_NO_LANE : recording->key_lanes.at[number];
}

/* The first claim stands. */
static void claim(struct sd_recording *recording, uint64_t key, uint32_t lane)
{
    if (lane != SD_NO_LANE &&
        sd_names_add(&recording->lane_keys, &key, sizeof key) == recording->key_lanes.len)
        sd_push(&recording->key_lanes, lane);
}

uint32_t sd_lane_of_thread(const struct sd_recording *recording, uint32_t thread)
{
    return thread ? lane_of_key(recording, thread_key(thread)) : SD_NO_LANE;
}

uint32_t sd_lane_of_work(const struct sd_recording *recording, size_t work)
{
    const struct sd_recorded_shape *shape = sd_shape_of(recording, work);
    if (recording->shares_device) {
        uint32_t lane = sd_lane_of_thread(recording, recording->origins.at[work].thread);
        if (lane == SD_NO_LANE)
            lane = lane_of_key(recording, stream_key(shape->work.stream));
        if (lane != SD_NO_LANE && recording->lanes.at[lane].device == shape->device)
            return lane;
    }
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

/* Returns the id of the largest communicator, whose members are the first lanes. */
static uint64_t add_members(struct sd_recording *recording)
{
    uint64_t largest = 0;
    SD_EACH (member, &recording->communicators) {
        if (member->size > recording->world) {
            recording->world = member->size;
            largest = member->id;
        }
    }
    SD_EACH (member, &recording->communicators) {
        if (member->id == largest && member->device >= 0 && recording->lanes.len < MOST_LANES &&
            lane_of_rank(recording, member->rank) == SD_NO_LANE)
            add_lane(recording, (uint32_t)member->device, member->rank);
    }
    SD_EACH (member, &recording->communicators) {
        if (member->device >= 0 && recording->device_lanes[member->device] == SD_NO_LANE)
            add_lane(recording, (uint32_t)member->device, -1);
    }
    return largest;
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

static void claim_calling_threads(struct sd_recording *recording, uint64_t largest)
{
    SD_EACH (span, &recording->spans) {
        size_t at = sd_first_of_group(recording, span->group);
        const struct sd_recorded_call *call =
            at < recording->issued.len ? &recording->issued.at[at] : NULL;
        if (call && call->group == span->group && call->communicator == largest && call->rank >= 0)
            claim(recording, thread_key(span->thread), lane_of_rank(recording, call->rank));
    }
}

static void claim_threads_and_streams(struct sd_recording *recording, uint64_t largest)
{
    claim_calling_threads(recording, largest);
    SD_EACH (member, &recording->communicators) {
        if (member->id == largest && member->thread)
            claim(recording, thread_key(member->thread), lane_of_rank(recording, member->rank));
    }
    for (size_t i = 0; i < recording->work.len; i++) {
        uint32_t thread = recording->origins.at[i].thread;
        if (thread && recording->shares_device)
            claim(recording, stream_key(recording->work.at[i].stream),
                  sd_lane_of_thread(recording, thread));
        else if (thread)
            claim(recording, thread_key(thread), sd_lane_of_work(recording, i));
    }
}

void sd_recording_find_lanes(struct sd_recording *recording)
{
    for (size_t device = 0; device < SD_MOST_DEVICES; device++)
        recording->device_lanes[device] = SD_NO_LANE;
    uint64_t largest = add_members(recording);
    if (!recording->lanes.len)
        add_devices(recording);
    if (recording->lanes.len > 1)
        claim_threads_and_streams(recording, largest);
}
