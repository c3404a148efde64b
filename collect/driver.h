/* The few questions that the collector asks of the CUDA driver, which it never links. */
#ifndef SD_COLLECT_DRIVER_H
#define SD_COLLECT_DRIVER_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

struct sd_device {
    char name[96];
    char uuid[48]; /* as NVML spells it */
    int multiprocessors;
    size_t bytes;
};

/* Finds the driver that the job has loaded. Until then, everything below fails harmlessly. */
void sd_driver_find(void);
/* 13000 for CUDA 13.0; 0 if unknown. */
int sd_driver_version(void);
/* 0 until the driver has started. This call is also the tick of sd_activity_tick. */
int sd_device_count(void);
bool sd_describe_device(int ordinal, struct sd_device *device);
/* Of the calling thread, or -1. */
int sd_current_device(void);
/* The graph that a stream is being captured into, or NULL. */
CUgraph sd_capturing_graph(CUstream stream);
uint32_t sd_graph_nodes(CUgraph graph);

#endif
