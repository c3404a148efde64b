#include "formats/base/text.h"

#include <stdio.h>
#include <utf8proc.h>

#include "formats/base/vec.h"

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct sd_slice sd_slice_trim(struct sd_slice slice)
{
    while (slice.len && is_space(slice.at[0]))
        slice = (struct sd_slice){slice.at + 1, slice.len - 1};
    while (slice.len && is_space(slice.at[slice.len - 1]))
        slice.len--;
    return slice;
}

/* memmem first builds a table, which costs more than the whole search of one line. */
const char *sd_slice_search(struct sd_slice slice, struct sd_slice text)
{
    if (slice.len > 512 || text.len < 2 || slice.len < text.len)
        return slice.len ? memmem(slice.at, slice.len, text.at, text.len) : NULL;
    /* Search for the second byte, since the first is often a space and so matches more often. */
    const char *end = slice.at + slice.len - text.len + 2;
    for (const char *at = slice.at + 1; (at = memchr(at, text.at[1], (size_t)(end - at))); at++)
        if (at[-1] == *text.at && memcmp(at - 1, text.at, text.len) == 0)
            return at - 1;
    return NULL;
}

char *sd_slice_dup(struct sd_slice slice)
{
    char *copy = sd_alloc(slice.len + 1, 1);
    return slice.len ? memcpy(copy, slice.at, slice.len) : copy;
}

bool sd_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool sd_ends_with(const char *text, const char *suffix)
{
    size_t len = strlen(text);
    return len >= strlen(suffix) && strcmp(text + len - strlen(suffix), suffix) == 0;
}

bool sd_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

void sd_text_add(struct sd_text *text, const void *bytes, size_t len)
{
    sd_reserve(text, text->len + len + 1);
    if (len)
        memcpy(text->at + text->len, bytes, len);
    text->len += len;
    text->at[text->len] = '\0';
}

void sd_text_puts(struct sd_text *text, const char *string)
{
    sd_text_add(text, string, strlen(string));
}

void sd_text_vprintf(struct sd_text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    sd_reserve(text, text->len + 64);
    size_t room = text->cap - text->len;
    int printed = vsnprintf(text->at + text->len, room, format, arguments);
    size_t len = printed < 0 ? 0 : (size_t)printed;
    if (len >= room) {
        sd_reserve(text, text->len + len + 1);
        vsnprintf(text->at + text->len, len + 1, format, again);
    }
    va_end(again);
    text->len += len;
    text->at[text->len] = '\0';
}

void sd_text_printf(struct sd_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(text, format, arguments);
    va_end(arguments);
}

char *sd_text_take(struct sd_text *text)
{
    char *string = text->at ? text->at : sd_alloc(1, 1);
    *text = (struct sd_text){0};
    return string;
}

char *sd_format(const char *format, ...)
{
    struct sd_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(&text, format, arguments);
    va_end(arguments);
    return sd_text_take(&text);
}

const char *sd_plural(long long count)
{
    return count == 1 ? "" : "s";
}

size_t sd_utf8_length(const char *text)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t len = utf8proc_iterate((const utf8proc_uint8_t *)text,
                                            (utf8proc_ssize_t)strnlen(text, 4) + 1, &character);
    return len < 0 ? 0 : (size_t)len;
}

bool sd_is_control(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] != 0xe2)
        return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
    /* U+2028 to U+202E break the line or override its direction, as do U+2066 to U+2069. */
    return (bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae) ||
           (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9);
}

char *sd_printable(const char *text)
{
    struct sd_text out = {0};
    while (*text) {
        size_t len = sd_utf8_length(text);
        if (len && !sd_is_control(text)) {
            sd_text_add(&out, text, len);
            text += len;
        } else {
            sd_text_printf(&out, "\\x%02x", (unsigned char)*text++);
        }
    }
    return sd_text_take(&out);
}

enum {
    LONGEST_SUGGESTED = 80,
    OFFERED_BYTES = 900,
};

/* Counts insertions, deletions, substitutions and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
    unsigned char cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int best = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
            best = SD_MIN(best, SD_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = SD_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_len][b_len];
}

void sd_suggest(struct sd_suggestion *suggestion, const char *candidate)
{
    size_t typed_len = strlen(suggestion->typed);
    size_t len = strlen(candidate);
    if (typed_len > LONGEST_SUGGESTED || len > LONGEST_SUGGESTED)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_len, candidate, len);
    bool near = distance <= (typed_len + 2) / 3 ||
                (typed_len >= 3 && strcasestr(candidate, suggestion->typed));
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void sd_offer(struct sd_choices *choices, const char *name)
{
    char *end = choices->list + choices->listed_bytes;
    size_t room = sizeof choices->list - choices->listed_bytes;
    if (choices->count++ == choices->listed && choices->listed_bytes < OFFERED_BYTES) {
        choices->listed++;
        choices->listed_bytes +=
            (size_t)snprintf(end, room, "%s%.60s", *choices->list ? ", " : "", name);
    } else {
        snprintf(end, room, " and %zu more", choices->count - choices->listed);
    }
}
