/* The GPUs that the process uses, and their memory as NVML sees it. */
#ifndef SD_COLLECT_DEVICES_H
#define SD_COLLECT_DEVICES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* From any thread. Only devices that are used are ever described or sampled. */
void sd_device_is_used(uint32_t ordinal);

/* Asks the driver, once it has started, what the devices are. One thread at a time may call it. */
void sd_devices_discover(void);
/* Records the memory in use. */
void sd_devices_sample(void);
/* Takes the last sample, at exit. Makes no call of CUDA. */
void sd_devices_close(const struct timespec *deadline);

/*
 * Around a time in which allocations go unrecorded: the change that NVML saw is recorded instead.
 * Asking NVML takes milliseconds, which are saved if tracing is not expected to resume.
 */
void sd_devices_pause(bool will_resume);
void sd_devices_resume(void);

#endif
