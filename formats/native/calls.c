/*
 * Which work did NCCL launch for a group of calls? What the calling thread launched meanwhile or,
 * if a graph was being captured, the nodes that the graph gained meanwhile, at every replay.
 */
#include "formats/native/groups.h"

/* How many captures back a graph's own is looked for. */
enum {
    LOOK_BACK = 64
};

/*
 * A collective kernel or a copy. Direct launches are ordered by thread and time, graph launches by
 * correlation id and node.
 */
struct carrier {
    int64_t launcher, place;
    size_t work;
    bool is_taken;
};

typedef SD_VEC(struct carrier) carrier_list;

/* The spans of one graph, which are consecutive. */
struct capture {
    const struct sd_span_event *spans;
    size_t count;
};

struct joiner {
    struct sd_recording *recording;
    struct sd_groups groups;
    carrier_list direct, replayed;
    SD_VEC(struct capture) captures; /* by graph */
    sd_work_list found;
};

static int by_launch(const void *a, const void *b)
{
    const struct carrier *x = a, *y = b;
    if (x->launcher != y->launcher)
        return SD_ORDER(x->launcher, y->launcher);
    return x->place != y->place ? SD_ORDER(x->place, y->place) : SD_ORDER(x->work, y->work);
}

static int by_graph_and_group(const void *a, const void *b)
{
    const struct sd_span_event *x = a, *y = b;
    if (x->graph != y->graph)
        return SD_ORDER(x->graph, y->graph);
    return x->group != y->group ? SD_ORDER(x->group, y->group) : SD_ORDER(x->end, y->end);
}

static void list_carriers(struct joiner *joiner)
{
    const struct sd_recording *recording = joiner->recording;
    for (size_t i = 0; i < recording->work.len; i++) {
        const struct sd_work_origin *origin = &recording->origins.at[i];
        const struct sd_recorded_shape *shape = sd_shape_of(recording, i);
        if (!shape->is_collective && shape->work.kind != SD_WORK_COPY)
            continue;
        if (shape->graph)
            sd_push(&joiner->replayed, (struct carrier){origin->correlation, shape->node, i});
        else if (origin->thread)
            sd_push(&joiner->direct,
                    (struct carrier){origin->thread, recording->work.at[i].launched, i});
    }
    sd_sort(&joiner->direct, by_launch);
    sd_sort(&joiner->replayed, by_launch);
}

