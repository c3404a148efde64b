// A job for `stepdiff sweep --in-run`: steps over real NCCL ranks, with every result checked.
//
//   switching collectives|launches|compute STEPS
//
//   collectives   all-reduces, all-gathers and a reduce-scatter, for arms that set NCCL_PROTO,
//                 NCCL_ALGO or NCCL_MAX_NCHANNELS
//   launches      1,000 tiny kernels and a small all-reduce: bound by the cost of launching
//   compute       200 long kernels and a small all-reduce: bound by the GPU
//
// An arm named "more" launches 0.5% more of those kernels. FIXED_ARM=more does so in every step,
// for an ordinary sweep. Ranks are threads, and need the same variables as those of allgather.cu.

#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nccl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_RANKS = 16,
    SHARD = 1 << 18, // elements
    SMALL = 1 << 10,
    BLOCKS = 32,
    THREADS = 256,
};

static const struct work {
    const char *name;
    int kernels, rounds;
} works[] = {{"collectives", 0, 0}, {"launches", 1000, 1}, {"compute", 200, 20000}};

static struct {
    const struct work *work;
    int steps, ranks, devices;
    ncclUniqueId id;
    pthread_barrier_t barrier;
    const char *(*arm)(void); // stepdiff_arm, or NULL without the collector
} job;

struct rank {
    int index;
    ncclComm_t comm;
    cudaStream_t stream;
    int *sent, *received;
    float *scratch;
    int *mistakes, *mistakes_on_host;
};

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "switching: line %d: not so: %s\n", __LINE__, #condition);             \
            _Exit(1);                                                                              \
        }                                                                                          \
    } while (0)
// Both CUDA and NCCL return 0 for success.
#define CALL(call) REQUIRE((call) == 0)

// Every element differs between steps and ranks, so stale or misplaced data cannot pass.
__device__ int element(int step, int rank, int index)
{
    return (step * 8191 + rank * 524287 + index * 7) & 0xffffff;
}

__global__ void fill(int *data, int count, int step, int rank)
{
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS)
        data[i] = element(step, rank, i);
}

// data[i] must be the sum of element `first` + i over `ranks` ranks, from `rank` on.
__global__ void verify(const int *data, int count, int step, int rank, int ranks, int first,
                       int *mistakes)
{
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        int sum = 0;
        for (int other = rank; other < rank + ranks; other++)
            sum += element(step, other, first + i);
        if (data[i] != sum)
            atomicAdd(mistakes, 1);
    }
}

__global__ void churn(float *values, int rounds)
{
    float *value = &values[blockIdx.x * THREADS + threadIdx.x], x = *value;
    for (int round = 0; round < rounds; round++)
        x = fmaf(x, 0.5f, 1.0f);
    *value = x;
}

static void expect(struct rank *own, const int *data, int count, int step, int rank, int ranks,
                   int first)
{
    verify<<<BLOCKS, THREADS, 0, own->stream>>>(data, count, step, rank, ranks, first,
                                                own->mistakes);
}

static void all_reduce(struct rank *own, int step, int count)
{
    CALL(
        ncclAllReduce(own->sent, own->received, count, ncclInt32, ncclSum, own->comm, own->stream));
    expect(own, own->received, count, step, 0, job.ranks, 0);
}

// Each call has data of its own. The all-reduce comes first because a tree allocates memory when
// it is first used, which ranks that share a GPU may do only while neither waits for the other.
static void run_collectives(struct rank *own, int step)
{
    for (int call = 0; call < 4; call++) {
        int salt = 4 * (step % 50000) + call;
        fill<<<BLOCKS, THREADS, 0, own->stream>>>(own->sent, job.ranks * SHARD, salt, own->index);
        if (call < 2) {
            all_reduce(own, salt, call ? SMALL : SHARD);
        } else if (call == 2) {
            CALL(ncclAllGather(own->sent, own->received, SHARD, ncclInt32, own->comm, own->stream));
            for (int rank = 0; rank < job.ranks; rank++)
                expect(own, own->received + rank * SHARD, SHARD, salt, rank, 1, 0);
        } else {
            CALL(ncclReduceScatter(own->sent, own->received, SHARD, ncclInt32, ncclSum, own->comm,
                                   own->stream));
            expect(own, own->received, SHARD, salt, 0, job.ranks, own->index * SHARD);
        }
    }
}

static void run_kernels(struct rank *own, int step)
{
    const char *arm = getenv("FIXED_ARM") ? getenv("FIXED_ARM") : job.arm ? job.arm() : "control";
    int kernels = job.work->kernels + (strcmp(arm, "more") ? 0 : job.work->kernels / 200);
    for (int i = 0; i < kernels; i++)
        churn<<<BLOCKS, THREADS, 0, own->stream>>>(own->scratch, job.work->rounds);
    fill<<<BLOCKS, THREADS, 0, own->stream>>>(own->sent, SMALL, step % 50000, own->index);
    all_reduce(own, step % 50000, SMALL);
}

