#include "formats/native/groups.h"

#include <stdio.h>

/* NCCL reorders a group by size. Looking further than this for a match is not worth the time. */
enum {
    LOOK_AHEAD = 256
};

static int by_group(const void *a, const void *b)
{
    const struct sd_recorded_call *x = a, *y = b;
    return x->group != y->group ? SD_ORDER(x->group, y->group) : SD_ORDER(x->order, y->order);
}

size_t sd_first_of_group(const struct sd_recording *recording, uint64_t group)
{
    size_t low = 0, high = recording->issued.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (recording->issued.at[middle].group < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool plan_fits(const struct sd_recorded_call *plan, const struct sd_recorded_call *call)
{
    return call->stage == SD__PB__CALL__STAGE__ISSUED && call->call.op == plan->call.op &&
           (!call->communicator || call->communicator == plan->communicator) &&
           (call->rank < 0 || call->rank == plan->rank) &&
           (plan->argument_bytes < 0 || call->argument_bytes < 0 ||
            call->argument_bytes == plan->argument_bytes);
}

static void apply_plans(struct sd_recording *recording)
{
    struct sd_recorded_call *calls = recording->issued.at;
    size_t open = 0; /* the first call that may still lack its plan */
    SD_EACH (plan, &recording->plans) {
        while (open < recording->issued.len &&
               (calls[open].group < plan->group ||
                (calls[open].group == plan->group && calls[open].stage)))
            open++;
        size_t end = SD_MIN(recording->issued.len, open + LOOK_AHEAD);
        for (size_t i = open; i < end && calls[i].group == plan->group; i++) {
            if (!plan_fits(plan, &calls[i]))
                continue;
            calls[i].stage = plan->stage;
            calls[i].rank = plan->rank;
            calls[i].communicator = plan->communicator;
            calls[i].call = plan->call;
            break;
        }
    }
}

static int by_communicator(const void *a, const void *b)
{
    const struct sd_communicator_event *x = a, *y = b;
    return SD_ORDER(x->id, y->id);
}

static int by_member(const void *a, const void *b)
{
    const struct sd_communicator_event *x = a, *y = b;
    return x->id != y->id ? SD_ORDER(x->id, y->id) : SD_ORDER(x->rank, y->rank);
}

static const struct sd_communicator_event *find_member(const struct sd_recording *recording,
                                                       const struct sd_recorded_call *call)
{
    struct sd_communicator_event key = {.id = call->communicator, .rank = call->rank};
    if (!recording->communicators.len)
        return NULL;
    return bsearch(&key, recording->communicators.at, recording->communicators.len, sizeof key,
                   call->rank < 0 ? by_communicator : by_member);
}

/* Returns the call's device, or -1. */
static int32_t describe(struct sd_recording *recording, struct sd_recorded_call *issued)
{
    const struct sd_communicator_event *member = find_member(recording, issued);
    struct sd_call *call = &issued->call;
    call->group_size = member ? member->size : 0;
    if (issued->communicator) {
        char name[24];
        snprintf(name, sizeof name, "%016llx", (unsigned long long)issued->communicator);
        call->communicator = sd_intern(recording->names, name);
    }
    /* For these two, NCCL's count is that of one rank's part of the input. */
    bool is_part = call->op == SD_OP_REDUCE_SCATTER || call->op == SD_OP_ALL_TO_ALL;
    if (issued->argument_bytes >= 0 && (member || !is_part))
        call->bytes = issued->argument_bytes * (is_part ? member->size : 1);
    return member && issued->rank >= 0 ? member->device : -1;
}

void sd_groups_open(struct sd_groups *groups, struct sd_recording *recording)
{
    *groups = (struct sd_groups){.recording = recording};
    sd_sort(&recording->issued, by_group);
    sd_sort(&recording->plans, by_group);
    sd_sort(&recording->communicators, by_member);
    apply_plans(recording);
    SD_EACH (issued, &recording->issued) {
        int32_t device = describe(recording, issued);
        sd_push(&groups->devices, device);
    }
}

void sd_groups_close(struct sd_groups *groups)
{
    sd_vec_free(&groups->devices);
    sd_vec_free(&groups->joined);
}

static const struct sd_recorded_call *member_of(const struct sd_groups *groups, size_t i)
{
    return &groups->recording->issued.at[groups->first + i];
}

static bool is_on_device_of(const struct sd_groups *groups, size_t i, size_t work)
{
    int32_t device = groups->devices.at[groups->first + i];
    return device < 0 || (uint32_t)device == sd_shape_of(groups->recording, work)->device;
}

static uint32_t add_call(struct sd_groups *groups, size_t i, size_t work, uint32_t rides_with)
{
    struct sd_recording *recording = groups->recording;
    struct sd_joined_call joined = {member_of(groups, i)->call, work};
    joined.call.launched = groups->launched;
    joined.call.rides_with = rides_with;
    sd_push(&recording->calls, joined);
    return groups->joined.at[i] = (uint32_t)recording->calls.len - 1;
}

/* A call that has no work yet comes first, then one of the op that the kernel is named for. */
static void give_kernel(struct sd_groups *groups, size_t kernel)
{
    size_t best = 0;
    int best_fit = 0;
    for (size_t i = 0; i < SD_MIN(groups->count, LOOK_AHEAD); i++) {
        const struct sd_recorded_call *call = member_of(groups, i);
        if (call->stage == SD__PB__CALL__STAGE__COPY_ENGINE || !is_on_device_of(groups, i, kernel))
            continue;
        int fit = 1 + 2 * (groups->joined.at[i] == SD_NO_CALL) +
                  (call->call.op == sd_shape_of(groups->recording, kernel)->op);
        if (fit > best_fit) {
            best = i;
            best_fit = fit;
        }
    }
    if (!best_fit)
        return;
    if (groups->joined.at[best] == SD_NO_CALL)
        add_call(groups, best, kernel, SD_NO_CALL);
    groups->recording->work.at[kernel].call = groups->joined.at[best];
}

static bool may_use_copy_engine(const struct sd_recorded_call *issued)
{
    enum sd_op op = issued->call.op;
    if (issued->stage != SD__PB__CALL__STAGE__ISSUED)
        return issued->stage == SD__PB__CALL__STAGE__COPY_ENGINE;
    return issued->call.group_size > 1 &&
           (op == SD_OP_ALL_GATHER || op == SD_OP_ALL_TO_ALL || op == SD_OP_OTHER);
}

static bool moves_device_memory(const struct sd_work *work)
{
    return work->kind == SD_WORK_COPY &&
           (work->copy_kind == SD_COPY_ON_DEVICE || work->copy_kind == SD_COPY_TO_PEER);
}

/*
 * The first call also sets NCCL up, with copies from the host on streams of its own. A barrier's
 * copy can come from the host too, but it is on the stream of the data, or in the same graph.
 */
static void give_copies(struct sd_groups *groups, size_t i, const sd_work_list *carriers)
{
    struct sd_recording *recording = groups->recording;
    const size_t *data = NULL;
    SD_EACH (copy, carriers) {
        const struct sd_work *work = &recording->work.at[*copy];
        if (!moves_device_memory(work) || !is_on_device_of(groups, i, *copy))
            continue;
        if (!data || recording->work.at[*data].call != SD_NO_CALL)
            data = copy;
    }
    if (!data)
        return;
    uint32_t owner = recording->work.at[*data].call;
    uint32_t call = add_call(groups, i, *data, owner);
    if (owner != SD_NO_CALL)
        return;
    const struct sd_recorded_shape *like = sd_shape_of(recording, *data);
    SD_EACH (copy, carriers) {
        struct sd_work *work = &recording->work.at[*copy];
        if (work->kind == SD_WORK_COPY && work->call == SD_NO_CALL &&
            sd_shape_of(recording, *copy)->device == like->device &&
            (like->graph || moves_device_memory(work) || work->stream == like->work.stream))
            work->call = call;
    }
}

/* The call that NCCL packed this one with: of the same communicator and op, if there is one. */
static void ride_with_kernel(struct sd_groups *groups, size_t i, const sd_work_list *carriers)
{
    struct sd_recording *recording = groups->recording;
    const struct sd_call *call = &member_of(groups, i)->call;
    size_t best = 0;
    int best_fit = 0;
    for (size_t turn = 0; turn < SD_MIN(carriers->len, LOOK_AHEAD); turn++) {
        /* Calls whose devices are unknown take turns, as a loop over devices issues them. */
        size_t kernel = carriers->at[(i + turn) % carriers->len];
        const struct sd_work *work = &recording->work.at[kernel];
        if (work->kind != SD_WORK_KERNEL || work->call == SD_NO_CALL ||
            !is_on_device_of(groups, i, kernel))
            continue;
        const struct sd_call *owner = &recording->calls.at[work->call].call;
        int fit = owner->communicator == call->communicator ? 1 + (owner->op == call->op) : 0;
        if (fit > best_fit) {
            best = kernel;
            best_fit = fit;
        }
    }
    if (best_fit)
        add_call(groups, i, best, recording->work.at[best].call);
}

void sd_groups_join(struct sd_groups *groups, uint64_t group, const sd_work_list *carriers)
{
    struct sd_recording *recording = groups->recording;
    if (!carriers->len)
        return;
    groups->first = sd_first_of_group(recording, group);
    groups->launched = recording->work.at[carriers->at[0]].launched;
    groups->joined.len = 0;
    for (size_t i = groups->first;
         i < recording->issued.len && recording->issued.at[i].group == group; i++)
        sd_push(&groups->joined, SD_NO_CALL);
    groups->count = groups->joined.len;

    SD_EACH (work, carriers) {
        if (recording->work.at[*work].kind == SD_WORK_KERNEL)
            give_kernel(groups, *work);
    }
    for (size_t i = 0; i < groups->count; i++) {
        /* A collective of no bytes launches nothing, but a one-sided signal does. */
        const struct sd_recorded_call *call = member_of(groups, i);
        if (groups->joined.at[i] != SD_NO_CALL ||
            (call->argument_bytes == 0 && call->call.op != SD_OP_OTHER))
            continue;
        if (i < LOOK_AHEAD && may_use_copy_engine(call))
            give_copies(groups, i, carriers);
        if (groups->joined.at[i] == SD_NO_CALL)
            ride_with_kernel(groups, i, carriers);
    }
}