/* The first carrier at or after a launcher's place. */
static size_t carrier_from(const carrier_list *carriers, int64_t launcher, int64_t place)
{
    struct carrier key = {launcher, place};
    size_t low = 0, high = carriers->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_launch(&carriers->at[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void take(struct joiner *joiner, carrier_list *carriers, size_t from, size_t to)
{
    for (size_t i = from; i < to && !carriers->at[i].is_taken; i++) {
        carriers->at[i].is_taken = true;
        sd_push(&joiner->found, carriers->at[i].work);
    }
}

static void take_span(struct joiner *joiner, const struct sd_span_event *span)
{
    carrier_list *direct = &joiner->direct;
    size_t to = carrier_from(direct, span->thread, span->end + 1);
    if (span->duration >= 0)
        take(joiner, direct, carrier_from(direct, span->thread, span->end - span->duration), to);
    else if (to > 0 && direct->at[to - 1].launcher == span->thread)
        take(joiner, direct, to - 1, to);
}

static bool is_in_gap(const struct sd_recording *recording, const struct sd_span_event *span)
{
    for (size_t i = 0; i < SD_MIN(recording->gaps.len, LOOK_BACK); i++)
        if (recording->gaps.at[i].begin <= span->end &&
            recording->gaps.at[i].end >= span->end - span->duration)
            return true;
    return recording->gaps.len > LOOK_BACK;
}

static bool was_launched(const struct sd_recording *recording, uint64_t group)
{
    size_t first = sd_first_of_group(recording, group);
    return first < recording->issued.len && recording->issued.at[first].group == group &&
           recording->issued.at[first].stage != SD__PB__CALL__STAGE__ISSUED;
}

static void join_direct(struct joiner *joiner)
{
    const struct sd_span_event *spans = joiner->recording->spans.at;
    size_t count = joiner->recording->spans.len;
    for (size_t i = 0; i < count && !spans[i].graph; i++) {
        take_span(joiner, &spans[i]);
        if (i + 1 < count && !spans[i + 1].graph && spans[i + 1].group == spans[i].group)
            continue;
        joiner->recording->unjoined += !joiner->found.len &&
                                       was_launched(joiner->recording, spans[i].group) &&
                                       !is_in_gap(joiner->recording, &spans[i]);
        sd_groups_join(&joiner->groups, spans[i].group, &joiner->found);
        joiner->found.len = 0;
    }
}

static void list_captures(struct joiner *joiner)
{
    SD_EACH (span, &joiner->recording->spans) {
        if (!span->graph)
            continue;
        if (!joiner->captures.len || sd_last(&joiner->captures)->spans->graph != span->graph)
            sd_push(&joiner->captures, (struct capture){span, 0});
        sd_last(&joiner->captures)->count++;
    }
}

/* One launch of a graph: a range of the replayed carriers. */
struct replay {
    size_t from, to;
};

static struct replay part_in(const struct joiner *joiner, struct replay replay,
                             const struct sd_span_event *span)
{
    int64_t launch = joiner->replayed.at[replay.from].launcher;
    return (struct replay){
        carrier_from(&joiner->replayed, launch, span->first_node),
        carrier_from(&joiner->replayed, launch, (int64_t)span->first_node + span->nodes)};
}

static size_t kernels_in(const struct joiner *joiner, struct replay replay)
{
    size_t kernels = 0;
    for (size_t i = replay.from; i < replay.to; i++)
        kernels += sd_shape_of(joiner->recording, joiner->replayed.at[i].work)->is_collective;
    return kernels;
}

/* Every captured group must have work in the replay, and every collective kernel a group. */
static bool capture_fits(const struct joiner *joiner, const struct capture *capture,
                         struct replay replay)
{
    size_t kernels = 0, end = replay.from;
    for (size_t i = 0; i < capture->count; i++) {
        struct replay part = part_in(joiner, replay, &capture->spans[i]);
        if (part.from == part.to || part.from < end)
            return false;
        kernels += kernels_in(joiner, part);
        end = part.to;
    }
    return kernels == kernels_in(joiner, replay);
}

/*
 * CUPTI does not say which graph an executable one was made from, but it numbers both kinds in
 * order of creation. So take the latest earlier capture that fits, of the same thread if any is.
 */
static const struct capture *capture_of(const struct joiner *joiner, struct replay replay)
{
    size_t work = joiner->replayed.at[replay.from].work;
    uint32_t graph = sd_shape_of(joiner->recording, work)->graph;
    size_t low = 0, high = joiner->captures.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (joiner->captures.at[middle].spans->graph <= graph)
            low = middle + 1;
        else
            high = middle;
    }
    const struct capture *best = NULL;
    for (size_t back = 1; back <= SD_MIN(low, LOOK_BACK); back++) {
        const struct capture *capture = &joiner->captures.at[low - back];
        bool is_own = capture->spans->thread == joiner->recording->origins.at[work].thread;
        if ((best && !is_own) || !capture_fits(joiner, capture, replay))
            continue;
        best = capture;
        if (is_own)
            break;
    }
    return best;
}

static void join_replay(struct joiner *joiner, struct replay replay)
{
    const struct capture *capture = capture_of(joiner, replay);
    for (size_t i = 0; capture && i < capture->count; i++) {
        struct replay part = part_in(joiner, replay, &capture->spans[i]);
        take(joiner, &joiner->replayed, part.from, part.to);
        sd_groups_join(&joiner->groups, capture->spans[i].group, &joiner->found);
        joiner->found.len = 0;
    }
}

void sd_recording_join_calls(struct sd_recording *recording)
{
    struct joiner joiner = {.recording = recording};
    sd_groups_open(&joiner.groups, recording);
    sd_sort(&recording->spans, by_graph_and_group);
    if (recording->spans.len)
        list_carriers(&joiner);
    join_direct(&joiner);
    list_captures(&joiner);
    for (struct replay replay = {0}; replay.from < joiner.replayed.len; replay.from = replay.to) {
        replay.to =
            carrier_from(&joiner.replayed, joiner.replayed.at[replay.from].launcher, INT64_MAX);
        join_replay(&joiner, replay);
    }
    sd_groups_close(&joiner.groups);
    sd_vec_free(&joiner.direct);
    sd_vec_free(&joiner.replayed);
    sd_vec_free(&joiner.captures);
    sd_vec_free(&joiner.found);
}
