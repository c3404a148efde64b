/* The payloads of NCCL's NVTX ranges that tell of new communicators. */
#ifndef SD_COLLECT_NCCL_RANGES_H
#define SD_COLLECT_NCCL_RANGES_H

#include <stddef.h>
#include <stdint.h>

/* nvtxPayloadData_t, which only newer toolkits declare. */
struct sd_nvtx_payload {
    uint64_t schema;
    size_t size;
    const void *bytes;
};

/* Records the communicator, if the payload describes one that has just been made. */
void sd_nccl_note_communicator(const struct sd_nvtx_payload *payload);

#endif
