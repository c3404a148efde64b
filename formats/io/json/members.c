#include "formats/io/json/members.h"

#include <math.h>

#include "formats/base/vec.h"

struct sd_json_value sd_json_object_in(struct sd_slice text, struct sd_text *copy)
{
    sd_reserve(copy, text.len + SD_JSON_PADDING);
    memset(mempcpy(copy->at, text.at, text.len), 0, SD_JSON_PADDING);
    return (struct sd_json_value){{copy->at, text.len},
                                  sd_peek(text) == '{' ? SD_JSON_OBJECT : SD_JSON_ABSENT};
}

bool sd_json_is_whole(struct sd_json_value container)
{
    struct sd_members members = sd_members_of(container);
    while (sd_next_member(&members))
        continue;
    return members.json.state == SD_JSON_OK;
}

struct sd_json_value sd_member(struct sd_json_value object, const char *key)
{
    for (struct sd_members members = sd_members_of(object); sd_next_member(&members);)
        if (sd_slice_is(members.key, key))
            return members.value;
    return (struct sd_json_value){{"", 0}, SD_JSON_ABSENT};
}

bool sd_json_number(struct sd_json_value value, bool allow_nan, struct sd_number *number)
{
    struct sd_slice text = value.text;
    return (sd_take_number(&text, number) || (allow_nan && sd_take_not_finite(&text, number))) &&
           !text.len;
}

double sd_member_number(struct sd_json_value object, const char *key)
{
    struct sd_number number;
    return sd_json_number(sd_member(object, key), false, &number) ? number.value : NAN;
}
