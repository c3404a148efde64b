/*
 * Helpers that parse a line of text. Each sd_take function consumes the start of a slice, and
 * leaves the slice as it was if it fails.
 */
#ifndef SD_BASE_WORDS_H
#define SD_BASE_WORDS_H

#include <endian.h>
#include <stdint.h>

#include "formats/base/text.h"

static inline bool sd_is_digit(char c)
{
    return (unsigned)(c - '0') < 10;
}

static inline bool sd_is_letter(char c)
{
    return (unsigned)((c | 0x20) - 'a') < 26;
}

static inline bool sd_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline char sd_lower(char c)
{
    return (char)(sd_is_letter(c) ? c | 0x20 : c);
}

static inline struct sd_slice sd_slice_between(const char *from, const char *to)
{
    return (struct sd_slice){from, (size_t)(to - from)};
}

static inline const char *sd_slice_end(struct sd_slice text)
{
    return text.at + text.len;
}

/* Returns the first byte, or NUL if the slice is empty. */
static inline char sd_peek(struct sd_slice text)
{
    return (char)(text.len ? text.at[0] : 0);
}

static inline void sd_skip(struct sd_slice *text, size_t count)
{
    text->at += count;
    text->len -= count;
}

static inline void sd_skip_blanks(struct sd_slice *text)
{
    while (sd_is_blank(sd_peek(*text)))
        sd_skip(text, 1);
}

static inline bool sd_take(struct sd_slice *text, const char *prefix)
{
    if (!sd_slice_starts(*text, prefix))
        return false;
    sd_skip(text, strlen(prefix));
    return true;
}

/* Counts the bytes before the first `c`, or all bytes. On short texts it is faster than memchr. */
static inline size_t sd_span_without(struct sd_slice text, char c)
{
    const uint64_t ones = UINT64_MAX / 255;
    size_t span = 0;
    for (uint64_t word; span + sizeof word <= text.len; span += sizeof word) {
        memcpy(&word, text.at + span, sizeof word);
        word = le64toh(word) ^ ones * (unsigned char)c;
        uint64_t hits = (word - ones) & ~word & ones << 7;
        if (hits)
            return span + (size_t)__builtin_ctzll(hits) / 8;
    }
    while (span < text.len && text.at[span] != c)
        span++;
    return span;
}

/* Consumes everything through the first `marker`, and the blanks after it. */
bool sd_take_through(struct sd_slice *text, const char *marker);
/* Consumes blanks and the word after them. Returns the word, which is empty at the end. */
struct sd_slice sd_take_word(struct sd_slice *text);
struct sd_slice sd_take_letters(struct sd_slice *text);

/* Compares two names, ignoring letter case and all punctuation. */
bool sd_same_name(struct sd_slice name, const char *other);
/* Compares a name in the same way with each of a list that ends with NULL. */
bool sd_is_one_of(struct sd_slice name, const char *const *others);

/* Returns the seconds in a unit such as "s", "ms" or "sec", in any letter case; or 0. */
double sd_seconds_in(struct sd_slice unit);
/* Returns the bytes in a unit such as "B", "MiB" or "GB"; or 0. */
double sd_bytes_in(struct sd_slice unit);

#endif
