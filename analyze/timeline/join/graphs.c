#include "analyze/timeline/join/graphs.h"

/* How many captures back a graph's own is looked for. */
enum {
    LOOK_BACK = 64
};

struct sd_capture {
    uint32_t graph;
    sd_ranges ranges; /* in the order of their groups */
};

/* Some of the work of one replay, in the order of its nodes. */
struct nodes {
    const struct sd_replayed *from, *to;
};

static size_t captures_up_to(const struct sd_captures *captures, uint32_t graph)
{
    return SD_COUNT_WHILE(capture, &captures->graphs, capture->graph <= graph);
}

static struct sd_capture *capture_of_graph(struct sd_captures *captures, uint32_t graph)
{
    size_t next = captures_up_to(captures, graph);
    if (next && captures->graphs.at[next - 1].graph == graph)
        return &captures->graphs.at[next - 1];
    sd_append(&captures->graphs);
    struct sd_capture *capture = &captures->graphs.at[next];
    memmove(capture + 1, capture, (captures->graphs.len - 1 - next) * sizeof *capture);
    *capture = (struct sd_capture){graph};
    return capture;
}

static int by_graph_and_group(const void *left, const void *right)
{
    const struct sd_range *a = left, *b = right;
    if (a->graph != b->graph)
        return SD_ORDER(a->graph, b->graph);
    return a->first_call != b->first_call ? SD_ORDER(a->first_call, b->first_call)
                                          : SD_ORDER(a->end, b->end);
}

void sd_captures_take(struct sd_captures *captures, struct sd_batch *batch)
{
    sd_sort(&batch->ranges, by_graph_and_group);
    size_t direct = 0;
    SD_EACH (range, &batch->ranges) {
        direct += !range->graph;
        if (!range->graph)
            continue;
        struct sd_capture *capture = capture_of_graph(captures, range->graph);
        sd_push(&capture->ranges, *range);
        sd_last(&capture->ranges)->first_call = (uint32_t)captures->calls.len;
        for (uint32_t i = 0; i < range->calls; i++)
            sd_push(&captures->calls, batch->calls.at[range->first_call + i]);
    }
    batch->ranges.len = direct;
}

void sd_captures_free(struct sd_captures *captures)
{
    SD_EACH (capture, &captures->graphs)
        sd_vec_free(&capture->ranges);
    sd_vec_free(&captures->graphs);
    sd_vec_free(&captures->calls);
}

static const struct sd_replayed *node_from(struct nodes nodes, uint64_t node)
{
    while (nodes.from < nodes.to) {
        const struct sd_replayed *middle = nodes.from + (nodes.to - nodes.from) / 2;
        if (middle->node < node)
            nodes.from = middle + 1;
        else
            nodes.to = middle;
    }
    return nodes.from;
}

static struct nodes nodes_in(struct nodes replay, const struct sd_range *range)
{
    return (struct nodes){node_from(replay, range->first_node),
                          node_from(replay, (uint64_t)range->first_node + range->nodes)};
}

static size_t kernels_in(const struct sd_batch *batch, struct nodes nodes)
{
    size_t kernels = 0;
    for (; nodes.from < nodes.to; nodes.from++)
        kernels += batch->work.at[nodes.from->work].is_collective;
    return kernels;
}

/* Every captured group must have work in the replay, and every collective kernel a group. */
static bool capture_fits(const struct sd_batch *batch, const struct sd_capture *capture,
                         struct nodes replay)
{
    size_t kernels = 0;
    const struct sd_replayed *end = replay.from;
    SD_EACH (range, &capture->ranges) {
        struct nodes own = nodes_in(replay, range);
        if (own.from == own.to || own.from < end)
            return false;
        kernels += kernels_in(batch, own);
        end = own.to;
    }
    return kernels == kernels_in(batch, replay);
}

/*
 * CUPTI does not say which graph an executable one was made from, but it numbers both kinds in
 * order of creation. So take the latest earlier capture that fits, of the same thread if any is.
 */
static const struct sd_capture *capture_of_replay(const struct sd_captures *captures,
                                                  const struct sd_batch *batch, struct nodes replay)
{
    size_t earlier = captures_up_to(captures, batch->work.at[replay.from->work].graph);
    const struct sd_capture *best = NULL;
    for (size_t back = 1; back <= SD_MIN(earlier, LOOK_BACK); back++) {
        const struct sd_capture *capture = &captures->graphs.at[earlier - back];
        bool is_own = capture->ranges.at->thread == replay.from->thread;
        if ((best && !is_own) || !capture_fits(batch, capture, replay))
            continue;
        best = capture;
        if (is_own)
            break;
    }
    return best;
}

static void share_replay(const struct sd_captures *captures, struct nodes replay,
                         struct sd_group *group)
{
    const struct sd_capture *capture = capture_of_replay(captures, group->batch, replay);
    for (size_t i = 0; capture && i < capture->ranges.len; i++) {
        const struct sd_range *range = &capture->ranges.at[i];
        for (struct nodes own = nodes_in(replay, range); own.from < own.to; own.from++)
            sd_push(&group->work, own.from->work);
        sd_group_share(group, &captures->calls, range);
    }
}

static int by_replay_and_node(const void *left, const void *right)
{
    const struct sd_replayed *a = left, *b = right;
    if (a->correlation != b->correlation)
        return SD_ORDER(a->correlation, b->correlation);
    return a->node != b->node ? SD_ORDER(a->node, b->node) : SD_ORDER(a->work, b->work);
}

void sd_share_replayed_work(const struct sd_captures *captures, sd_replayed_list *replayed,
                            struct sd_group *group)
{
    sd_sort(replayed, by_replay_and_node);
    const struct sd_replayed *first = replayed->at;
    SD_EACH (node, replayed) {
        if (node == sd_last(replayed) || node[1].correlation != node->correlation) {
            share_replay(captures, (struct nodes){first, node + 1}, group);
            first = node + 1;
        }
    }
}
