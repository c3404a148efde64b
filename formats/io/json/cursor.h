/*
 * A cursor over JSON text in memory. It builds nothing: values are slices of the text, converted
 * on demand, and of a container that is stepped over only the strings and brackets are checked.
 *
 *     for (bool more = sd_json_open(json, '{'); more; more = sd_json_next(json, '}')) {
 *         struct sd_slice key = sd_json_key(json);
 *         struct sd_json_value value = sd_json_value(json);
 *     }
 *
 * After a failure every call does nothing, so one look at `state` in the end is enough.
 *
 * Profilers write JSON with printf, so these are accepted on purpose: control characters and
 * unknown escapes in strings, and any bare word (inf, N/A) as a value. A `lenient` cursor also
 * takes a trailing comma, a missing value, and unescaped quotes in a string.
 */
#ifndef SD_IO_JSON_CURSOR_H
#define SD_IO_JSON_CURSOR_H

#include "formats/base/text.h"
#include "formats/io/json/simd.h"

#define SD_JSON_INLINE static inline __attribute__((always_inline))

enum sd_json_state {
    SD_JSON_OK,
    SD_JSON_STARVED, /* the text ended first */
    SD_JSON_BAD,
};

struct sd_json {
    const char *at;
    const char *end; /* SD_JSON_PADDING zero bytes lie here */
    sd_json_closer *close;
    enum sd_json_state state;
    bool lenient;
    bool mended; /* a string's end had to be guessed */
    const char *failed_at, *expected;
};

enum sd_json_kind {
    SD_JSON_ABSENT,
    SD_JSON_WORD,    /* a number or literal */
    SD_JSON_STRING,  /* the text is without its quotes */
    SD_JSON_ESCAPED, /* a string that holds a backslash */
    SD_JSON_OBJECT,  /* the text is with its brackets */
    SD_JSON_ARRAY,
};

struct sd_json_value {
    struct sd_slice text;
    enum sd_json_kind kind;
};

/* Returns a strict cursor that uses the best instructions that this processor has. */
struct sd_json sd_json_over(const char *at, const char *end);

/* Fails at the cursor. `expected` completes the words "expected ...". */
__attribute__((cold)) void sd_json_fail(struct sd_json *json, const char *expected);

/* Steps past the closing bracket of the container that `open` began, from between two values. */
void sd_json_leave(struct sd_json *json, char open);

/* The slow path for strings, used only by the inline functions below. */
struct sd_json_value sd_json_odd_string(struct sd_json *json, bool in_array);
struct sd_json_value sd_json_container(struct sd_json *json);

SD_JSON_INLINE const char *sd_json_run_end(const char *at, const char *end, enum sd_json_run run)
{
    unsigned len;
    do {
        len = sd_json_stride(at, run);
        at += len;
    } while (len == SD_JSON_STRIDE && at < end);
    return at;
}

/* Steps over white space and returns the byte after it. */
SD_JSON_INLINE char sd_json_peek(struct sd_json *json)
{
    const char *at = json->at;
    if (*at == ' ')
        at++;
    if ((unsigned char)*at <= ' ')
        at = sd_json_run_end(at, json->end, SD_JSON_IN_SPACE);
    json->at = at;
    return *at;
}

SD_JSON_INLINE bool sd_json_take(struct sd_json *json, char wanted)
{
    if (*json->at != wanted && sd_json_peek(json) != wanted)
        return false;
    json->at++;
    return true;
}

/* Enters a container. If it is empty, steps past it and returns false. */
SD_JSON_INLINE bool sd_json_open(struct sd_json *json, char open)
{
    if (!sd_json_take(json, open)) {
        sd_json_fail(json, open == '{' ? "'{'" : "'['");
        return false;
    }
    return !sd_json_take(json, open == '{' ? '}' : ']');
}

/* Call it after a value. Returns true if another follows, and otherwise leaves the container. */
SD_JSON_INLINE bool sd_json_next(struct sd_json *json, char close)
{
    if (sd_json_take(json, ','))
        return !json->lenient || !sd_json_take(json, close);
    if (!sd_json_take(json, close))
        sd_json_fail(json, close == '}' ? "',' or '}'" : "',' or ']'");
    return false;
}

SD_JSON_INLINE struct sd_json_value sd_json_string(struct sd_json *json, bool in_array)
{
    const char *start = json->at + 1;
    const char *stop = sd_json_run_end(start, json->end, SD_JSON_IN_STRING);
    if (__builtin_expect(*stop != '"' || json->lenient, 0))
        return sd_json_odd_string(json, in_array);
    json->at = stop + 1;
    return (struct sd_json_value){{start, (size_t)(stop - start)}, SD_JSON_STRING};
}

/* Consumes a member's name and its colon, and returns the name with its escapes as written. */
SD_JSON_INLINE struct sd_slice sd_json_key(struct sd_json *json)
{
    struct sd_slice key = {json->at, 0};
    if (sd_json_peek(json) == '"')
        key = sd_json_string(json, false).text;
    else
        sd_json_fail(json, "a name in quotes");
    if (!sd_json_take(json, ':'))
        sd_json_fail(json, "':'");
    return key;
}

SD_JSON_INLINE struct sd_json_value sd_json_any(struct sd_json *json, bool in_array)
{
    char first = sd_json_peek(json);
    if (first == '"')
        return sd_json_string(json, in_array);
    if ((first | 0x20) == '{')
        return sd_json_container(json);
    const char *start = json->at;
    json->at = sd_json_run_end(start, json->end, SD_JSON_IN_WORD);
    struct sd_slice word = {start, (size_t)(json->at - start)};
    if (json->at >= json->end || (word.len == 0 && !json->lenient))
        sd_json_fail(json, "a value");
    return (struct sd_json_value){word, SD_JSON_WORD};
}

/* These read the value of an object's member, and an item of an array. */
#define sd_json_value(json) sd_json_any(json, false)
#define sd_json_item(json) sd_json_any(json, true)

/* Returns a cursor at the start of a container that `outer` has stepped over. */
static inline struct sd_json sd_json_within(const struct sd_json *outer, struct sd_json_value value)
{
    return (struct sd_json){value.text.at, outer->end, outer->close, .lenient = outer->lenient};
}

#define SD_JSON_KEY(literal)                                                                       \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

/* Finds members of such an object by name. Those that it lacks are SD_JSON_ABSENT. */
void sd_json_pick(const struct sd_json *outer, struct sd_json_value object,
                  const struct sd_slice *keys, size_t count, struct sd_json_value *values);
/* Finds a single member in the same way. */
struct sd_json_value sd_json_member(const struct sd_json *outer, struct sd_json_value object,
                                    const char *key);

#endif
