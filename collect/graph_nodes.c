#include "collect/graph_nodes.h"

#include <pthread.h>
#include <stdlib.h>

#include "collect/cupti_library.h"
#include "collect/driver.h"
#include "collect/guest.h"
#include "collect/ranges.h"

enum {
    SLOT_BITS = 20,
    MOST_NODES = 1 << (SLOT_BITS - 1),
};

struct slot {
    uint64_t node;
    const char *title; /* NULL in a free slot */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot *_Atomic slots;
static size_t nodes;
static CUpti_SubscriberHandle subscriber;
static bool has_stopped, inlines_in_order;

/* The nodes that the driver has copied for the graph that this thread is instantiating. */
static _Thread_local struct {
    struct slot *at;
    size_t len;
} copies;

static struct slot *slot_of(uint64_t node)
{
    size_t at = node * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    while (slots[at].title && slots[at].node != node)
        at = (at + 1) % (1 << SLOT_BITS);
    return &slots[at];
}

const char *sd_graph_node_title(uint64_t node)
{
    if (!slots)
        return NULL;
    pthread_mutex_lock(&lock);
    const char *title = slot_of(node)->title;
    pthread_mutex_unlock(&lock);
    return title;
}

static void set_title(uint64_t node, const char *title)
{
    pthread_mutex_lock(&lock);
    struct slot *slot = slot_of(node);
    if (title && (slot->title || nodes < MOST_NODES)) {
        nodes += !slot->title;
        *slot = (struct slot){node, title};
    }
    pthread_mutex_unlock(&lock);
}

static uint32_t graph_of(const struct slot *copy)
{
    return (uint32_t)(copy->node >> 32);
}

/*
 * A child graph is copied just before the node that holds it, and all of it has that node's title.
 * Anything else, such as the body of a loop, is numbered in a way that is not known.
 */
static bool has_only_plain_children(uint32_t outer)
{
    for (const struct slot *copy = copies.at; copy < copies.at + copies.len; copy++) {
        bool is_inner = graph_of(copy) != outer;
        if (is_inner && (copy[1].title != copy->title ||
                         (graph_of(copy + 1) != outer && graph_of(copy + 1) != graph_of(copy))))
            return false;
    }
    return true;
}

/*
 * XLA puts each call of cuBLAS or cuDNN into a child graph. The driver moves those nodes into the
 * executable graph, where it numbers them on from that graph's own, and CUPTI does not tell of it.
 * This was seen with CUDA 13.0.
 */
static void title_inlined_children(void)
{
    uint32_t outer = graph_of(&copies.at[copies.len - 1]);
    uint64_t next = copies.at[copies.len - 1].node + 1;
    if (!inlines_in_order || copies.len == MOST_NODES || !has_only_plain_children(outer))
        return;
    for (const struct slot *copy = copies.at; copy < copies.at + copies.len; copy++)
        if (graph_of(copy) != outer)
            set_title(next++, copy->title);
}

static void take_copy(const CUpti_GraphData *graph)
{
    struct slot copy;
    uint64_t original;
    if (sd_cupti.node_id(graph->node, &copy.node) != CUPTI_SUCCESS ||
        sd_cupti.node_id(graph->originalNode, &original) != CUPTI_SUCCESS)
        return;
    copy.title = sd_graph_node_title(original);
    set_title(copy.node, copy.title);
    /* Within an instruction, XLA is adding a child graph and not instantiating. */
    if (sd_range_hlo_title())
        return;
    if (!copies.at)
        copies.at = malloc(MOST_NODES * sizeof copy);
    if (copies.at && copies.len < MOST_NODES)
        copies.at[copies.len++] = copy;
}

static void CUPTIAPI take_event(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void *data)
{
    SD_KEEP_ERRNO;
    (void)unused;
    if (domain != CUPTI_CB_DOMAIN_RESOURCE)
        return;
    const CUpti_GraphData *graph = ((const CUpti_ResourceData *)data)->resourceDescriptor;
    uint64_t node;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
        take_copy(graph);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED) {
        if (copies.len)
            title_inlined_children();
        free(copies.at);
        copies.at = NULL;
        copies.len = 0;
    } else if (sd_cupti.node_id(graph->node, &node) == CUPTI_SUCCESS) {
        set_title(node, sd_range_hlo_title());
    }
}

bool sd_graph_nodes_start(void)
{
    if (has_stopped || slots || !sd_cupti.subscribe || !sd_cupti.node_id)
        return false;
    inlines_in_order = sd_driver_version() >= 13000;
    slots = calloc(1 << SLOT_BITS, sizeof(struct slot));
    if (!slots || sd_cupti.subscribe(&subscriber, take_event, NULL) != CUPTI_SUCCESS) {
        subscriber = NULL;
        return false;
    }
    static const CUpti_CallbackId events[] = {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                                              CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                                              CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED};
    for (size_t i = 0; i < SD_COUNT(events); i++)
        sd_cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, events[i]);
    return true;
}

void sd_graph_nodes_stop(void)
{
    has_stopped = true;
    if (subscriber)
        sd_cupti.unsubscribe(subscriber);
    subscriber = NULL;
}
