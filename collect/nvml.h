/* The few questions that the collector asks of NVML, which it never links. None of them needs root.
 */
#ifndef SD_COLLECT_NVML_H
#define SD_COLLECT_NVML_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False if there is no NVML. Otherwise it gives the driver's version. */
bool sd_nvml_start(char *version, size_t size);
/* NULL if NVML does not know the GPU. */
void *sd_nvml_find(const char *uuid);

/* Each of these is -1 if NVML does not say. */

int64_t sd_nvml_used_bytes(void *gpu);
/* NVML does not list this process in a container with process ids of its own. */
int64_t sd_nvml_own_bytes(void *gpu);
int32_t sd_nvml_processes(void *gpu);
int32_t sd_nvml_sm_mhz(void *gpu);

/* Both count from when the driver was loaded. */
struct sd_nvml_counters {
    int64_t throttled_ns; /* for power or heat */
    int64_t millijoules;
};

struct sd_nvml_counters sd_nvml_counters(void *gpu);

#endif
