#include "analyze/timeline/join/groups.h"

/* NCCL reorders a group by size. Looking further than this for a match is not worth the time. */
enum {
    LOOK_AHEAD = 256
};

struct sd_group_member {
    struct sd_call call;
    uint32_t placed; /* its copy among the batch's calls, or SD_NO_CALL */
    uint16_t track;  /* of that copy */
};

static struct sd_work *work_at(const struct sd_group *group, size_t i)
{
    return &group->batch->work.at[group->work.at[i]];
}

static void place(struct sd_group *group, struct sd_group_member *member,
                  const struct sd_work *work, uint32_t fused_with)
{
    member->placed = (uint32_t)group->batch->calls.len;
    member->track = work->track;
    member->call.fused_with = fused_with;
    if (member->call.launched == SD_UNKNOWN)
        member->call.launched = work_at(group, 0)->launched;
    sd_push(&group->batch->calls, member->call);
}

/* Each payload copy of an all-gather on copy engines is one rank's input. The rest are flags. */
static int64_t largest_copy(const struct sd_group *group, size_t from, size_t to)
{
    int64_t largest = SD_UNKNOWN;
    for (size_t i = from; i < to; i++) {
        const struct sd_work *work = work_at(group, i);
        if (work->kind == SD_WORK_KERNEL)
            return SD_UNKNOWN;
        if (sd_copies_between_gpus(work) && work->size > 0)
            largest = SD_MAX(largest, work->size);
    }
    return largest;
}

/* A profiler does not say how NCCL planned a group, so its first call owns all of the work. */
static void give_all_to_first(struct sd_group *group)
{
    struct sd_group_member *first = group->members.at;
    for (size_t from = 0, to = 0; from < group->work.len; from = to) {
        place(group, first, work_at(group, from), SD_NO_CALL);
        struct sd_call *call = sd_last(&group->batch->calls);
        /* One call can put work on several GPUs, and then counts on each. */
        for (; to < group->work.len && work_at(group, to)->track == first->track; to++) {
            struct sd_work *work = work_at(group, to);
            if (work->call != SD_NO_CALL)
                sd_call_complete(call, &group->batch->calls.at[work->call]);
            work->call = first->placed;
        }
        size_t fused = from == 0 ? group->members.len - 1 : 0;
        if (call->op == SD_OP_ALL_GATHER && call->bytes < 0 && !fused)
            call->bytes = largest_copy(group, from, to);
        for (size_t i = 1; i <= fused; i++)
            place(group, first + i, work_at(group, from), first->placed);
    }
}

static bool is_on_device_of(const struct sd_group *group, const struct sd_group_member *member,
                            const struct sd_work *work)
{
    return member->call.device < 0 ||
           member->call.device == group->source->tracks.at[work->track].device;
}

/* A call that has no work yet comes first, then one of the op that the kernel is named for. */
static void give_kernel(struct sd_group *group, struct sd_work *kernel)
{
    struct sd_group_member *best = NULL;
    int best_fit = 0;
    for (size_t i = 0; i < SD_MIN(group->members.len, LOOK_AHEAD); i++) {
        struct sd_group_member *member = &group->members.at[i];
        if (member->call.plan == SD_PLANNED_COPY_ENGINE || !is_on_device_of(group, member, kernel))
            continue;
        int fit = 1 + 2 * (member->placed == SD_NO_CALL) + (member->call.op == kernel->op);
        if (fit > best_fit) {
            best = member;
            best_fit = fit;
        }
    }
    if (best && best->placed == SD_NO_CALL)
        place(group, best, kernel, SD_NO_CALL);
    if (best && best->track == kernel->track)
        kernel->call = best->placed;
}

static bool may_use_copy_engine(const struct sd_call *call)
{
    if (call->plan != SD_UNPLANNED)
        return call->plan == SD_PLANNED_COPY_ENGINE;
    return call->group_size > 1 && (call->op == SD_OP_ALL_GATHER || call->op == SD_OP_ALL_TO_ALL ||
                                    call->op == SD_OP_OTHER);
}

/*
 * The first call also sets NCCL up, with copies from the host on streams of its own. A barrier's
 * copy can come from the host too, but it is on the stream of the data, or in the same graph.
 */
static void give_copies(struct sd_group *group, struct sd_group_member *member)
{
    const struct sd_work *data = NULL;
    for (size_t i = 0; i < group->work.len; i++) {
        const struct sd_work *work = work_at(group, i);
        if (sd_copies_between_gpus(work) && is_on_device_of(group, member, work) &&
            (!data || data->call != SD_NO_CALL))
            data = work;
    }
    if (!data)
        return;
    place(group, member, data, data->call);
    for (size_t i = 0; i < group->work.len && member->call.fused_with == SD_NO_CALL; i++) {
        struct sd_work *work = work_at(group, i);
        if (work->kind == SD_WORK_COPY && work->call == SD_NO_CALL && work->track == data->track &&
            (data->graph || sd_copies_between_gpus(work) || work->stream == data->stream))
            work->call = member->placed;
    }
}

/* Finds the call that NCCL fused this one with: of its communicator and, if possible, its op. */
static void fuse_with_kernel(struct sd_group *group, struct sd_group_member *member)
{
    const struct sd_work *best = NULL;
    int best_fit = 0;
    size_t first = (size_t)(member - group->members.at);
    for (size_t turn = 0; turn < SD_MIN(group->work.len, LOOK_AHEAD); turn++) {
        /* Calls whose devices are unknown take turns, as a loop over devices issues them. */
        const struct sd_work *work = work_at(group, (first + turn) % group->work.len);
        if (work->kind != SD_WORK_KERNEL || work->call == SD_NO_CALL ||
            !is_on_device_of(group, member, work))
            continue;
        const struct sd_call *owner = &group->batch->calls.at[work->call];
        int fit = owner->communicator == member->call.communicator
                      ? 1 + (owner->op == member->call.op)
                      : 0;
        if (fit > best_fit) {
            best = work;
            best_fit = fit;
        }
    }
    if (best)
        place(group, member, best, best->call);
}

static void give_as_planned(struct sd_group *group)
{
    for (size_t i = 0; i < group->work.len; i++)
        if (work_at(group, i)->kind == SD_WORK_KERNEL)
            give_kernel(group, work_at(group, i));
    SD_EACH (member, &group->members) {
        /* A collective of no bytes launches nothing, but a one-sided signal does. */
        if (member->placed != SD_NO_CALL ||
            (member->call.bytes == 0 && member->call.op != SD_OP_OTHER))
            continue;
        if (member - group->members.at < LOOK_AHEAD && may_use_copy_engine(&member->call))
            give_copies(group, member);
        if (member->placed == SD_NO_CALL)
            fuse_with_kernel(group, member);
    }
}

void sd_group_share(struct sd_group *group, const sd_calls *calls, const struct sd_range *range)
{
    group->members.len = 0;
    for (uint32_t i = 0; i < range->calls; i++)
        sd_push(&group->members,
                (struct sd_group_member){calls->at[range->first_call + i], SD_NO_CALL});
    if (group->members.len && group->work.len)
        (group->batch->is_from_collector ? give_as_planned : give_all_to_first)(group);
    group->work.len = 0;
}

void sd_group_free(struct sd_group *group)
{
    sd_vec_free(&group->work);
    sd_vec_free(&group->members);
}
