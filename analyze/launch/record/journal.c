#include "analyze/launch/record/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum {
    MOST_QUEUED_BYTES = 32 << 20,
    /* With a full queue, how long the job may wait for one write before the log is given up. */
    PATIENCE_SECONDS = 1,
    LONGEST_LINE = 1 << 20,
    STACK_BYTES = 1 << 20,
};

struct block {
    struct block *next;
    int64_t arrived;
    size_t stream;
    size_t len;
    char bytes[];
};

struct sd_journal {
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* of this group */
    pthread_cond_t changed;
    struct block *first, **last;
    size_t queued_bytes;
    bool closing;
    bool stalled;

    int fd;    /* this group is the thread's own */
    int cause; /* errno of the first failure */
    off_t whole_bytes;
    struct sd_text unfinished[2];
    sd_line_watcher *watch;
    void *context;
};

int64_t sd_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int sd_write_fully(int fd, struct sd_slice bytes)
{
    while (bytes.len) {
        ssize_t written = write(fd, bytes.at, bytes.len);
        if (written >= 0)
            bytes = (struct sd_slice){bytes.at + written, bytes.len - (size_t)written};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return -1;
    }
    return 0;
}

bool sd_start_relay_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, &attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

/* A progress bar ends its lines with a carriage return. */
static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static void watch_lines(const struct sd_journal *journal, struct sd_slice lines, int64_t arrived)
{
    for (size_t start = 0, i = 0; i <= lines.len; i++) {
        if (i < lines.len && !ends_line(lines.at[i]))
            continue;
        if (i > start)
            journal->watch(journal->context, (struct sd_slice){lines.at + start, i - start},
                           arrived);
        start = i + 1;
    }
}

static void keep(struct sd_journal *journal, struct sd_slice lines)
{
    if (journal->cause)
        return;
    if (sd_write_fully(journal->fd, lines) == 0) {
        journal->whole_bytes += (off_t)lines.len;
        return;
    }
    journal->cause = errno;
    /* Half a line could be read as another number. */
    if (ftruncate(journal->fd, journal->whole_bytes) < 0)
        journal->cause = errno;
}

static void take_block(struct sd_journal *journal, const struct block *block)
{
    struct sd_text *text = &journal->unfinished[block->stream];
    size_t tail = 0;
    while (tail < block->len && !ends_line(block->bytes[block->len - 1 - tail]))
        tail++;
    if (tail == block->len && text->len > LONGEST_LINE)
        tail = 0;
    if (tail < block->len) {
        sd_text_add(text, block->bytes, block->len - tail);
        struct sd_slice lines = {text->at, text->len};
        if (journal->watch)
            watch_lines(journal, lines, block->arrived);
        keep(journal, lines);
        text->len = 0;
    }
    sd_text_add(text, block->bytes + block->len - tail, tail);
}

static struct block *next_block(struct sd_journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    while (!journal->first && !journal->closing)
        pthread_cond_wait(&journal->changed, &journal->lock);
    struct block *block = journal->first;
    if (block) {
        journal->first = block->next;
        if (!journal->first)
            journal->last = &journal->first;
        journal->queued_bytes -= sizeof *block + block->len;
        pthread_cond_broadcast(&journal->changed);
    }
    pthread_mutex_unlock(&journal->lock);
    return block;
}

static void *run_journal(void *argument)
{
    struct sd_journal *journal = argument;
    for (struct block *block; (block = next_block(journal)); free(block))
        take_block(journal, block);
    return NULL;
}

struct sd_journal *sd_journal_open(const char *path, sd_line_watcher *watch, void *context)
{
    struct sd_journal *journal = sd_alloc(1, sizeof *journal);
    journal->last = &journal->first;
    journal->watch = watch;
    journal->context = context;
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->changed, NULL);
    journal->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    journal->cause = journal->fd < 0 ? errno : 0;
    journal->has_thread = sd_start_relay_thread(&journal->thread, run_journal, journal);
    return journal;
}

static bool wait_for_room(struct sd_journal *journal)
{
    while (!journal->stalled && journal->queued_bytes > MOST_QUEUED_BYTES) {
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += PATIENCE_SECONDS;
        if (pthread_cond_timedwait(&journal->changed, &journal->lock, &deadline) != 0)
            journal->stalled = journal->queued_bytes > MOST_QUEUED_BYTES;
    }
    return !journal->stalled;
}

void sd_journal_add(struct sd_journal *journal, size_t stream, struct sd_slice bytes)
{
    struct block *block = sd_resize(NULL, 1, sizeof *block + bytes.len);
    *block = (struct block){NULL, sd_clock_ns(CLOCK_REALTIME), stream, bytes.len};
    memcpy(block->bytes, bytes.at, bytes.len);
    pthread_mutex_lock(&journal->lock);
    if (wait_for_room(journal)) {
        *journal->last = block;
        journal->last = &block->next;
        journal->queued_bytes += sizeof *block + block->len;
        pthread_cond_broadcast(&journal->changed);
    } else {
        free(block);
    }
    pthread_mutex_unlock(&journal->lock);
}

static void keep_unfinished_lines(struct sd_journal *journal)
{
    struct sd_text *texts = journal->unfinished;
    if (texts[0].len && texts[1].len)
        sd_text_puts(&texts[0], "\n");
    for (size_t i = 0; i < SD_COUNT(journal->unfinished); i++) {
        if (!journal->stalled)
            keep(journal, (struct sd_slice){texts[i].at, texts[i].len});
        free(texts[i].at);
    }
}

int sd_journal_close(struct sd_journal *journal, struct sd_error *err)
{
    pthread_mutex_lock(&journal->lock);
    journal->closing = true;
    pthread_cond_broadcast(&journal->changed);
    pthread_mutex_unlock(&journal->lock);
    if (journal->has_thread)
        pthread_join(journal->thread, NULL);
    else
        run_journal(journal);
    keep_unfinished_lines(journal);
    if (journal->fd >= 0 && close(journal->fd) < 0 && !journal->cause)
        journal->cause = errno;

    int rc = 0;
    if (journal->cause || journal->stalled)
        rc = sd_fail(err, "%s", journal->cause ? strerror(journal->cause) : "the disk stalled");
    pthread_cond_destroy(&journal->changed);
    pthread_mutex_destroy(&journal->lock);
    free(journal);
    return rc;
}
