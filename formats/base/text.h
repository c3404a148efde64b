/* Strings: borrowed slices, a growable buffer, and text made safe for a terminal. */
#ifndef SD_BASE_TEXT_H
#define SD_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>

#include "formats/base/alloc.h"

/* Borrowed bytes, not NUL-terminated. */
struct sd_slice {
    const char *at;
    size_t len;
};

static inline struct sd_slice sd_slice_of(const char *text)
{
    return (struct sd_slice){text, strlen(text)};
}

static inline bool sd_slice_starts(struct sd_slice slice, const char *prefix)
{
    return slice.len >= strlen(prefix) && memcmp(slice.at, prefix, strlen(prefix)) == 0;
}

static inline bool sd_slice_is(struct sd_slice slice, const char *text)
{
    return slice.len == strlen(text) && memcmp(slice.at, text, slice.len) == 0;
}

/* Returns where `text` first occurs, or NULL. */
const char *sd_slice_search(struct sd_slice slice, struct sd_slice text);
static inline const char *sd_slice_find(struct sd_slice slice, const char *text)
{
    return sd_slice_search(slice, sd_slice_of(text));
}

struct sd_slice sd_slice_trim(struct sd_slice slice);
char *sd_slice_dup(struct sd_slice slice);

bool sd_starts_with(const char *text, const char *prefix);
bool sd_ends_with(const char *text, const char *suffix);
/* Compares two strings for equality. NULL equals only NULL. */
bool sd_same(const char *a, const char *b);

/* A zeroed one is empty; after any addition, `at` is NUL-terminated. Release it with free(at). */
struct sd_text {
    char *at;
    size_t len, cap;
};

void sd_text_add(struct sd_text *text, const void *bytes, size_t len);
void sd_text_puts(struct sd_text *text, const char *string);
SD_PRINTF(2, 3) void sd_text_printf(struct sd_text *text, const char *format, ...);
SD_PRINTF(2, 0) void sd_text_vprintf(struct sd_text *text, const char *format, va_list arguments);
/* Hands the string, never NULL, to the caller and leaves `text` empty. */
char *sd_text_take(struct sd_text *text);

/* Formats a new string. */
SD_PRINTF(1, 2) char *sd_format(const char *format, ...);

/* Returns "" for a count of one, and otherwise "s". */
const char *sd_plural(long long count);

/* Returns the length of the valid UTF-8 character that `text` starts with, or 0. */
size_t sd_utf8_length(const char *text);

/* Whether the valid character that `text` starts with controls a terminal or the text's layout. */
bool sd_is_control(const char *text);

/* Returns a copy in which control characters and invalid UTF-8 are written as \xNN. */
char *sd_printable(const char *text);

/* Keeps the candidate nearest to a mistyped word, for "did you mean". Set `typed` to begin. */
struct sd_suggestion {
    const char *typed;
    const char *best; /* NULL while no candidate is near enough */
    size_t distance;
};

void sd_suggest(struct sd_suggestion *suggestion, const char *candidate);

/* Lists names for a message, and counts those that do not fit. A zeroed one is empty. */
struct sd_choices {
    char list[1024];
    size_t count, listed, listed_bytes;
};

void sd_offer(struct sd_choices *choices, const char *name);

#endif
