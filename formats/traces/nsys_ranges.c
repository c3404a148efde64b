/* The NVTX ranges of an Nsight Systems export. */
#include "formats/traces/nsys.h"
#include "formats/wire/range_names.h"

enum role {
    NO_ROLE,
    CALL,
    GROUP_START,
    GROUP_END,
    INIT,
};

struct nccl_range {
    int64_t start, duration;
    uint32_t thread;
    enum role role;
    enum sd_op op;
};

typedef SD_VEC(struct nccl_range) nccl_ranges;

static enum role role_of(const char *label)
{
    if (!sd_starts_with(label, "nccl"))
        return NO_ROLE;
    label += strlen("nccl");
    return sd_nccl_function(label)                 ? CALL
           : sd_same(label, "GroupStart")          ? GROUP_START
           : sd_same(label, "GroupEnd")            ? GROUP_END
           : sd_starts_with(label, "CommInitRank") ? INIT
                                                   : NO_ROLE;
}

/* PyTorch's emit_nvtx labels operators and annotations alike: `aten::add, seq = 4, op_id = 9`. */
static void add_scope(struct sd_nsys *nsys, uint32_t thread, struct sd_slice label, int64_t start,
                      int64_t duration)
{
    struct sd_range_label parts = sd_split_range_label(label.at);
    label.len = parts.title_len;
    enum sd_key kind = parts.is_from_pytorch && sd_names_operator(label) ? SD_BY_OP : SD_BY_RANGE;
    sd_events_add_scope(&nsys->events, kind, thread, label, start, duration);
}

static int take_range(struct sd_nsys *nsys, sqlite3_stmt *row, void *context)
{
    nccl_ranges *ranges = context;
    struct sd_slice label = sd_nsys_text(row, 3);
    int64_t start = sd_nsys_number(row, 0), end = sd_nsys_number(row, 1), number;
    enum role role = role_of(label.at);
    bool is_step = sd_profiler_step(label, &number) || sd_names_step(label.at, &number);
    if (start < 0 || end < start || !sd_times_are_sound(start, end - start))
        return 0;
    uint32_t thread = sd_nsys_thread(nsys, sd_nsys_number(row, 2));
    if (role)
        sd_push(ranges, (struct nccl_range){start, end - start, thread, role, sd_op_in(label)});
    if (is_step)
        sd_events_add_step(&nsys->events, thread, number, start, end - start);
    else
        add_scope(nsys, thread, label, start, end - start);
    return 0;
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct nccl_range *a = left, *b = right;
    return a->thread != b->thread ? SD_ORDER(a->thread, b->thread) : SD_ORDER(a->start, b->start);
}

/* The calls of a group own nothing: their work is launched as the group ends. */
static void end_group(struct sd_events *events, const struct nccl_range *end, size_t first_call)
{
    uint32_t calls = (uint32_t)(events->batch.calls.len - first_call);
    if (calls)
        sd_push(&events->batch.ranges, (struct sd_range){end->start, end->start + end->duration,
                                                         end->thread, (uint32_t)first_call, calls});
}

/* Returns whether the thread both made a communicator and called NCCL. */
static bool add_calls(struct sd_events *events, const struct nccl_range *range,
                      const struct nccl_range *end)
{
    size_t depth = 0, first_call = 0;
    bool has_init = false, has_calls = false;
    for (; range < end; range++) {
        struct sd_call call = sd_call_of(range->op);
        call.launched = range->start;
        has_init |= range->role == INIT;
        has_calls |= range->role == CALL;
        if (range->role == GROUP_START && depth++ == 0)
            first_call = events->batch.calls.len;
        else if (range->role == GROUP_END && depth > 0 && --depth == 0)
            end_group(events, range, first_call);
        else if (range->role == CALL && depth > 0)
            sd_push(&events->batch.calls, call);
        else if (range->role == CALL)
            sd_push(&events->batch.ranges,
                    sd_events_range(events, range->thread, range->start, range->duration, call));
    }
    return has_init && has_calls;
}

int sd_nsys_read_ranges(struct sd_nsys *nsys)
{
    nccl_ranges ranges = {0};
    int rc =
        sd_nsys_query(nsys, "NVTX_EVENTS",
                      "SELECT start, \"end\", globalTid, coalesce(text, value) FROM NVTX_EVENTS "
                      "LEFT JOIN StringIds ON StringIds.id = textId WHERE \"end\" IS NOT NULL",
                      take_range, &ranges);
    sd_sort(&ranges, by_thread_and_time);
    for (size_t first = 0, end = 0; first < ranges.len; first = end) {
        while (end < ranges.len && ranges.at[end].thread == ranges.at[first].thread)
            end++;
        nsys->events.threads.at[ranges.at[first].thread].is_rank =
            add_calls(&nsys->events, ranges.at + first, ranges.at + end);
    }
    sd_vec_free(&ranges);
    return rc;
}
