#include "analyze/timeline/idle.h"

#include "formats/model/lookup.h"

enum {
    /* A host that waited for the GPU until this shortly after a gap began let its queue drain. */
    DRAINED_WITHIN_NS = 50000,
    /* A wait is blamed for this much of any one gap after it. The rest is some other pause. */
    REFILL_NS = 1000000,
    /* No wait is blamed for longer than this after its end. */
    LONGEST_LAG_NS = 5000000,
};

/* A time in which a thread, or a whole process, was held up by one cause. None overlap. */
struct sd_activity_span {
    uint64_t owner;
    int64_t begin, end;
    uint32_t name;
};

static uint64_t owner_of_process(uint32_t process)
{
    return UINT64_C(1) << 32 | process;
}

static int by_owner_outer_first(const void *left, const void *right)
{
    const struct sd_activity_span *a = left, *b = right;
    if (a->owner != b->owner)
        return SD_ORDER(a->owner, b->owner);
    if (a->begin != b->begin)
        return SD_ORDER(a->begin, b->begin);
    return a->end != b->end ? SD_ORDER(b->end, a->end) : SD_ORDER(a->name, b->name);
}

static void merge_spans(sd_activity_spans *spans)
{
    sd_sort(spans, by_owner_outer_first);
    size_t kept = 0;
    SD_EACH (span, spans) {
        struct sd_activity_span *last = kept ? &spans->at[kept - 1] : NULL;
        if (last && last->owner == span->owner && span->begin < last->end)
            last->end = SD_MAX(last->end, span->end);
        else
            spans->at[kept++] = *span;
    }
    spans->len = kept;
}

void sd_host_activity_open(struct sd_host_activity *host, struct sd_source *source,
                           const struct sd_batch *batch)
{
    *host = (struct sd_host_activity){source, batch};
    SD_EACH (scope, &batch->scopes) {
        uint64_t owner = scope->holds_up_process ? owner_of_process(scope->process) : scope->thread;
        if (scope->cause < SD_CAUSE_HOST) {
            bool is_sync = scope->cause == SD_CAUSE_SYNC;
            sd_push(&host->any,
                    (struct sd_activity_span){0, scope->begin - (is_sync ? DRAINED_WITHIN_NS : 0),
                                              scope->end + (is_sync ? LONGEST_LAG_NS : 0)});
            sd_push(&host->spans[scope->cause],
                    (struct sd_activity_span){owner, scope->begin, scope->end, scope->name});
        }
        if (scope->kind == SD_BY_RANGE)
            sd_index_scope(batch, scope, &host->annotations);
    }
    for (enum sd_cause cause = 0; cause < SD_CAUSE_HOST; cause++)
        merge_spans(&host->spans[cause]);
    merge_spans(&host->any);
    sd_ranges_nest(&host->annotations);
}

void sd_host_activity_free(struct sd_host_activity *host)
{
    for (enum sd_cause cause = 0; cause < SD_CAUSE_HOST; cause++)
        sd_vec_free(&host->spans[cause]);
    sd_vec_free(&host->any);
    sd_vec_free(&host->annotations);
    host->batch = NULL;
}

/* Returns the place of an owner's first span that ends after a time, or of the span after its last.
 */
static size_t place_after(const sd_activity_spans *list, uint64_t owner, int64_t time)
{
    return SD_COUNT_WHILE(span, list,
                          span->owner < owner || (span->owner == owner && span->end <= time));
}

/* Returns an owner's first span that overlaps an interval, or NULL. */
static const struct sd_activity_span *first_span(const sd_activity_spans *list, uint64_t owner,
                                                 struct sd_interval interval)
{
    size_t at = place_after(list, owner, interval.begin);
    bool overlaps =
        at < list->len && list->at[at].owner == owner && list->at[at].begin < interval.end;
    return overlaps ? &list->at[at] : NULL;
}

struct explaining {
    const struct sd_host_activity *host;
    uint64_t owners[2];                  /* the launching thread and its process */
    const struct sd_activity_span *sync; /* that left the host behind until `behind_until` */
    int64_t behind_until;
    struct sd_interval
        unlaunched; /* the work was certainly not launched, and no scope is missing */
    sd_cause_visitor *visit;
    void *context;
};

static void blame_host(const struct explaining *explaining, struct sd_interval part)
{
    const struct sd_host_activity *host = explaining->host;
    const struct sd_activity_span *sync = explaining->sync;
    int64_t refilled = sync ? SD_MIN(explaining->behind_until, part.end) : part.begin;
    if (refilled > part.begin) {
        explaining->visit(explaining->context, SD_CAUSE_SYNC, sync->name, refilled - part.begin);
        part.begin = refilled;
    }
    struct sd_interval known = {SD_MAX(part.begin, explaining->unlaunched.begin),
                                SD_MIN(part.end, explaining->unlaunched.end)};
    if (known.begin >= known.end)
        known = (struct sd_interval){part.end, part.end};
    if (part.begin < known.begin)
        explaining->visit(explaining->context, SD_CAUSE_UNKNOWN, SD_NO_NAME,
                          known.begin - part.begin);
    if (known.begin == known.end)
        return;
    const struct sd_scope *range =
        sd_scope_at(&host->batch->scopes, &host->annotations, (uint32_t)explaining->owners[0],
                    known.begin + (known.end - known.begin) / 2);
    explaining->visit(explaining->context, SD_CAUSE_HOST, range ? range->name : SD_NO_NAME,
                      known.end - known.begin);
    if (known.end < part.end)
        explaining->visit(explaining->context, SD_CAUSE_UNKNOWN, SD_NO_NAME, part.end - known.end);
}

