#include "formats/logs/record.h"

#include <math.h>

#include "formats/io/text/markers.h"

enum {
    DEEPEST = 4
};

bool sd_as_step(double number, int64_t *step)
{
    if (!(fabs(number) < 1e15) || number != (double)(int64_t)number)
        return false;
    *step = (int64_t)number;
    return true;
}

static inline bool read_number(struct sd_slice text, struct sd_number *number)
{
    return sd_is_short_number(text, number) ||
           ((sd_take_number(&text, number) || sd_take_not_finite(&text, number)) && !text.len);
}

inline void sd_record_add(struct sd_logbook *book, struct sd_slice name, struct sd_slice text)
{
    struct sd_log_column *column = sd_logbook_column(book, name);
    if (column)
        sd_push(&book->entries, (struct sd_log_entry){(uint32_t)(column - book->columns.at), text});
}

static struct sd_slice unquoted(struct sd_slice text)
{
    text = sd_slice_trim(text);
    bool is_quoted = text.len >= 2 && *text.at == '\'' && text.at[text.len - 1] == '\'';
    return is_quoted ? (struct sd_slice){text.at + 1, text.len - 2} : text;
}

void sd_record_add_pairs(struct sd_logbook *book, struct sd_slice text, char separator)
{
    while (text.len) {
        struct sd_slice pair = {text.at, sd_span_without(text, separator)};
        sd_skip(&text, SD_MIN(pair.len + 1, text.len));
        const char *colon = memchr(pair.at, ':', pair.len);
        if (colon)
            sd_record_add(book, unquoted(sd_slice_between(pair.at, colon)),
                          unquoted(sd_slice_between(colon + 1, sd_slice_end(pair))));
    }
}

void sd_record_end_in_step(struct sd_logbook *book)
{
    SD_EACH (entry, &book->entries) {
        struct sd_log_column *column = &book->columns.at[entry->column];
        struct sd_number number;
        if (column->key == SD_KEY_VALUE && !sd_column_skips(book, column, entry->text) &&
            read_number(entry->text, &number))
            sd_column_add(book, column, number, (struct sd_slice){0});
    }
    book->entries.len = 0;
}

/* Takes the record's step, time and rank. Returns false if its values are not to be logged. */
static bool take_heading(struct sd_logbook *book)
{
    int step_priority = 0;
    bool has_step = false, is_of_this_run = true;
    int64_t step = book->records;
    struct sd_slice rank = {0};
    SD_EACH (entry, &book->entries) {
        const struct sd_log_column *column = &book->columns.at[entry->column];
        struct sd_number number;
        if (column->step_priority > step_priority) {
            step_priority = column->step_priority;
            has_step = read_number(entry->text, &number) && sd_as_step(number.value, &step);
        } else if (column->key == SD_KEY_RUN) {
            is_of_this_run &= sd_logbook_run(book, entry->text);
        } else if (column->key == SD_KEY_RANK) {
            rank = entry->text;
        } else if (column->key == SD_KEY_TIME && read_number(entry->text, &number)) {
            sd_logbook_time(book, number);
        }
    }
    if (!is_of_this_run || (!has_step && (step_priority || book->is_numbered)) ||
        (book->step_priority == SD_TRAINERS_STEP_KEY && step_priority < SD_TRAINERS_STEP_KEY))
        return false;
    book->step_priority = step_priority;
    book->is_numbered |= has_step;
    if (rank.len)
        sd_logbook_writer(book, rank);
    sd_logbook_step(book, step);
    return true;
}

void sd_record_end(struct sd_logbook *book)
{
    if (!take_heading(book))
        book->entries.len = 0;
    sd_record_end_in_step(book);
    book->stamp.value = 0;
}

/* Whether the value that was added last could be a message. */
static bool may_be_message(const struct sd_logbook *book, struct sd_slice text)
{
    return text.len >= SD_SHORTEST_MARKER &&
           (!book->entries.len ||
            book->columns.at[sd_last(&book->entries)->column].key != SD_KEY_RUN);
}

/* The book's `path` holds the names of the objects around this one. False if it is not whole. */
static bool add_members(struct sd_logbook *book, struct sd_json_value object, int depth)
{
    size_t outer = depth ? book->path.len : 0;
    bool has_escapes = memchr(object.text.at, '\\', object.text.len);
    struct sd_members members = sd_members_of(object);
    while (members.likely_key = sd_logbook_likely_name(book), sd_next_member(&members)) {
        struct sd_slice name = members.key;
        bool is_object = members.value.kind == SD_JSON_OBJECT;
        if (depth || is_object || (has_escapes && memchr(name.at, '\\', name.len))) {
            name = sd_json_text((struct sd_json_value){name, SD_JSON_ESCAPED}, &book->scratch);
            book->path.len = outer;
            sd_text_puts(&book->path, depth ? "/" : "");
            sd_text_add(&book->path, name.at, name.len);
            name = (struct sd_slice){book->path.at, book->path.len};
        }
        if (!is_object)
            sd_record_add(book, name, members.value.text);
        else if (depth < DEEPEST)
            add_members(book, members.value, depth + 1);
        if (members.value.kind != SD_JSON_WORD && !is_object)
            book->saw_string |= may_be_message(book, members.value.text);
    }
    if (members.json.state != SD_JSON_OK && !depth)
        book->entries.len = 0;
    return members.json.state == SD_JSON_OK;
}

void sd_logbook_members(struct sd_logbook *book, struct sd_json_value object)
{
    add_members(book, object, 0);
    sd_record_end_in_step(book);
}

bool sd_logbook_record(struct sd_logbook *book, struct sd_json_value object)
{
    bool is_whole = add_members(book, object, 0);
    if (is_whole)
        sd_record_end(book);
    return is_whole;
}
