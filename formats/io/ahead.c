#include "formats/io/ahead.h"

#include <pthread.h>

#include "formats/base/parallel.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    CHUNKS = 8,
};

struct chunk {
    ssize_t len; /* less than CHUNK_BYTES in the last; -1 for an error */
    char bytes[CHUNK_BYTES];
};

struct sd_ahead {
    struct sd_bytes source;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, emptied; /* chunks so far */
    bool stopping;
    size_t used; /* of the chunk being emptied */
    struct sd_error err;
    struct chunk ring[CHUNKS];
};

/* Waits for a free chunk. Returns false if the reader has closed the stream. */
static bool wait_for_room(struct sd_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    while (ahead->filled - ahead->emptied == CHUNKS && !ahead->stopping)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    bool wanted = !ahead->stopping;
    pthread_mutex_unlock(&ahead->lock);
    return wanted;
}

static void count_chunk(struct sd_ahead *ahead, size_t *counter)
{
    pthread_mutex_lock(&ahead->lock);
    ++*counter;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->changed);
}

static void *fill(void *state)
{
    struct sd_ahead *ahead = state;
    for (ssize_t len = CHUNK_BYTES; len == CHUNK_BYTES && wait_for_room(ahead);) {
        struct chunk *chunk = &ahead->ring[ahead->filled % CHUNKS];
        len = ahead->source.read(ahead->source.state, chunk->bytes, CHUNK_BYTES, &ahead->err);
        chunk->len = len;
        count_chunk(ahead, &ahead->filled);
    }
    sd_core_return();
    return NULL;
}

static const struct chunk *wait_for_chunk(struct sd_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    while (ahead->filled == ahead->emptied)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);
    return &ahead->ring[ahead->emptied % CHUNKS];
}

static ssize_t empty(void *state, char *buffer, size_t size, struct sd_error *err)
{
    struct sd_ahead *ahead = state;
    size_t done = 0;
    while (done < size) {
        const struct chunk *chunk = wait_for_chunk(ahead);
        if (chunk->len < 0) {
            *err = ahead->err;
            return -1;
        }
        size_t len = SD_MIN(size - done, (size_t)chunk->len - ahead->used);
        if (len == 0)
            break;
        memcpy(buffer + done, chunk->bytes + ahead->used, len);
        done += len;
        ahead->used += len;
        if (ahead->used == CHUNK_BYTES) {
            ahead->used = 0;
            count_chunk(ahead, &ahead->emptied);
        }
    }
    return (ssize_t)done;
}

static void release(struct sd_ahead *ahead)
{
    pthread_cond_destroy(&ahead->changed);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

struct sd_ahead *sd_ahead_start(struct sd_bytes source)
{
    if (!sd_core_take())
        return NULL;
    struct sd_ahead *ahead = sd_alloc(1, sizeof *ahead);
    ahead->source = source;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    if (pthread_create(&ahead->thread, NULL, fill, ahead) == 0)
        return ahead;
    sd_core_return();
    release(ahead);
    return NULL;
}

struct sd_bytes sd_ahead_bytes(struct sd_ahead *ahead)
{
    return (struct sd_bytes){empty, ahead};
}

void sd_ahead_stop(struct sd_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->stopping = true;
    pthread_mutex_unlock(&ahead->lock);
    pthread_cond_signal(&ahead->changed);
    pthread_join(ahead->thread, NULL);
    release(ahead);
}