/* Each cause has two turns, one for each owner. What one turn leaves goes on to the next. */
static void split(const struct explaining *explaining, struct sd_interval part, size_t turn)
{
    while (part.begin < part.end) {
        enum sd_cause cause = (enum sd_cause)(turn / 2);
        if (cause == SD_CAUSE_HOST) {
            blame_host(explaining, part);
            return;
        }
        const struct sd_activity_span *span =
            first_span(&explaining->host->spans[cause], explaining->owners[turn % 2], part);
        if (!span) {
            turn++;
            continue;
        }
        split(explaining, (struct sd_interval){part.begin, span->begin}, turn + 1);
        int64_t end = SD_MIN(span->end, part.end);
        explaining->visit(explaining->context, cause, span->name,
                          end - SD_MAX(span->begin, part.begin));
        part.begin = end;
    }
}

/*
 * A wait for the GPU costs the host as much of its lead as the wait lasted. Without the wait, any
 * launch that it is late with in that much time afterwards would have been made already.
 */
static void find_sync(struct explaining *explaining, uint64_t owner, int64_t gap_begin)
{
    const sd_activity_spans *syncs = &explaining->host->spans[SD_CAUSE_SYNC];
    const struct sd_activity_span *sync =
        first_span(syncs, owner, (struct sd_interval){gap_begin, gap_begin + DRAINED_WITHIN_NS});
    int64_t least_ns = sync ? REFILL_NS : 0;
    size_t after = place_after(syncs, owner, gap_begin);
    if (!sync && after && syncs->at[after - 1].owner == owner)
        sync = &syncs->at[after - 1];
    int64_t until =
        sync ? sync->end + SD_MIN(SD_MAX(sync->end - sync->begin, least_ns), LONGEST_LAG_NS) : 0;
    until = sync ? SD_MIN(until, SD_MAX(sync->end, gap_begin) + REFILL_NS) : 0;
    if (until > explaining->behind_until) {
        explaining->sync = sync;
        explaining->behind_until = until;
    }
}

/*
 * Explains the time before the launch. Where that time is a guess, a scope is still evidence of
 * its cause, but nothing shows that the host was merely late.
 */
static void explain_wait(struct explaining *explaining, struct sd_interval wait)
{
    for (size_t i = 0; i < SD_COUNT(explaining->owners); i++)
        find_sync(explaining, explaining->owners[i], wait.begin);
    split(explaining, wait, 0);
}

/* Most gaps lie where the one before did, far from any scope. */
static bool is_quiet(struct sd_host_activity *host, struct sd_interval wait)
{
    if (wait.begin < host->quiet.begin || wait.end > host->quiet.end) {
        size_t next = place_after(&host->any, 0, wait.begin);
        host->quiet =
            (struct sd_interval){next ? host->any.at[next - 1].end : 0,
                                 next < host->any.len ? host->any.at[next].begin : INT64_MAX};
    }
    return wait.end <= host->quiet.end;
}

void sd_explain_gap(struct sd_host_activity *host, struct sd_interval gap,
                    const struct sd_work *ending, const struct sd_origin *origin,
                    sd_cause_visitor *visit, void *context)
{
    if (origin->thread == SD_NO_THREAD || ending->launched == SD_UNKNOWN) {
        visit(context, SD_CAUSE_UNKNOWN, SD_NO_NAME, gap.end - gap.begin);
        return;
    }
    int64_t queued = SD_MAX(gap.begin, SD_MIN(ending->launched + origin->launch_ns, gap.end));
    struct sd_interval wait = {gap.begin, queued};
    struct sd_interval unlaunched = {host->batch->scopes_since,
                                     ending->launched + origin->launch_ns - origin->doubt_ns};
    if (wait.begin < wait.end && unlaunched.end <= wait.begin && is_quiet(host, wait)) {
        visit(context, SD_CAUSE_UNKNOWN, SD_NO_NAME, wait.end - wait.begin);
    } else if (wait.begin < wait.end) {
        uint64_t process = owner_of_process(host->source->tracks.at[ending->track].process);
        struct explaining explaining = {
            host, {origin->thread, process}, .unlaunched = unlaunched, visit, context};
        if (is_quiet(host, wait))
            blame_host(&explaining, wait);
        else
            explain_wait(&explaining, wait);
    }
    /* A collective on copy engines has no kernel to wait in, so its first copy starts late. */
    bool awaits_peer = ending->call != SD_NO_CALL && sd_copies_between_gpus(ending);
    if (queued < gap.end)
        visit(context, awaits_peer ? SD_CAUSE_PEER : SD_CAUSE_QUEUED, SD_NO_NAME, gap.end - queued);
}
