#include "formats/logs/record.h"

#include <math.h>

#include "formats/base/words.h"

enum {
    DEEPEST = 4
};

bool sd_as_step(double number, int64_t *step)
{
    if (!(fabs(number) < 1e15) || number != floor(number))
        return false;
    *step = (int64_t)number;
    return true;
}

static void add_value(struct sd_logbook *book, struct sd_log_column *column, struct sd_slice value)
{
    struct sd_number number;
    if (!column || sd_column_skips(book, column, value))
        return;
    value = sd_value_text(value);
    if ((sd_take_number(&value, &number) || sd_take_not_finite(&value, &number)) && !value.len)
        sd_column_add(book, column, number, (struct sd_slice){0});
}

/* `path` holds the names of the objects around the member. */
static void add_member(struct sd_logbook *book, struct sd_slice key, struct sd_slice value,
                       struct sd_text *path, int depth)
{
    bool is_object = sd_peek(value) == '{';
    if (!is_object && !path->len && !memchr(key.at, '\\', key.len)) {
        add_value(book, sd_logbook_column(book, key), value);
        return;
    }
    size_t outer = path->len;
    sd_text_puts(path, outer ? "/" : "");
    sd_add_unescaped(path, key);
    if (!is_object)
        add_value(book, sd_logbook_column(book, (struct sd_slice){path->at, path->len}), value);
    struct sd_members members = sd_members_of(value);
    while (is_object && depth < DEEPEST && sd_next_member(&members))
        add_member(book, members.key, members.value, path, depth + 1);
    path->len = outer;
}

void sd_logbook_members(struct sd_logbook *book, struct sd_slice object)
{
    struct sd_text path = {0};
    for (struct sd_members members = sd_members_of(object); sd_next_member(&members);)
        add_member(book, members.key, members.value, &path, 0);
    free(path.at);
}

struct heading {
    int step_priority;
    bool has_step, is_other_run;
    int64_t step;
    struct sd_slice rank;
};

static enum sd_key_role role_of(struct sd_slice key)
{
    if (sd_step_key_priority(key))
        return SD_KEY_STEP;
    if (sd_is_run_key(key))
        return SD_KEY_RUN;
    if (sd_slice_is(key, "rank"))
        return SD_KEY_RANK;
    if (sd_slice_is(key, "_timestamp") || sd_slice_is(key, "timestamp"))
        return SD_KEY_TIME;
    return sd_peek(key) == '_' ? SD_KEY_PRIVATE : SD_KEY_VALUE;
}

/* Records mostly repeat their keys, so what a key means is remembered by its place. */
static struct sd_key *look_up(struct sd_logbook *book, size_t place, struct sd_slice name)
{
    struct sd_key *key = &book->recent_keys[SD_MIN(place, SD_RECENT_KEYS - 1)];
    if (key->len == name.len && key->len && memcmp(key->name, name.at, name.len) == 0)
        return key;
    *key = (struct sd_key){role_of(name), sd_step_key_priority(name), SD_NO_NAME};
    if (name.len <= sizeof key->name && !memchr(name.at, '\\', name.len))
        memcpy(key->name, name.at, key->len = name.len);
    return key;
}

/* Returns whether the member is about the record, rather than one of its values. */
static bool take_heading(struct sd_logbook *book, const struct sd_key *key, struct sd_slice value,
                         struct heading *heading)
{
    struct sd_number number;
    if (key->step_priority > heading->step_priority) {
        heading->step_priority = key->step_priority;
        heading->has_step =
            sd_value_number(value, &number) && sd_as_step(number.value, &heading->step);
    } else if (key->role == SD_KEY_RUN) {
        heading->is_other_run |= !sd_logbook_run(book, sd_value_text(value));
    } else if (key->role == SD_KEY_RANK) {
        heading->rank = sd_value_text(value);
    } else if (key->role == SD_KEY_TIME && sd_value_number(value, &number)) {
        sd_logbook_time(book, number.value);
    }
    return key->role != SD_KEY_VALUE;
}

/* A value waits for the record's step, which may come last. */
struct waiting {
    struct sd_key *key;
    struct sd_slice name, value;
};

static void add_waiting(struct sd_logbook *book, const struct waiting *member, struct sd_text *path)
{
    struct sd_key *key = member->key;
    if (!key->len || sd_peek(member->value) == '{') {
        add_member(book, member->name, member->value, path, 0);
    } else if (key->column != SD_NO_NAME) {
        add_value(book, &book->columns.at[key->column], member->value);
    } else {
        struct sd_log_column *column = sd_logbook_column(book, member->name);
        key->column = column ? (uint32_t)(column - book->columns.at) : SD_NO_NAME;
        add_value(book, column, member->value);
    }
}

bool sd_logbook_record(struct sd_logbook *book, struct sd_slice object)
{
    /* Members beyond these are walked a second time. */
    struct waiting waiting[SD_RECENT_KEYS - 1];
    size_t count = 0;
    struct heading heading = {0};
    struct sd_members members = sd_members_of(object), rest = {0};
    for (size_t place = 0; sd_next_member(&members); place++) {
        struct sd_key *key = look_up(book, place, members.key);
        if (!take_heading(book, key, members.value, &heading) && place < SD_COUNT(waiting))
            waiting[count++] = (struct waiting){key, members.key, members.value};
        if (place + 1 == SD_COUNT(waiting))
            rest = members;
    }
    if (!members.whole || heading.is_other_run || (heading.step_priority && !heading.has_step))
        return members.whole;
    if (!heading.step_priority && book->is_numbered)
        return true;
    book->is_numbered |= heading.has_step;
    if (heading.rank.len)
        sd_logbook_writer(book, heading.rank);
    sd_logbook_step(book, heading.has_step ? heading.step : book->records);
    struct sd_text path = {0};
    for (size_t i = 0; i < count; i++)
        add_waiting(book, &waiting[i], &path);
    while (sd_next_member(&rest))
        if (role_of(rest.key) == SD_KEY_VALUE)
            add_member(book, rest.key, rest.value, &path, 0);
    free(path.at);
    return true;
}
