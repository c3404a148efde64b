#include "formats/io/text/json_slice.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <stdlib.h>

#include "formats/base/words.h"

static inline void skip_space(struct sd_slice *text)
{
    while (text->len && (unsigned char)*text->at <= ' ')
        sd_skip(text, 1);
}

/* These take the start of a value and return its end, or NULL. */
static inline const char *end_of_string(const char *at, const char *end)
{
    for (const char *quote = at + 1;
         (quote += sd_span_without(sd_slice_between(quote, end), '"')) < end; quote++) {
        const char *escapes = quote;
        while (escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0)
            return quote + 1;
    }
    return NULL;
}

static const char *end_of_container(const char *at, const char *end)
{
    for (size_t depth = 0; at && at < end;) {
        char folded = (char)(*at | 0x20); /* makes braces of square brackets */
        at = *at == '"' ? end_of_string(at, end) : at + 1;
        depth += folded == '{';
        if (folded == '}' && --depth == 0)
            return at;
    }
    return NULL;
}

static inline const char *end_of_word(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && *at != ',' && (*at | 0x20) != '}' && (unsigned char)*at > ' ')
        at++;
    return at > start ? at : NULL;
}

bool sd_take_json(struct sd_slice *text, struct sd_slice *value)
{
    skip_space(text);
    char first = sd_peek(*text);
    const char *end = sd_slice_end(*text);
    if (first == '"')
        end = end_of_string(text->at, end);
    else if (first == '{' || first == '[')
        end = end_of_container(text->at, end);
    else
        end = end_of_word(text->at, end);
    if (!end)
        return false;
    *value = sd_slice_between(text->at, end);
    sd_skip(text, value->len);
    return true;
}

struct sd_members sd_members_of(struct sd_slice text)
{
    struct sd_members members = {text, {"", 0}, {"", 0}, 0, false};
    skip_space(&members.rest);
    if (sd_take(&members.rest, "{"))
        members.closer = '}';
    else if (sd_take(&members.rest, "["))
        members.closer = ']';
    return members;
}

static inline bool take_key(struct sd_members *members)
{
    struct sd_slice *rest = &members->rest;
    const char *end = sd_peek(*rest) == '"' ? end_of_string(rest->at, sd_slice_end(*rest)) : NULL;
    if (!end)
        return false;
    members->key = sd_slice_between(rest->at + 1, end - 1);
    sd_skip(rest, members->key.len + 2);
    skip_space(rest);
    return sd_take(rest, ":");
}

bool sd_next_member(struct sd_members *members)
{
    struct sd_slice *rest = &members->rest;
    if (!members->closer)
        return false;
    skip_space(rest);
    members->whole = sd_peek(*rest) == members->closer;
    if (members->whole) {
        sd_skip(rest, 1);
    } else if ((members->closer == ']' || take_key(members)) &&
               sd_take_json(rest, &members->value)) {
        skip_space(rest);
        if (sd_take(rest, ",") || sd_peek(*rest) == members->closer)
            return true;
    }
    members->closer = 0;
    return false;
}

struct sd_slice sd_member(struct sd_slice object, const char *key)
{
    for (struct sd_members members = sd_members_of(object); sd_next_member(&members);)
        if (sd_slice_is(members.key, key))
            return members.value;
    return sd_slice_of("");
}

struct sd_slice sd_value_text(struct sd_slice value)
{
    return value.len >= 2 && *value.at == '"' ? (struct sd_slice){value.at + 1, value.len - 2}
                                              : value;
}

bool sd_value_number(struct sd_slice value, struct sd_number *number)
{
    value = sd_value_text(value);
    return sd_take_number(&value, number) && value.len == 0;
}

double sd_member_number(struct sd_slice object, const char *key)
{
    struct sd_number number;
    return sd_value_number(sd_member(object, key), &number) ? number.value : NAN;
}

void sd_add_unescaped(struct sd_text *text, struct sd_slice escaped)
{
    cJSON *string = NULL;
    if (memchr(escaped.at, '\\', escaped.len)) {
        char *quoted = sd_format("\"%.*s\"", (int)escaped.len, escaped.at);
        string = cJSON_Parse(quoted);
        free(quoted);
    }
    if (string && cJSON_IsString(string))
        sd_text_puts(text, string->valuestring);
    else
        sd_text_add(text, escaped.at, escaped.len);
    cJSON_Delete(string);
}
