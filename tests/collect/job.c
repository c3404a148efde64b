/*
 * A made-up job on the stand-in GPU. Its arguments are NAME=VALUE, and each step of each rank is
 * a memset, `kernels` kernels, two all-gathers, an unrelated copy and an all-reduce.
 */
#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/collect/standin/standin.h"

enum {
    MIB = 1 << 20,
    MOST_THREADS = 4,
};

static char **arguments;
static pthread_barrier_t barrier;

static const char *word(const char *name, const char *otherwise)
{
    for (char **argument = arguments; *argument; argument++)
        if (strncmp(*argument, name, strlen(name)) == 0 && (*argument)[strlen(name)] == '=')
            return *argument + strlen(name) + 1;
    return otherwise;
}

static int number(const char *name, int otherwise)
{
    return word(name, NULL) ? (int)strtol(word(name, ""), NULL, 10) : otherwise;
}

static bool is(const char *name, const char *value)
{
    return strcmp(word(name, ""), value) == 0;
}

static void tell(const char *function, int64_t argument)
{
    void *library = dlopen(getenv("STEPDIFF_LIBRARY"), RTLD_NOW);
    ((void (*)(int64_t))dlsym(library, function))(argument);
}

static void issue_step(struct comm *comm)
{
    gpu_memset(MIB);
    for (int i = number("kernels", 3); i > 0; i--)
        gpu_kernel("_Z5layerPf", 100);
    for (int i = 0; i < 2; i++)
        nccl_all_gather(comm, MIB, is("gather", "copy-engine"));
    gpu_copy(MIB);
    if (is("extra", "all-to-all"))
        nccl_all_to_all(comm, MIB);
    if (is("extra", "put"))
        nccl_put_signal(comm, MIB);
    if (is("extra", "batch"))
        gpu_copy_batch(MIB, 7);
    if (number("grouped", 0))
        nccl_group_start();
    for (int i = number("grouped", 0) ? number("grouped", 0) : 1; i > 0; i--)
        nccl_all_reduce(comm, 4096);
    if (number("grouped", 0))
        nccl_group_end();
}

static void fork_loader(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        nvtxRangePushA("step 999");
        nvtxRangePop();
        exit(0);
    }
    waitpid(child, NULL, 0);
}

static void end_badly(void)
{
    usleep(1000 * (useconds_t)number("linger_ms", 1500));
    if (is("ending", "_exit"))
        _exit(0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    raise(is("ending", "abort") ? SIGABRT : SIGKILL);
}

static void before_step(int step)
{
    if (step == number("profile_from", -1)) {
        if (number("polite", 1))
            tell("stepdiff_yield", 0);
        profiler_start();
        gpu_allocate(64 * (int64_t)MIB);
    }
    if (step == number("profile_until", -1)) {
        printf("the profiler saw %d kernels\n", profiler_stop());
        printf("the profiler met %d flushes\n", profiler_disturbances());
        if (number("polite", 1))
            tell("stepdiff_resume", 0);
    }
    if (step == number("busy_from", -1))
        gpu_set_busy(true);
    if (step == number("busy_until", -1))
        gpu_set_busy(false);
    if (step == number("capture_from", -1))
        gpu_begin_capture();
    if (step == number("capture_until", -1))
        gpu_end_capture();
    if (step == number("fork_at", -1))
        fork_loader();
    if (step == number("die_at", -1))
        end_badly();
}

static void within_step(int step)
{
    if (step == number("spike_at", -1)) {
        gpu_allocate(256 * (int64_t)MIB);
        gpu_allocate(-256 * (int64_t)MIB);
    }
    if (step == number("drop_at", -1))
        gpu_drop(7);
    if (step == number("untimed_at", -1))
        gpu_untimed_kernel();
    if (step == number("incomplete_at", -1))
        gpu_incomplete_record();
    if (number("show_cost", 0))
        fprintf(stderr, "cost %s %s\n", cupti_state(), nccl_event_mask() ? "events" : "no-events");
}

static void *end_range(void *range)
{
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

/* `nvtx` chooses a way of using NVTX that a tool may get wrong. */
static nvtxRangeId_t begin_step(const char *name)
{
    if (is("nvtx", "other-thread"))
        return nvtxRangeStartA(name);
    nvtxDomainHandle_t other = nvtxDomainCreateA("loader");
    if (is("nvtx", "interleaved"))
        nvtxDomainRangePushEx(other, &(nvtxEventAttributes_t){NVTX_VERSION});
    nvtxRangePushA(name);
    if (is("nvtx", "interleaved"))
        nvtxDomainRangePop(other);
    if (is("nvtx", "payload")) {
        nvtx_push_payload(NULL);
        nvtx_pop_payload(NULL, 0, NULL, 0);
    }
    return 0;
}

static void end_step(nvtxRangeId_t range)
{
    pthread_t thread;
    if (!is("nvtx", "other-thread"))
        nvtxRangePop();
    else if (pthread_create(&thread, NULL, end_range, &range) == 0)
        pthread_join(thread, NULL);
}

static void run_step(struct comm *comm, int step, bool logs)
{
    char name[80];
    snprintf(name, sizeof name, word("range", "step %d"), step);
    usleep(500 * (useconds_t)number("step_ms", 0));
    errno = EDOM;
    nvtxRangeId_t range = *name ? begin_step(name) : 0;
    nvtxRangePushA("optimizer.step");
    if (number("graph", 0))
        gpu_replay();
    else
        issue_step(comm);
    within_step(step);
    nvtxRangePop();
    if (*name)
        end_step(range);
    if (errno != EDOM)
        abort();
    usleep(500 * (useconds_t)number("step_ms", 0));
    if (!logs)
        usleep(1000 * (useconds_t)number("others_late_ms", 0));
    if (word("call", NULL))
        tell(word("call", ""), number("numbered", 0) ? step : -1);
    if (logs && number("log", 1))
        printf("{\"step\": %d, \"step_time_ms\": %.3f}\n", step, 10 + step % 7 * 0.013);
}

static void *run_rank(void *place)
{
    int thread = *(int *)place, threads = number("threads", 1), first = number("first", 0);
    gpu_set_device(thread % number("devices", threads));
    gpu_allocate(1024 * (int64_t)MIB);
    struct comm *comm = nccl_init(0xC0FFEE, number("world", threads < 2 ? 2 : threads),
                                  number("rank", 0) * threads + thread);
    if (number("graph", 0)) {
        gpu_begin_capture();
        issue_step(comm);
        gpu_end_capture();
    }
    for (int step = first; step < first + number("steps", 12); step++) {
        if (thread == 0)
            before_step(step);
        pthread_barrier_wait(&barrier);
        run_step(comm, step, thread == 0 && number("rank", 0) == 0);
        pthread_barrier_wait(&barrier);
    }
    nccl_destroy(comm);
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    arguments = argv;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (word("file_limit", NULL)) {
        rlim_t bytes = (rlim_t)number("file_limit", 0);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
    }
    gpu_init();
    nvtxInitialize(NULL); /* its lazy start races by design, which ThreadSanitizer would report */
    usleep(1000 * (useconds_t)number("start_ms", 0));
    int count = number("threads", 1), places[MOST_THREADS] = {0, 1, 2, 3};
    pthread_t threads[MOST_THREADS];
    pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_rank, &places[i]);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
