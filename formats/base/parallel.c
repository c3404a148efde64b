#include "formats/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    /* Each thread holds one batch of events, so this also bounds memory. */
    MOST_THREADS_BY_DEFAULT = 16,
    MOST_THREADS = 256,
};

static atomic_int spare_cores;

static void count_cores(void)
{
    const char *asked = getenv("STEPDIFF_THREADS");
    long threads = asked ? strtol(asked, NULL, 10) : 0;
    cpu_set_t allowed;
    if (threads < 1 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        threads = SD_MIN(CPU_COUNT(&allowed), MOST_THREADS_BY_DEFAULT);
    spare_cores = (int)SD_MIN(threads, MOST_THREADS) - 1;
}

bool sd_core_take(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_cores);
    int spare = spare_cores;
    while (spare > 0)
        if (atomic_compare_exchange_weak(&spare_cores, &spare, spare - 1))
            return true;
    return false;
}

void sd_core_return(void)
{
    spare_cores++;
}

struct batch {
    sd_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t first_failed; /* `count` while none has */
    struct sd_error *err;
};

/* Runs the next job. Returns false if there was none. */
static bool run_one(struct batch *batch)
{
    size_t index = batch->next++;
    if (index >= batch->count)
        return false;
    struct sd_error err;
    if (batch->job(batch->context, index, &err) < 0) {
        batch->next = batch->count;
        pthread_mutex_lock(&batch->lock);
        if (index < batch->first_failed) {
            batch->first_failed = index;
            *batch->err = err;
        }
        pthread_mutex_unlock(&batch->lock);
    }
    return true;
}

static void *help(void *batch)
{
    while (run_one(batch))
        continue;
    sd_core_return();
    return NULL;
}

int sd_parallel(size_t count, sd_job *job, void *context, struct sd_error *err)
{
    struct batch batch = {job, context, count, 0, PTHREAD_MUTEX_INITIALIZER, count, err};
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;
    /* Other parallel loops may have freed a core, so check before each job. */
    do {
        size_t waiting = count - SD_MIN(batch.next + 0, count);
        for (; waiting > 1 && started < MOST_THREADS && sd_core_take(); waiting--) {
            if (pthread_create(&helpers[started], NULL, help, &batch) != 0) {
                sd_core_return();
                break;
            }
            started++;
        }
    } while (run_one(&batch));
    if (started) {
        sd_core_return();
        while (started)
            pthread_join(helpers[--started], NULL);
        spare_cores--;
    }
    return batch.first_failed < count ? -1 : 0;
}
