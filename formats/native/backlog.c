/*
 * Where a recording can be cut. CUPTI delivers work and launches late and out of order, while calls
 * are written as they happen, so the pieces of one collective may lie in different chunks.
 */
#include "formats/model/lookup.h"
#include "formats/native/recording.h"

/* NCCL reorders a group by size. Looking further than this for a match is not worth the time. */
enum {
    LOOK_AHEAD = 256
};

/* Work and launches with lower ids are whole, as are groups that end before this time. */
struct cut {
    int64_t correlation, time;
    size_t launches, spans; /* how many lie before it */
};

void sd_watermark_lower(struct sd_watermark *watermark, const struct sd_backlog *backlog)
{
    struct sd_watermark least = *watermark;
    SD_EACH (work, &backlog->work) {
        least.gpu_time = SD_MIN(least.gpu_time, work->start);
        if (work->correlation != SD_UNKNOWN)
            least.correlation = SD_MIN(least.correlation, work->correlation);
    }
    SD_EACH (launch, &backlog->launches) {
        least.correlation = SD_MIN(least.correlation, launch->correlation);
        least.host_time = SD_MIN(least.host_time, launch->at);
        if (launch->correlation < least.launch.correlation)
            least.launch = *launch;
    }
    SD_EACH (span, &backlog->spans) {
        least.host_time = SD_MIN(least.host_time, span->range.begin);
        least.group = SD_MIN(least.group, span->group);
    }
    SD_EACH (call, &backlog->issued)
        least.group = SD_MIN(least.group, call->group);
    SD_EACH (plan, &backlog->plans)
        least.group = SD_MIN(least.group, plan->group);
    *watermark = least;
}

static int calls_by_group(const void *left, const void *right)
{
    const struct sd_recorded_call *a = left, *b = right;
    return a->group != b->group ? SD_ORDER(a->group, b->group) : SD_ORDER(a->order, b->order);
}

