#include "formats/logs/plain.h"

#define LOSS SD_OWN_COLUMN "loss"

enum {
    REACH = 512, /* bytes of a line that are searched */
    STEPS_WITHOUT_A_LOSS = 10,
    LINES_FOR_A_PATTERN = 2000,
};

struct state {
    int64_t lines, steps;
    char *pattern;
};

static void skip_assignment(struct sd_slice *text)
{
    while (sd_peek(*text) && strchr(" :='\"", sd_peek(*text)))
        sd_skip(text, 1);
}

/* Takes all up to the end of the next name, which may hold underscores and slashes. */
static struct sd_slice take_name(struct sd_slice *text)
{
    while (text->len && !sd_is_letter(*text->at))
        sd_skip(text, 1);
    const char *start = text->at;
    while (sd_is_letter(sd_peek(*text)) || sd_peek(*text) == '_' || sd_peek(*text) == '/')
        sd_skip(text, 1);
    return sd_slice_between(start, text->at);
}

bool sd_take_named_step(struct sd_slice *text, int64_t *step)
{
    struct sd_slice rest = *text;
    char first = sd_lower(sd_peek(rest));
    if (first != 's' && first != 'i' && first != 'g' && first != 't')
        return false;
    struct sd_slice name = take_name(&rest);
    skip_assignment(&rest);
    if (!sd_take_digits(&rest, step) || sd_peek(rest) == '.' || !sd_step_key_priority(name))
        return false;
    *text = rest;
    return true;
}

static bool is_evaluation(struct sd_slice name)
{
    static const char *const words[] = {"val",  "valid",      "validation", "validate",
                                        "eval", "evaluation", "test",       NULL};
    return name.len >= 3 && strchr("vet", sd_lower(*name.at)) && sd_is_one_of(name, words);
}

void sd_scan_plain_loss(struct sd_scan *scan, struct sd_slice line)
{
    static const char *const names[] = {"loss",    "train_loss", "training_loss",
                                        "lm_loss", "loss/train", NULL};
    struct sd_slice name;
    struct sd_number loss;
    while ((name = take_name(&line)).len && !is_evaluation(name)) {
        struct sd_slice rest = line;
        skip_assignment(&rest);
        if (name.len >= strlen("loss") && sd_is_one_of(name, names) &&
            (sd_take_number(&rest, &loss) || sd_take_not_finite(&rest, &loss))) {
            if (!scan->is_unfinished || rest.len)
                sd_logbook_value(&scan->book, sd_slice_of(LOSS), loss);
            return;
        }
    }
}

char *sd_suggest_pattern(struct sd_slice line)
{
    struct sd_slice step_name = {"", 0};
    for (struct sd_slice name; (name = take_name(&line)).len;) {
        struct sd_slice rest = line;
        struct sd_number number;
        skip_assignment(&rest);
        sd_take(&rest, "#");
        if (name.len > 40 || !sd_is_digit(sd_peek(rest)) || !sd_take_number(&rest, &number))
            continue;
        sd_skip_blanks(&rest);
        bool has_unit = sd_seconds_in(sd_take_letters(&rest)) > 0;
        if (step_name.len && (has_unit || sd_meaning_of(name).role == SD_VALUE_TIME))
            return sd_format("%.*s[^0-9]*([0-9]+).*%.*s[^0-9]*(?<%.*s>[0-9.]+)", (int)step_name.len,
                             step_name.at, (int)name.len, name.at, has_unit ? 9 : (int)name.len,
                             has_unit ? "step_time" : name.at);
        if (number.resolution == 1 && name.len > 1 &&
            (!step_name.len || sd_step_key_priority(name) > sd_step_key_priority(step_name)))
            step_name = name;
    }
    return NULL;
}

static void take(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    struct sd_logbook *book = &scan->book;
    line = (struct sd_slice){scan->body.at, SD_MIN(scan->body.len, REACH)};
    if (book->options->pattern || sd_same(book->source->format, "csv"))
        return;
    if (!state->pattern && !scan->format && state->lines++ < LINES_FOR_A_PATTERN)
        state->pattern = sd_suggest_pattern(line);
    int64_t step;
    for (struct sd_slice rest = line, name;
         (name = take_name(&rest)).len && !is_evaluation(name);) {
        struct sd_slice after = sd_slice_between(name.at, sd_slice_end(line));
        if (!sd_take_named_step(&after, &step))
            continue;
        scan->plain_line = scan->line;
        state->steps++;
        /* If the framework's own lines report the steps, only those set the clock. */
        if (scan->format || scan->fallback_format)
            book->stamp.value = 0;
        sd_logbook_go_to(book, step);
        sd_scan_plain_loss(scan, line);
        return;
    }
}

static void finish(struct sd_scan *scan, void *context)
{
    struct state *state = context;
    struct sd_logbook *book = &scan->book;
    struct sd_log_column *loss = sd_logbook_column(book, sd_slice_of(LOSS));
    if (loss && book->has_loss) {
        sd_series_clear(&loss->series);
        loss->series.not_finite = 0;
    }
    if (scan->format || scan->fallback_format || book->is_numbered) {
        free(state->pattern);
        return;
    }
    book->source->log.pattern_hint = state->pattern;
    book->is_numbered = (loss && (loss->series.points.len > 1 || loss->series.not_finite)) ||
                        (state->steps >= STEPS_WITHOUT_A_LOSS && book->clock.series.points.len);
    scan->has_content |= book->is_numbered;
}

const struct sd_line_format sd_plain_lines = {{NULL}, sizeof(struct state), take, finish};
