/*
 * Walks the objects and arrays of logs and benchmark results with the cursor. A member that is
 * missing has the kind SD_JSON_ABSENT, an empty text and no members, so lookups can be chained.
 */
#ifndef SD_IO_JSON_MEMBERS_H
#define SD_IO_JSON_MEMBERS_H

#include "formats/io/json/value.h"
#include "formats/io/text/number.h"

/*
 * Copies text that starts with an object into `copy`, with the padding that the cursor needs. Other
 * text may follow the object. Only walking the object shows whether it is complete.
 */
struct sd_json_value sd_json_object_in(struct sd_slice text, struct sd_text *copy);

struct sd_members {
    struct sd_json json; /* its state is SD_JSON_OK after a walk over a whole container */
    struct sd_slice key; /* its escapes as written; empty in an array */
    struct sd_json_value value;
    char close;
    bool has_more;
    struct sd_slice likely_key; /* optional: a guess at the next key, which saves scanning it */
};

SD_JSON_INLINE struct sd_members sd_members_of(struct sd_json_value container)
{
    bool is_container = container.kind == SD_JSON_OBJECT || container.kind == SD_JSON_ARRAY;
    char close = container.kind == SD_JSON_ARRAY ? ']' : '}';
    struct sd_json json = {container.text.at + is_container, sd_slice_end(container.text),
                           sd_json_isas()->close, is_container ? SD_JSON_OK : SD_JSON_BAD};
    bool has_more = is_container && !sd_json_take(&json, close);
    return (struct sd_members){json, {"", 0}, .close = close, .has_more = has_more};
}

SD_JSON_INLINE bool sd_json_take_key(struct sd_json *json, struct sd_slice key)
{
    const char *at = json->at;
    if (!key.len || json->end - at < (ptrdiff_t)key.len + 3 || *at != '"' ||
        memcmp(at + 1 + key.len, "\":", 2) != 0 || memcmp(at + 1, key.at, key.len) != 0)
        return false;
    json->at = at + key.len + 3;
    return true;
}

SD_JSON_INLINE bool sd_next_member(struct sd_members *members)
{
    struct sd_json *json = &members->json;
    if (!members->has_more)
        return false;
    if (members->close == '}')
        members->key =
            sd_json_take_key(json, members->likely_key) ? members->likely_key : sd_json_key(json);
    /* Copying the struct whole would stall on the narrower stores that have just filled it. */
    struct sd_json_value value = sd_json_any(json, members->close == ']');
    members->value.text.at = value.text.at;
    members->value.text.len = value.text.len;
    members->value.kind = value.kind;
    /* Hand-written JSON may have a comma after its last member. */
    members->has_more = sd_json_next(json, members->close) && !sd_json_take(json, members->close) &&
                        json->state == SD_JSON_OK;
    return json->state == SD_JSON_OK;
}

/* Walks to the end, and returns whether the container is valid. */
bool sd_json_is_whole(struct sd_json_value container);
struct sd_json_value sd_member(struct sd_json_value object, const char *key);
/* Reads a number, bare or in quotes. NaN and the infinities count only with `allow_nan`. */
bool sd_json_number(struct sd_json_value value, bool allow_nan, struct sd_number *number);
/* Returns the member's value, or NAN unless it is a finite number. */
double sd_member_number(struct sd_json_value object, const char *key);

#endif
