/* A stand-in for the CUDA driver, CUPTI, NVML and NCCL, which a made-up job drives. */
#ifndef STANDIN_H
#define STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* gpu.c. Every thread has a device, and a stream of its own on it. */
void gpu_init(void);
void gpu_set_device(int ordinal);
int gpu_device(void);
void gpu_kernel(const char *name, int ctas);
/* These two use the calls of CUDA that NCCL uses. */
void gpu_kernel_ex(const char *name, int ctas);
void gpu_copy(uint64_t bytes);
void gpu_copy_batch(uint64_t bytes_each, uint64_t count);
void gpu_memset(uint64_t bytes);
void gpu_allocate(int64_t bytes); /* negative frees */
void gpu_untimed_kernel(void);
void gpu_drop(int records);
void gpu_incomplete_record(void);
/* While the GPU is busy, only a forced flush returns the buffer. */
void gpu_set_busy(bool is_busy);
void gpu_begin_capture(void);
bool gpu_is_capturing(void);
void gpu_end_capture(void);
void gpu_replay(void);
/* Another user of CUPTI, which behaves as PyTorch's profiler does. Returns the kernels it saw. */
void profiler_start(void);
int profiler_stop(void);
/* How often anybody else flushed while that profiler ran. */
int profiler_disturbances(void);
/* What CUPTI costs the job now: "detached", "attached", "tracing" or "tracing-all-calls". */
const char *cupti_state(void);

/* payloads.c */
void nvtx_push_payload(void *domain);
void nvtx_pop_payload(void *domain, uint64_t schema, const void *bytes, size_t size);

/* tuning.c, for nccl.c. A tuning is NULL unless NCCL_TUNER_PLUGIN is set. */
struct tuning;
struct tuned {
    const char *algorithm, *protocol;
    int channels;
    size_t chunk_bytes;
};
struct tuning *tuning_begin(int nccl, uint64_t id, int ranks);
struct tuned tuning_choose(const struct tuning *tuning, const char *function, size_t bytes);
void tuning_end(struct tuning *tuning);

/* nccl.c. STANDIN_NCCL holds the version to imitate, such as 22809. */
struct comm;
struct comm *nccl_init(uint64_t id, int ranks, int rank);
void nccl_all_gather(struct comm *comm, uint64_t bytes, bool on_copy_engine);
void nccl_all_reduce(struct comm *comm, uint64_t bytes);
void nccl_simulate_all_reduce(struct comm *comm, uint64_t bytes);
/* How this thread's latest kernel ran. Without a tuner or STANDIN_TUNING, it is a tree with LL128.
 */
struct tuned nccl_last_choice(void);
void nccl_all_to_all(struct comm *comm, uint64_t bytes_a_peer);
void nccl_put_signal(struct comm *comm, uint64_t bytes);
int nccl_event_mask(void);
void nccl_group_start(void);
void nccl_group_end(void);
void nccl_destroy(struct comm *comm);

/* cupti.c, for gpu.c. */
uint64_t cupti_now(void);
uint32_t cupti_call(bool is_runtime, uint32_t call);
void cupti_attach(void);
uint32_t cupti_launch_graph(void);
void cupti_add(const void *record, uint32_t size);

#endif
