#include "formats/io/json/cursor.h"

enum {
    DEEPEST_LENIENT_NESTING = 256,
    LONGEST_GUESSED_KEY = 128,
};

struct sd_json sd_json_over(const char *at, const char *end)
{
    return (struct sd_json){at, end, sd_json_isas()->close};
}

void sd_json_fail(struct sd_json *json, const char *expected)
{
    if (json->state == SD_JSON_OK) {
        json->state = json->at >= json->end ? SD_JSON_STARVED : SD_JSON_BAD;
        json->failed_at = json->at;
        json->expected = expected;
    }
    json->at = json->end;
}

static void starve(struct sd_json *json)
{
    json->at = json->end;
    sd_json_fail(json, "more");
}

/* Returns the first unescaped quote, or a position at or after `end`. */
static const char *next_quote(const char *at, const char *end)
{
    while (at < end) {
        at = sd_json_run_end(at, end, SD_JSON_IN_STRING);
        if (*at != '\\')
            break;
        at += 2;
    }
    return at;
}

static bool takes_key(struct sd_json *ahead)
{
    if (!sd_json_take(ahead, '"'))
        return false;
    const char *limit = ahead->at + SD_MIN(ahead->end - ahead->at, LONGEST_GUESSED_KEY);
    ahead->at = SD_MIN(sd_json_run_end(ahead->at, limit, SD_JSON_IN_STRING), limit);
    return sd_json_take(ahead, '"') && sd_json_take(ahead, ':');
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* Whether the text `ahead`, which follows a quote, looks like the JSON that follows a value. */
static bool goes_on_as_json(struct sd_json *ahead, bool in_array, bool escaped)
{
    char close = in_array ? ']' : '}';
    bool comma = sd_json_take(ahead, ',');
    if (!escaped && sd_json_take(ahead, close))
        return is_one_of(sd_json_peek(ahead), ",]}");
    if (comma && in_array)
        return !escaped && is_one_of(sd_json_peek(ahead), "\"[{-0123456789tfn");
    return comma && takes_key(ahead);
}

/*
 * Guesses where a string ends: at the first quote that valid JSON follows. That quote may look
 * escaped, as in a name like C:\dir\.
 */
static const char *guess_quote(const struct sd_json *json, const char *start, bool in_array)
{
    const char *strict = next_quote(start, json->end);
    const char *unescaped = strict;
    const char *at = start;
    for (; (at = memchr(at, '"', (size_t)(json->end - at))); at++) {
        struct sd_json ahead = {at + 1, json->end};
        bool is_key = at == strict && sd_json_peek(&ahead) == ':' && !in_array;
        if (is_key || goes_on_as_json(&ahead, in_array, at != unescaped))
            return at;
        if (ahead.at >= json->end)
            break;
        if (at == unescaped)
            unescaped = next_quote(at + 1, json->end);
    }
    return json->end;
}

struct sd_json_value sd_json_odd_string(struct sd_json *json, bool in_array)
{
    const char *start = json->at + 1;
    const char *strict = next_quote(start, json->end);
    const char *stop = json->lenient ? guess_quote(json, start, in_array) : strict;
    if (stop >= json->end) {
        starve(json);
        return (struct sd_json_value){{start, 0}, SD_JSON_STRING};
    }
    json->mended |= stop != strict;
    json->at = stop + 1;
    struct sd_slice text = {start, (size_t)(stop - start)};
    bool escaped = memchr(text.at, '\\', text.len);
    return (struct sd_json_value){text, escaped ? SD_JSON_ESCAPED : SD_JSON_STRING};
}

/*
 * Skips one value at a time, since a stray quote would make the SIMD code mistake where strings
 * are.
 */
static void leave_leniently(struct sd_json *json, char open)
{
    char closes[DEEPEST_LENIENT_NESTING] = {open == '{' ? '}' : ']'};
    size_t depth = 1;
    bool more = !sd_json_take(json, closes[0]);
    while (json->state == SD_JSON_OK && (more || --depth > 0)) {
        char close = closes[depth - 1];
        if (more && close == '}')
            sd_json_key(json);
        char first = sd_json_peek(json);
        if (more && (first == '{' || first == '[')) {
            if (depth == SD_COUNT(closes)) {
                sd_json_fail(json, "less nesting");
                return;
            }
            closes[depth++] = first == '{' ? '}' : ']';
            more = sd_json_open(json, first);
            continue;
        }
        if (more && first == '"')
            sd_json_odd_string(json, close == ']');
        else if (more)
            json->at = sd_json_run_end(json->at, json->end, SD_JSON_IN_WORD);
        more = sd_json_next(json, close);
    }
}

void sd_json_leave(struct sd_json *json, char open)
{
    if (json->lenient) {
        leave_leniently(json, open);
        return;
    }
    const char *stop = json->close(json->at, json->end, open);
    if (stop >= json->end) {
        starve(json);
        return;
    }
    json->at = stop + 1;
    if (*stop == '"')
        sd_json_fail(json, "',' after a string");
}

struct sd_json_value sd_json_container(struct sd_json *json)
{
    const char *start = json->at++;
    sd_json_leave(json, *start);
    struct sd_slice text = {start, (size_t)(json->at - start)};
    return (struct sd_json_value){text, *start == '{' ? SD_JSON_OBJECT : SD_JSON_ARRAY};
}

/* Returns false if the object turns out to be invalid. */
static bool pick_from(struct sd_json *json, const struct sd_slice *keys, size_t count,
                      struct sd_json_value *values)
{
    size_t missing = count;
    for (bool more = sd_json_open(json, '{'); more && missing; more = sd_json_next(json, '}')) {
        struct sd_slice key = sd_json_key(json);
        struct sd_json_value value = sd_json_value(json);
        for (size_t i = 0; i < count; i++) {
            if (key.len == keys[i].len && *key.at == *keys[i].at && !values[i].kind &&
                memcmp(key.at, keys[i].at, key.len) == 0) {
                /* Copying the struct whole would stall on the stores that have just filled it. */
                values[i].text.at = value.text.at;
                values[i].text.len = value.text.len;
                values[i].kind = value.kind;
                missing--;
                break;
            }
        }
    }
    return json->state == SD_JSON_OK;
}

void sd_json_pick(const struct sd_json *outer, struct sd_json_value object,
                  const struct sd_slice *keys, size_t count, struct sd_json_value *values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (struct sd_json_value){{"", 0}, SD_JSON_ABSENT};
    if (object.kind != SD_JSON_OBJECT)
        return;
    struct sd_json json = sd_json_within(outer, object);
    if (pick_from(&json, keys, count, values) || outer->lenient)
        return;
    json = sd_json_within(outer, object);
    json.lenient = true;
    pick_from(&json, keys, count, values);
}

struct sd_json_value sd_json_member(const struct sd_json *outer, struct sd_json_value object,
                                    const char *key)
{
    struct sd_slice name = sd_slice_of(key);
    struct sd_json_value value;
    sd_json_pick(outer, object, &name, 1, &value);
    return value;
}
