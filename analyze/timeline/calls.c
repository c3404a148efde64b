#include "analyze/timeline/calls.h"

struct extent {
    int64_t start, end;
    uint32_t slot;
    bool any;
};

/* The work that one call owns. */
struct sd_carried {
    struct extent by_path[SD_PATHS];
    int64_t ctas;
    bool has_other_kernel;
    uint8_t op_by_name;
};

static void extend(struct extent *extent, const struct sd_work *work, uint32_t slot)
{
    if (!extent->any)
        *extent = (struct extent){work->start, work->end, slot, true};
    extent->start = SD_MIN(extent->start, work->start);
    extent->end = SD_MAX(extent->end, work->end);
}

static void make_room_for_calls(struct sd_call_join *join)
{
    while (join->carried.len < join->track->calls.len)
        sd_append(&join->carried);
}

static bool stays_on_gpus(const struct sd_work *work)
{
    return work->copy_kind == SD_COPY_ON_DEVICE || work->copy_kind == SD_COPY_TO_PEER;
}

void sd_join_work(struct sd_call_join *join, const struct sd_work *work, uint32_t slot,
                  bool is_collective_kernel)
{
    make_room_for_calls(join);
    bool owned = work->call < join->track->calls.len;
    if (!owned && !is_collective_kernel)
        return;
    struct sd_carried *carried = owned ? &join->carried.at[work->call] : sd_append(&join->carried);
    if (is_collective_kernel) {
        extend(&carried->by_path[SD_PATH_SM], work, slot);
        sd_add_known(&carried->ctas, work->size);
        if (!owned || join->track->calls.at[work->call].op == SD_OP_OTHER)
            carried->op_by_name = (uint8_t)sd_op_of_kernel(sd_name(join->names, work->name));
    } else if (work->kind == SD_WORK_KERNEL) {
        carried->has_other_kernel = true;
    } else if (work->kind == SD_WORK_COPY && stays_on_gpus(work)) {
        extend(&carried->by_path[SD_PATH_COPY_ENGINE], work, slot);
    }
}

/* SD_PATHS for a call that moved nothing between ranks. */
static enum sd_path path_of(const struct sd_call *call, const struct sd_carried *carried)
{
    if (carried->by_path[SD_PATH_SM].any)
        return SD_PATH_SM;
    bool copied = carried->by_path[SD_PATH_COPY_ENGINE].any && !carried->has_other_kernel;
    return copied && call->group_size != 1 ? SD_PATH_COPY_ENGINE : SD_PATHS;
}

struct placed {
    int64_t start;
    size_t index;
    struct sd_timed_call call;
};

static int by_start(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    return a->start != b->start ? SD_ORDER(a->start, b->start) : SD_ORDER(a->index, b->index);
}

struct placing {
    struct sd_profile *profile;
    sd_busy_intervals *intervals;
    struct sd_names shapes;
    SD_VEC(struct placed) placed;
};

static uint32_t number_shape(struct placing *placing, const struct sd_call_shape *shape)
{
    uint32_t number = sd_names_add(&placing->shapes, shape, sizeof *shape);
    if (number == placing->profile->shapes.len)
        sd_push(&placing->profile->shapes, *shape);
    return number;
}

static void place(struct placing *placing, const struct sd_call *call,
                  const struct sd_carried *carried, bool rides)
{
    enum sd_path path = path_of(call, carried);
    if (path == SD_PATHS)
        return;
    struct sd_call_shape shape = {
        .bytes = call->bytes < 0 ? SD_UNKNOWN : call->bytes,
        .ctas = rides ? 0 : carried->ctas,
        .communicator = call->communicator,
        .algorithm = call->algorithm,
        .protocol = call->protocol,
        .group_size = call->group_size,
        .channels = call->channels,
        .op = call->op == SD_OP_OTHER && path == SD_PATH_SM && !rides ? carried->op_by_name
                                                                      : call->op,
        .path = (uint8_t)path,
        .rides = rides,
    };
    const struct extent *extent = &carried->by_path[path];
    struct sd_timed_call timed = {rides ? 0 : extent->end - extent->start, extent->slot,
                                  number_shape(placing, &shape)};
    struct placed placed = {extent->start, placing->placed.len, timed};
    sd_push(&placing->placed, placed);
    /* The gaps between its copies are waits for the peers, so they are communication too. */
    if (path == SD_PATH_COPY_ENGINE && !rides)
        sd_push(placing->intervals,
                (struct sd_busy_interval){
                    extent->start, extent->end, {extent->slot, SD_PART_EXPOSED_COMM}});
}

void sd_join_finish(struct sd_call_join *join, struct sd_profile *profile,
                    sd_busy_intervals *intervals)
{
    make_room_for_calls(join);
    struct placing placing = {profile, intervals};
    const struct sd_call unseen = sd_call_of(SD_OP_OTHER);
    size_t calls = join->track->calls.len;
    for (size_t i = 0; i < join->carried.len; i++) {
        const struct sd_call *call = i < calls ? &join->track->calls.at[i] : &unseen;
        bool rides = call->rides_with < calls && path_of(call, &join->carried.at[i]) == SD_PATHS;
        place(&placing, call, &join->carried.at[rides ? call->rides_with : i], rides);
    }
    sd_sort(&placing.placed, by_start);
    sd_reserve(&profile->calls, placing.placed.len);
    SD_EACH (placed, &placing.placed)
        sd_push(&profile->calls, placed->call);
    sd_vec_free(&placing.placed);
    sd_names_free(&placing.shapes);
    sd_vec_free(&join->carried);
}