size_t sd_first_of_group(const struct sd_backlog *backlog, uint64_t group)
{
    size_t low = 0, high = backlog->issued.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (backlog->issued.at[middle].group < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool plan_fits(const struct sd_recorded_call *plan, const struct sd_recorded_call *call)
{
    return call->call.plan == SD_UNPLANNED && call->call.op == plan->call.op &&
           (!call->communicator || call->communicator == plan->communicator) &&
           (call->rank < 0 || call->rank == plan->rank) &&
           (plan->argument_bytes < 0 || call->argument_bytes < 0 ||
            call->argument_bytes == plan->argument_bytes);
}

/* A plan is always written after its call, so none needs to wait. */
static void apply_plans(struct sd_backlog *backlog)
{
    sd_sort(&backlog->issued, calls_by_group);
    sd_sort(&backlog->plans, calls_by_group);
    struct sd_recorded_call *calls = backlog->issued.at;
    size_t open = 0; /* the first call that may still lack its plan */
    SD_EACH (plan, &backlog->plans) {
        while (open < backlog->issued.len &&
               (calls[open].group < plan->group ||
                (calls[open].group == plan->group && calls[open].call.plan != SD_UNPLANNED)))
            open++;
        size_t end = SD_MIN(backlog->issued.len, open + LOOK_AHEAD);
        for (size_t i = open; i < end && calls[i].group == plan->group; i++) {
            if (!plan_fits(plan, &calls[i]))
                continue;
            calls[i].rank = plan->rank;
            calls[i].communicator = plan->communicator;
            calls[i].call = plan->call;
            break;
        }
    }
    backlog->plans.len = 0;
}

static int spans_by_group(const void *left, const void *right)
{
    const struct sd_recorded_span *a = left, *b = right;
    return a->group != b->group ? SD_ORDER(a->group, b->group)
                                : SD_ORDER(a->range.end, b->range.end);
}

static int spans_by_end_of_group(const void *left, const void *right)
{
    const struct sd_recorded_span *a = left, *b = right;
    int order = SD_ORDER(a->of_group.end, b->of_group.end);
    return order ? order : spans_by_group(left, right);
}

/* Sorts the spans by when their groups end. One that later chunks may add to has not ended. */
static void order_spans(struct sd_backlog *backlog, uint64_t first_open_group)
{
    sd_sort(&backlog->spans, spans_by_group);
    struct sd_recorded_span *spans = backlog->spans.at;
    for (size_t first = 0, end = 0; first < backlog->spans.len;) {
        struct sd_interval whole = {INT64_MAX};
        for (; end < backlog->spans.len && spans[end].group == spans[first].group; end++)
            whole.begin = SD_MIN(whole.begin, spans[end].range.begin);
        whole.end = spans[first].group < first_open_group ? spans[end - 1].range.end : INT64_MAX;
        for (; first < end; first++)
            spans[first].of_group = whole;
    }
    sd_sort(&backlog->spans, spans_by_end_of_group);
}

/* Moves the cut back until it parts no group from its launches, and no launch from its work. */
static struct cut find_cut(const struct sd_backlog *backlog, const struct sd_watermark *watermark)
{
    const struct sd_launch *launches = backlog->launches.at;
    int64_t *latest = sd_alloc(backlog->launches.len, sizeof *latest);
    for (size_t i = 0; i < backlog->launches.len; i++)
        latest[i] = SD_MAX(launches[i].at, i ? latest[i - 1] : 0);
    struct cut cut = {watermark->correlation, SD_MIN(watermark->host_time, INT64_MAX - 1),
                      backlog->launches.len, backlog->spans.len};
    for (;;) {
        size_t last = cut.launches - 1;
        if (cut.launches &&
            (launches[last].correlation >= cut.correlation || latest[last] >= cut.time)) {
            cut.correlation = SD_MIN(cut.correlation, launches[last].correlation);
            cut.time = SD_MIN(cut.time, launches[last].at);
            cut.launches--;
        } else if (cut.spans && backlog->spans.at[cut.spans - 1].of_group.end > cut.time) {
            cut.spans--;
            cut.time = SD_MIN(cut.time, backlog->spans.at[cut.spans].of_group.begin);
        } else {
            break;
        }
    }
    free(latest);
    return cut;
}

static void hold_calls(struct sd_backlog *backlog, uint64_t first_open_group,
                       struct sd_backlog *held)
{
    SD_EACH (span, &held->spans) {
        size_t first = sd_first_of_group(backlog, span->group);
        if (first < backlog->issued.len && backlog->issued.at[first].group == span->group)
            backlog->issued.at[first].is_held = true;
    }
    bool holds = false;
    SD_EACH (call, &backlog->issued) {
        if (call == backlog->issued.at || call->group != call[-1].group)
            holds = call->is_held || call->group >= first_open_group;
        call->is_held = false;
        if (holds)
            sd_push(&held->issued, *call);
    }
}

void sd_backlog_split(struct sd_backlog *backlog, const struct sd_watermark *watermark,
                      struct sd_backlog *held)
{
    sd_launches_sort(&backlog->launches);
    apply_plans(backlog);
    order_spans(backlog, watermark ? watermark->group : UINT64_MAX);
    if (!watermark)
        return;
    struct cut cut = find_cut(backlog, watermark);
    size_t kept = 0;
    SD_EACH (work, &backlog->work) {
        if (work->correlation < cut.correlation)
            backlog->work.at[kept++] = *work;
        else
            sd_push(&held->work, *work);
    }
    backlog->work.len = kept;
    for (size_t i = cut.spans; i < backlog->spans.len; i++)
        sd_push(&held->spans, backlog->spans.at[i]);
    backlog->spans.len = cut.spans;
    hold_calls(backlog, watermark->group, held);
    /* Both sides need the launch just across the cut, since it bounds unrecorded launches. */
    for (size_t i = cut.launches ? cut.launches - 1 : 0; i < backlog->launches.len; i++)
        sd_push(&held->launches, backlog->launches.at[i]);
    if (watermark->launch.correlation != INT64_MAX)
        sd_push(&backlog->launches, watermark->launch);
    sd_launches_sort(&backlog->launches);
}

size_t sd_backlog_size(const struct sd_backlog *backlog)
{
    return backlog->work.len + backlog->launches.len + backlog->issued.len + backlog->plans.len +
           backlog->spans.len + backlog->scopes.len;
}

void sd_backlog_clear(struct sd_backlog *backlog)
{
    backlog->work.len = backlog->launches.len = backlog->spans.len = 0;
    backlog->issued.len = backlog->plans.len = backlog->scopes.len = 0;
}

void sd_backlog_free(struct sd_backlog *backlog)
{
    sd_vec_free(&backlog->work);
    sd_vec_free(&backlog->launches);
    sd_vec_free(&backlog->issued);
    sd_vec_free(&backlog->plans);
    sd_vec_free(&backlog->spans);
    sd_vec_free(&backlog->scopes);
}
