/*
 * Every reader of step logs writes named values into a logbook, which makes a series of each name.
 * One that may be scored is kept whole. The others are sampled once they grow long.
 *
 *     sd_logbook_step(book, 12);
 *     sd_logbook_value(book, sd_slice_of("step_time_ms"), number);
 */
#ifndef SD_LOGS_LOGBOOK_H
#define SD_LOGS_LOGBOOK_H

#include "formats/logs/stepper.h"
#include "formats/model/meaning.h"
#include "formats/reader.h"

struct sd_log_column {
    struct sd_meaning meaning;
    enum sd_key_role key;
    int step_priority;
    bool is_whole; /* never sampled */
    struct sd_series series;
    struct sd_stepper stepper;
    char latest_size[24];      /* the text of a memory figure, which seldom changes */
    int64_t latest_not_finite; /* step */
};

/* A value of the record that is being read. */
struct sd_log_entry {
    uint32_t column;
    struct sd_slice text;
};

/* Set the first two members and zero the rest. */
struct sd_logbook {
    struct sd_source *source;
    const struct sd_read_options *options;
    struct sd_record_context context;
    int64_t records;
    int step_priority;     /* of the key that numbered the latest record */
    bool is_numbered;      /* its records say which step they are */
    struct sd_names names; /* number the columns */
    SD_VEC(struct sd_log_column) columns;
    size_t whole_columns;
    uint32_t next_column; /* the one after that last used */
    uint64_t step_hash;
    struct sd_names writers, runs;
    double first_time, latest_time, now; /* Unix times; 0 until one is seen */
    double yearless_seconds;             /* the span of the stamps that have no year */
    /* The clock holds the time of each step at which the `lead` column got a value. */
    struct sd_number stamp; /* of the current record; 0 if it has none */
    struct sd_log_column clock;
    size_t lead; /* from 1 */
    bool has_loss;
    SD_VEC(struct sd_log_entry) entries;
    bool saw_string;              /* set by a JSON value that may hold a message or a time stamp */
    struct sd_text path, scratch; /* for nested and escaped names */
};

/* The values that follow are of this step. */
void sd_logbook_step(struct sd_logbook *book, int64_t step);
/* Likewise, for a line that only adds values to a step and does not report its end. */
void sd_logbook_go_to(struct sd_logbook *book, int64_t step);
/* Steps that follow were logged by this rank or task. */
void sd_logbook_writer(struct sd_logbook *book, struct sd_slice writer);
/* Notes the run that a record belongs to. Returns whether it is the run that is being read. */
bool sd_logbook_run(struct sd_logbook *book, struct sd_slice run);
/* The time of the record that follows, in seconds or milliseconds since 1970. */
void sd_logbook_time(struct sd_logbook *book, struct sd_number unix_time);

/* A name that starts with this keeps its column apart from any that the file itself names. */
#define SD_OWN_COLUMN "\n"

struct sd_log_column *sd_logbook_look_up(struct sd_logbook *book, struct sd_slice name);
/* Returns the name that probably comes next, since most steps log theirs in the same order. */
static inline struct sd_slice sd_logbook_likely_name(const struct sd_logbook *book)
{
    if (!book->columns.len)
        return (struct sd_slice){0};
    uint32_t next = book->next_column < book->columns.len ? book->next_column : 0;
    return (struct sd_slice){sd_name(&book->names, next), book->names.entries.at[next].len};
}

/*
 * Returns the column with that name, valid until another is made; or NULL past the limit on names.
 */
static inline struct sd_log_column *sd_logbook_column(struct sd_logbook *book, struct sd_slice name)
{
    struct sd_slice likely = sd_logbook_likely_name(book);
    if (!likely.at || likely.len != name.len ||
        (likely.at != name.at && memcmp(likely.at, name.at, name.len) != 0))
        return sd_logbook_look_up(book, name);
    book->next_column = book->next_column < book->columns.len ? book->next_column + 1 : 1;
    return &book->columns.at[book->next_column - 1];
}

/* Whether a value need not be parsed, because it is finite and the sample leaves its step out. */
static inline bool sd_column_skips(const struct sd_logbook *book, struct sd_log_column *column,
                                   struct sd_slice value)
{
    if (!(book->step_hash & column->series.sample_mask) || !sd_is_digit(sd_peek(value)))
        return false;
    if (column->meaning.role < SD_VALUE_MEMORY)
        return true;
    /* Any memory value may be the peak, so it is skipped only if it repeats the last one. */
    if (value.len >= sizeof column->latest_size)
        return false;
    if (!column->latest_size[value.len] && memcmp(column->latest_size, value.at, value.len) == 0)
        return true;
    *(char *)mempcpy(column->latest_size, value.at, value.len) = '\0';
    return false;
}
/*
 * Adds a value, finite or not. Its unit is `unit` if that is a time or a size, and otherwise the
 * one in the column's name.
 */
void sd_column_add(struct sd_logbook *book, struct sd_log_column *column, struct sd_number value,
                   struct sd_slice unit);
void sd_logbook_value(struct sd_logbook *book, struct sd_slice name, struct sd_number value);
void sd_logbook_memory(struct sd_logbook *book, enum sd_memory_figure figure, double bytes);

/* Moves the series into the source's log, unless `status` is an error. Frees the book. */
int sd_logbook_close(struct sd_logbook *book, int status, struct sd_input *input,
                     struct sd_error *err);

#endif
