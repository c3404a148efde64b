/*
 * A call is an SM call if it owns a collective kernel. Otherwise it is a copy-engine call if it
 * owns only copies on or between GPUs, unless its group has one member. Any other call is not
 * counted. A collective kernel that no call owns is a call by itself.
 */
#include "analyze/timeline/calls.h"

struct extent {
    int64_t start, end;
    uint32_t step;
    bool any;
};

/* The work that one call owns. */
struct owned {
    struct extent by_path[SD_PATHS];
    int64_t ctas;
    uint16_t track;
    bool has_other_kernel;
    uint8_t op_by_name;
};

struct sd_timed_call {
    int64_t start;
    size_t order;
    int64_t row[SD_CALL_COLUMNS];
};

static void extend(struct extent *extent, const struct sd_work *work)
{
    if (!extent->any)
        *extent = (struct extent){work->start, work->end, work->step, true};
    extent->start = SD_MIN(extent->start, work->start);
    extent->end = SD_MAX(extent->end, work->end);
}

static void add_work(struct owned *owned, const struct sd_work *work)
{
    owned->track = work->track;
    if (work->is_collective) {
        extend(&owned->by_path[SD_PATH_SM], work);
        sd_add_known(&owned->ctas, work->size);
        owned->op_by_name = work->op;
    } else if (work->kind == SD_WORK_KERNEL) {
        owned->has_other_kernel = true;
    } else if (sd_copies_between_gpus(work)) {
        extend(&owned->by_path[SD_PATH_COPY_ENGINE], work);
    }
}

/* Returns SD_PATHS for a call that moved nothing between ranks. */
static enum sd_path path_of(const struct sd_call *call, const struct owned *owned)
{
    if (owned->by_path[SD_PATH_SM].any)
        return SD_PATH_SM;
    bool copied = owned->by_path[SD_PATH_COPY_ENGINE].any && !owned->has_other_kernel;
    return copied && call->group_size != 1 ? SD_PATH_COPY_ENGINE : SD_PATHS;
}

static uint32_t number_shape(struct sd_rank_calls *rank, const struct sd_call_shape *shape)
{
    struct sd_profile *profile = rank->overlap->profile;
    uint32_t number = sd_names_add(&rank->shapes, shape, sizeof *shape);
    if (number == profile->shapes.len)
        sd_push(&profile->shapes, *shape);
    return number;
}

static void add_call(struct sd_rank_calls *ranks, const struct sd_call *call,
                     const struct owned *owned, bool is_fused)
{
    enum sd_path path = path_of(call, owned);
    if (path == SD_PATHS)
        return;
    bool is_named_by_kernel = call->op == SD_OP_OTHER && path == SD_PATH_SM && !is_fused;
    struct sd_call_shape shape = {
        .bytes = call->bytes < 0 ? SD_UNKNOWN : call->bytes,
        .ctas = is_fused ? 0 : owned->ctas,
        .communicator = call->communicator,
        .algorithm = call->algorithm,
        .protocol = call->protocol,
        .group_size = call->group_size,
        .channels = call->channels,
        .op = is_named_by_kernel ? owned->op_by_name : call->op,
        .path = (uint8_t)path,
        .is_fused = is_fused,
    };
    struct sd_rank_calls *rank = &ranks[owned->track];
    const struct extent *extent = &owned->by_path[path];
    struct sd_timed_call timed = {extent->start, rank->count++};
    timed.row[SD_CALL_NS] = is_fused ? 0 : extent->end - extent->start;
    timed.row[SD_CALL_STEP] = extent->step;
    timed.row[SD_CALL_SHAPE] = number_shape(rank, &shape);
    sd_push(&rank->waiting, timed);
    /* The gaps between its copies are waits for the peers, so they are communication too. */
    if (path == SD_PATH_COPY_ENGINE && !is_fused)
        sd_push(&rank->overlap->waiting,
                (struct sd_busy_interval){extent->start, extent->end, extent->step,
                                          SD_PART_EXPOSED_COMM, SD_NO_WORK});
}

void sd_time_calls(const struct sd_batch *batch, struct sd_rank_calls *ranks)
{
    struct owned *owned = sd_alloc(batch->calls.len, sizeof *owned);
    const struct sd_call unseen = sd_call_of(SD_OP_OTHER);
    SD_EACH (work, &batch->work) {
        if (work->call != SD_NO_CALL) {
            add_work(&owned[work->call], work);
        } else if (work->is_collective) {
            struct owned alone = {0};
            add_work(&alone, work);
            add_call(ranks, &unseen, &alone, false);
        }
    }
    for (size_t i = 0; i < batch->calls.len; i++) {
        const struct sd_call *call = &batch->calls.at[i];
        bool is_fused = call->fused_with != SD_NO_CALL && path_of(call, &owned[i]) == SD_PATHS;
        add_call(ranks, call, &owned[is_fused ? call->fused_with : i], is_fused);
    }
    free(owned);
}

static int by_start(const void *left, const void *right)
{
    const struct sd_timed_call *a = left, *b = right;
    return a->start != b->start ? SD_ORDER(a->start, b->start) : SD_ORDER(a->order, b->order);
}

void sd_rank_calls_flush(struct sd_rank_calls *rank, int64_t watermark)
{
    sd_sort(&rank->waiting, by_start);
    size_t done = 0;
    for (; done < rank->waiting.len && rank->waiting.at[done].start < watermark; done++)
        sd_rows_add(&rank->overlap->profile->calls, rank->waiting.at[done].row);
    sd_drop_first(&rank->waiting, done);
}

void sd_rank_calls_free(struct sd_rank_calls *rank)
{
    sd_names_free(&rank->shapes);
    sd_vec_free(&rank->waiting);
}
