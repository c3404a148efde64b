/*
 * Which HLO instruction each node of XLA's graphs belongs to. A replay has no ranges within it, so
 * the title is taken when XLA adds the node, and handed on to its copies.
 */
#ifndef SD_COLLECT_GRAPH_NODES_H
#define SD_COLLECT_GRAPH_NODES_H

#include <stdbool.h>
#include <stdint.h>

/*
 * This holds CUPTI's one subscription to callbacks until it is stopped, and cannot be started
 * again. One thread at a time may call these two.
 */
bool sd_graph_nodes_start(void);
void sd_graph_nodes_stop(void);

/* Returns the title of a node by CUPTI's id for it, or NULL. */
const char *sd_graph_node_title(uint64_t node);

#endif
