#include "collect/keep.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "formats/wire/encoder.h"

enum {
    SLOTS = 1 << 17, /* at most half are used */
    MOST_LABELS = SLOTS / 8,
    MOST_BYTES = 32 << 20,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *slots[SLOTS];
static size_t kept_bytes;

void sd_keep_lock(void)
{
    pthread_mutex_lock(&lock);
}

void sd_keep_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static size_t hash_of(const char *text, size_t len)
{
    uint64_t hash = len;
    for (size_t at = 0; at < len; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text + at, len - at < sizeof word ? len - at : sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15U;
    }
    return hash >> 40;
}

/* `room` is the number of new strings of its kind that may still be kept. */
static const char *keep(const char *text, size_t *room)
{
    if (!text)
        return NULL;
    size_t len = strnlen(text, SD_LONGEST_STRING), at = hash_of(text, len) % SLOTS;
    sd_keep_lock();
    while (slots[at] && strncmp(slots[at], text, SD_LONGEST_STRING) != 0)
        at = (at + 1) % SLOTS;
    if (!slots[at] && *room && kept_bytes + len < MOST_BYTES) {
        slots[at] = strndup(text, len);
        --*room;
        kept_bytes += len;
    }
    const char *copy = slots[at];
    sd_keep_unlock();
    return copy ? copy : "(too many names)";
}

const char *sd_keep(const char *text)
{
    static size_t room = SLOTS / 2 - MOST_LABELS;
    return keep(text, &room);
}

const char *sd_keep_label(const char *text)
{
    static size_t room = MOST_LABELS;
    return keep(text, &room);
}
