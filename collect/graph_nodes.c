#include "collect/graph_nodes.h"

#include <pthread.h>
#include <stdlib.h>

#include "collect/cupti_library.h"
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
static bool has_stopped;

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
    if (slot->title || nodes < MOST_NODES) {
        nodes += !slot->title;
        *slot = (struct slot){node, title};
    }
    pthread_mutex_unlock(&lock);
}

static void CUPTIAPI take_node(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void *data)
{
    SD_KEEP_ERRNO;
    (void)unused;
    if (domain != CUPTI_CB_DOMAIN_RESOURCE)
        return;
    const CUpti_GraphData *graph = ((const CUpti_ResourceData *)data)->resourceDescriptor;
    const char *title = NULL;
    uint64_t node, original;
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED &&
        sd_cupti.node_id(graph->originalNode, &original) == CUPTI_SUCCESS)
        title = sd_graph_node_title(original);
    title = title ? title : sd_range_hlo_title();
    if (title && sd_cupti.node_id(graph->node, &node) == CUPTI_SUCCESS)
        set_title(node, title);
}

bool sd_graph_nodes_start(void)
{
    if (has_stopped || slots || !sd_cupti.subscribe || !sd_cupti.node_id)
        return false;
    slots = calloc(1 << SLOT_BITS, sizeof(struct slot));
    if (!slots || sd_cupti.subscribe(&subscriber, take_node, NULL) != CUPTI_SUCCESS) {
        subscriber = NULL;
        return false;
    }
    sd_cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    sd_cupti.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
    return true;
}

void sd_graph_nodes_stop(void)
{
    has_stopped = true;
    if (subscriber)
        sd_cupti.unsubscribe(subscriber);
    subscriber = NULL;
}
