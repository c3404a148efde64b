#include "collect/queue.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/guest.h"
#include "collect/keep.h"
#include "formats/wire/encoder.h"

enum {
    QUEUE_EVENTS = 1 << 18,
    /* Kept free of GPU work, so that steps and gaps still fit when the disk stalls. */
    SPARE_EVENTS = 1 << 14,
    WAKE_EVENTS = 1 << 15,
    WRITE_EVERY_MS = 250,
    EXIT_PATIENCE_MS = 5000,
    MOST_NAMESAKES = 1000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;

static struct {
    struct sd_event *filling, *draining;
    size_t len;
    struct sd_gap_event dropped;
    bool is_open, is_wanted;
    atomic_bool is_closing, is_written;
    /* The writer's own. */
    const char *directory;
    struct sd_encoder *encoder;
    int fd;
    off_t size;
    bool has_complained;
} queue;

static void count_as_dropped(const struct sd_event *event)
{
    int64_t now = sd_now();
    int64_t at = event->kind == SD_EVENT_WORK && event->work.start ? event->work.start
                 : event->kind == SD_EVENT_LAUNCH                  ? event->launch.time
                                                                   : now;
    queue.dropped.begin = queue.dropped.records++ ? SD_MIN(queue.dropped.begin, at) : at;
    queue.dropped.end = now;
}

static bool is_bulk(enum sd_event_kind kind)
{
    return kind != SD_EVENT_STEP && kind != SD_EVENT_GAP && kind != SD_EVENT_FACT &&
           kind != SD_EVENT_COMMUNICATOR;
}

void sd_emit_all(const struct sd_event *events, size_t count)
{
    pthread_mutex_lock(&lock);
    size_t before = queue.len;
    for (const struct sd_event *event = events; queue.is_open && event < events + count; event++) {
        if (queue.len < QUEUE_EVENTS - (is_bulk(event->kind) ? SPARE_EVENTS : 0))
            queue.filling[queue.len++] = *event;
        else
            count_as_dropped(event);
        queue.is_wanted |= event->kind == SD_EVENT_WORK || event->kind == SD_EVENT_STEP;
    }
    if (before < WAKE_EVENTS && queue.len >= WAKE_EVENTS)
        pthread_cond_signal(&wake);
    pthread_mutex_unlock(&lock);
}

void sd_emit_fact(const char *name, const char *value)
{
    if (value && *value)
        sd_emit((struct sd_event){SD_EVENT_FACT, .fact = {sd_keep(name), sd_keep(value)}});
}

void sd_emit_number(const char *name, long long value)
{
    char text[24];
    snprintf(text, sizeof text, "%lld", value);
    sd_emit_fact(name, text);
}

void sd_emit_gap(Sd__Pb__Gap__Cause cause, int64_t begin, int64_t end, uint64_t records)
{
    sd_emit((struct sd_event){SD_EVENT_GAP, .gap = {begin, end, records, cause}});
}

void sd_emit_memory(Sd__Pb__Memory__Kind kind, uint32_t device, int64_t bytes)
{
    sd_emit((struct sd_event){SD_EVENT_MEMORY, .memory = {sd_now(), bytes, device, kind}});
}

void sd_queue_force_file(void)
{
    pthread_mutex_lock(&lock);
    queue.is_wanted = true;
    pthread_mutex_unlock(&lock);
}

/* Containers can share a host name and a pid, and so can a process before and after exec. */
static int create_file(void)
{
    char host[HOST_NAME_MAX + 1] = "", path[PATH_MAX];
    gethostname(host, sizeof host - 1);
    for (char *slash; (slash = strchr(host, '/'));)
        *slash = '_';
    for (int namesake = 1; namesake <= MOST_NAMESAKES; namesake++) {
        char suffix[16] = "";
        if (namesake > 1)
            snprintf(suffix, sizeof suffix, "-%d", namesake);
        snprintf(path, sizeof path, "%s/%s-%d%s.stepdiff", queue.directory, host, getpid(), suffix);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
    return -1;
}

/* Later chunks build on this one, so it is tried until it fits or the process ends. */
static bool write_chunk(const uint8_t *bytes, size_t len)
{
    while (len) {
        if (queue.fd < 0)
            queue.fd = create_file();
        ssize_t written = queue.fd < 0 ? -1 : pwrite(queue.fd, bytes, len, queue.size);
        if (written > 0) {
            bytes += written;
            len -= (size_t)written;
            queue.size += written;
            continue;
        }
        char cause[128];
        if (!queue.has_complained)
            sd_complain("the recording in %s cannot be written (%s); the job goes on",
                        queue.directory, strerror_r(errno, cause, sizeof cause));
        queue.has_complained = true;
        if (queue.is_closing)
            return false;
        sd_await(&queue.is_closing, WRITE_EVERY_MS * SD_MS);
    }
    return true;
}

static bool write_events(const struct sd_event *events, size_t count)
{
    for (size_t at = 0; at < count;) {
        struct sd_encoded chunk = sd_encode(queue.encoder, events + at, count - at);
        pthread_mutex_lock(&lock);
        for (size_t i = 0; !chunk.len && i < chunk.events; i++)
            count_as_dropped(&events[at + i]);
        pthread_mutex_unlock(&lock);
        if (!write_chunk(chunk.bytes, chunk.len))
            return false;
        at += chunk.events;
    }
    return true;
}

/* Swaps the queues. Each has room for two events past its bound. */
static size_t take_events(bool *is_last)
{
    int64_t until = sd_now() + WRITE_EVERY_MS * SD_MS;
    pthread_mutex_lock(&lock);
    if (!queue.is_closing && (queue.len < WAKE_EVENTS || !queue.is_wanted))
        pthread_cond_timedwait(&wake, &lock,
                               &(struct timespec){until / (1000 * SD_MS), until % (1000 * SD_MS)});
    *is_last = queue.is_closing;
    size_t count = 0;
    if (queue.is_wanted) {
        struct sd_event *taken = queue.filling;
        count = queue.len;
        if (queue.dropped.records)
            taken[count++] = (struct sd_event){SD_EVENT_GAP, .gap = queue.dropped};
        if (*is_last)
            taken[count++] = (struct sd_event){SD_EVENT_LAST};
        queue.filling = queue.draining;
        queue.draining = taken;
        queue.len = 0;
        queue.dropped.records = 0;
    }
    pthread_mutex_unlock(&lock);
    return count;
}

static void *run_writer(void *unused)
{
    for (bool is_last = false; !is_last;) {
        size_t count = take_events(&is_last);
        is_last |= !write_events(queue.draining, count);
    }
    if (queue.fd >= 0)
        close(queue.fd);
    queue.is_written = true;
    return unused;
}

bool sd_queue_open(const char *directory)
{
    pthread_mutex_lock(&lock);
    queue.directory = sd_keep(directory);
    queue.fd = -1;
    queue.filling = malloc((QUEUE_EVENTS + 2) * sizeof *queue.filling);
    queue.draining = malloc((QUEUE_EVENTS + 2) * sizeof *queue.draining);
    queue.encoder = sd_encoder_new();
    bool is_open = queue.filling && queue.draining && queue.encoder &&
                   sd_start_thread(run_writer, "stepdiff-write");
    queue.is_open = is_open;
    pthread_mutex_unlock(&lock);
    return is_open;
}

void sd_queue_close(void)
{
    pthread_mutex_lock(&lock);
    bool was_open = queue.is_open;
    queue.is_open = false;
    queue.is_closing = true;
    pthread_cond_signal(&wake);
    pthread_mutex_unlock(&lock);
    if (was_open && !sd_await(&queue.is_written, EXIT_PATIENCE_MS * SD_MS))
        sd_complain("the file system is too slow, so the end of the recording is lost");
}

void sd_queue_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&wake, NULL);
    memset(&queue, 0, sizeof queue);
}