static void meet(struct rank *own)
{
    CALL(cudaStreamSynchronize(own->stream));
    pthread_barrier_wait(&job.barrier);
}

static void prepare(struct rank *own)
{
    size_t bytes = sizeof(int) * job.ranks * SHARD;
    CALL(cudaSetDevice(own->index % job.devices));
    CALL(cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking));
    CALL(cudaMallocHost(&own->mistakes_on_host, sizeof(int)));
    CALL(cudaMalloc(&own->mistakes, sizeof(int)));
    CALL(cudaMalloc(&own->scratch, sizeof(float) * BLOCKS * THREADS));
    CALL(cudaMalloc(&own->sent, bytes));
    CALL(cudaMalloc(&own->received, bytes));
    CALL(ncclCommInitRank(&own->comm, job.ranks, job.id, own->index));
    meet(own);
    // This loads each kernel before any rank waits for another, and shows that the check can fail.
    CALL(cudaMemsetAsync(own->mistakes, 0, sizeof(int), own->stream));
    CALL(cudaMemsetAsync(own->scratch, 0, sizeof(float) * BLOCKS * THREADS, own->stream));
    churn<<<BLOCKS, THREADS, 0, own->stream>>>(own->scratch, 1);
    fill<<<BLOCKS, THREADS, 0, own->stream>>>(own->sent, SMALL, 0, 0);
    expect(own, own->sent, SMALL, 1, 0, 1, 0);
    CALL(cudaMemcpyAsync(own->mistakes_on_host, own->mistakes, sizeof(int), cudaMemcpyDefault,
                         own->stream));
    CALL(cudaMemsetAsync(own->mistakes, 0, sizeof(int), own->stream));
    meet(own);
    REQUIRE(*own->mistakes_on_host == SMALL);
}

static void *run_rank(void *argument)
{
    struct rank *own = (struct rank *)argument;
    prepare(own);
    for (int step = 0; step < job.steps; step++) {
        char name[32];
        struct timespec began, ended;
        snprintf(name, sizeof name, "step %d", step);
        clock_gettime(CLOCK_MONOTONIC, &began);
        nvtxRangePushA(name);
        (job.work->kernels ? run_kernels : run_collectives)(own, step);
        CALL(cudaMemcpyAsync(own->mistakes_on_host, own->mistakes, sizeof(int), cudaMemcpyDefault,
                             own->stream));
        meet(own);
        nvtxRangePop();
        clock_gettime(CLOCK_MONOTONIC, &ended);
        CALL(cudaGetLastError());
        REQUIRE(*own->mistakes_on_host == 0);
        if (own->index == 0)
            printf("{\"step\": %d, \"step_time_ms\": %.4f}\n", step,
                   (ended.tv_sec - began.tv_sec) * 1e3 + (ended.tv_nsec - began.tv_nsec) / 1e6);
    }
    CALL(ncclCommDestroy(own->comm));
    return NULL;
}

int main(int argc, char **argv)
{
    for (const struct work &work : works)
        if (argc == 3 && !strcmp(argv[1], work.name))
            job.work = &work;
    if (!job.work || (job.steps = atoi(argv[2])) < 1) {
        fputs("usage: switching collectives|launches|compute STEPS\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    void *collector = getenv("STEPDIFF_LIBRARY") ? dlopen(getenv("STEPDIFF_LIBRARY"), RTLD_NOW) : 0;
    job.arm = collector ? (const char *(*)(void))dlsym(collector, "stepdiff_arm") : NULL;

    CALL(cudaGetDeviceCount(&job.devices));
    job.ranks = job.devices < 2 ? 2 : job.devices < MAX_RANKS ? job.devices : MAX_RANKS;
    CALL(ncclGetUniqueId(&job.id));
    CALL(pthread_barrier_init(&job.barrier, NULL, job.ranks));
    static struct rank ranks[MAX_RANKS];
    pthread_t threads[MAX_RANKS];
    for (int i = 0; i < job.ranks; i++)
        ranks[i].index = i;
    for (int i = 0; i < job.ranks; i++)
        CALL(pthread_create(&threads[i], NULL, run_rank, &ranks[i]));
    for (int i = 0; i < job.ranks; i++)
        CALL(pthread_join(threads[i], NULL));
    printf("all results of %d steps were right on %d ranks\n", job.steps, job.ranks);
    return 0;
}
