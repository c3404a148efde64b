#include "formats/logs/scan.h"

#include <math.h>
#include <pthread.h>

#include "formats/io/text/lines.h"
#include "formats/io/text/markers.h"
#include "formats/logs/plain.h"
#include "formats/logs/step_number.h"

/*
 * The first three are also found without a marker. JSON lines begin with a brace, plain lines are
 * those that no other format wants, and the Trainer's progress bar begins with a percentage.
 */
/* clang-format off */
#define LINE_FORMATS(ROW) \
    ROW(json) ROW(plain) ROW(trainer) ROW(startup) ROW(levanter) ROW(megatron) ROW(megatron_memory) \
    ROW(nemo) ROW(nemo_console) ROW(torchtitan) ROW(torchtune) ROW(maxtext) ROW(mllog) \
    ROW(modded_nanogpt) ROW(nanogpt) ROW(deepspeed) \
    ROW(failure) ROW(serving) ROW(nccl_tests) ROW(nccl_debug)
/* clang-format on */

#define DECLARE(name) extern const struct sd_line_format sd_##name##_lines;
#define ADDRESS(name) &sd_##name##_lines,

LINE_FORMATS(DECLARE)
static const struct sd_line_format *const formats[] = {LINE_FORMATS(ADDRESS)};

enum {
    /* A job that starts again prints more than this before its first step. */
    PAUSE_LINES = 16,
    /* After so many lines without a step, the rest of a log is not searched for plain ones. */
    PLAIN_PATIENCE = 50000,
    JSON_LINES = 1 << 0,
    PLAIN_LINES = 1 << 1,
    BAR_LINES = 1 << 2,
};

static struct sd_markers markers;

static void gather_markers(void)
{
    for (size_t i = 0; i < SD_COUNT(formats); i++)
        for (const char *const *marker = formats[i]->markers; *marker; marker++)
            sd_markers_add(&markers, *marker, UINT64_C(1) << i);
}

void sd_scan_open(struct sd_scan *scan, struct sd_source *source,
                  const struct sd_read_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gather_markers);
    *scan = (struct sd_scan){.book = {source, options}};
    SD_EACH (text, &options->counted)
        sd_log_count(&source->log, *text)->is_asked = true;
}

void sd_scan_step(struct sd_scan *scan, const char *format, int64_t step)
{
    scan->format = format ? format : scan->format;
    scan->has_content = true;
    scan->book.is_numbered = true;
    scan->book.context.after_pause = scan->line - scan->step_line > PAUSE_LINES;
    scan->step_line = scan->line;
    sd_logbook_writer(&scan->book, scan->rank);
    sd_logbook_step(&scan->book, step);
}

void sd_scan_watch(struct sd_scan *scan, bool every_line)
{
    uint64_t flag = UINT64_C(1) << scan->current;
    scan->watching = every_line ? scan->watching | flag : scan->watching & ~flag;
}

static bool take_value(const struct sd_scan *scan, struct sd_slice *text, struct sd_number *number)
{
    return (sd_take_grouped(text, number) || sd_take_not_finite(text, number)) &&
           (!scan->is_unfinished || memchr(text->at, ' ', text->len) ||
            sd_is_letter(sd_peek(*text)));
}

bool sd_scan_number(const struct sd_scan *scan, struct sd_slice *text, const char *marker,
                    struct sd_number *number)
{
    struct sd_slice rest = *text;
    if (!sd_take_through(&rest, marker) || !take_value(scan, &rest, number))
        return false;
    *text = rest;
    return true;
}

bool sd_scan_value(struct sd_scan *scan, struct sd_slice *text, const char *marker,
                   const char *name)
{
    if (!sd_take_through(text, marker))
        return false;
    struct sd_log_column *column = sd_logbook_column(&scan->book, sd_slice_of(name));
    struct sd_number number;
    if (column && !sd_column_skips(&scan->book, column, *text) && take_value(scan, text, &number))
        sd_column_add(&scan->book, column, number, (struct sd_slice){0});
    return true;
}

/* The "2026-03-01T10:00:07.123456789Z " of kubectl and docker. */
static void skip_container_stamp(struct sd_slice *text)
{
    if (text->len < 21 || text->at[10] != 'T' || !sd_slice_starts(*text, "20"))
        return;
    size_t len = sd_span_without(*text, ' ');
    if (len < text->len && text->at[len - 1] == 'Z')
        sd_skip(text, len + 1);
}

/* srun's "12: ", torchrun's "[rank0]:" or "[default0]:", and MPI's "[1,0]<stdout>:". */
static bool take_label(struct sd_slice *text, struct sd_slice *rank)
{
    struct sd_slice rest = *text;
    int64_t number;
    sd_skip_blanks(&rest);
    bool is_bracketed = sd_take(&rest, "[");
    const char *comma = is_bracketed ? memchr(rest.at, ',', sd_span_without(rest, ']')) : NULL;
    if (comma)
        rest = sd_slice_between(comma + 1, sd_slice_end(rest));
    else if (is_bracketed && !sd_take_letters(&rest).len)
        return false;
    const char *digits = rest.at;
    if (!sd_take_digits(&rest, &number))
        return false;
    struct sd_slice found = sd_slice_between(digits, rest.at);
    if (!sd_take(&rest, comma ? "]<stdout>:" : is_bracketed ? "]:" : ": "))
        return false;
    *rank = rank->len ? sd_slice_between(rank->at, sd_slice_end(found)) : found;
    *text = rest;
    return true;
}

static void count_asked(struct sd_scan *scan, struct sd_slice line)
{
    SD_EACH (count, &scan->book.source->log.counts) {
        if (!count->is_asked)
            break;
        if (sd_slice_find(line, count->text))
            count->events = ++count->count;
    }
}

static void show_line(struct sd_scan *scan, uint64_t to_formats, struct sd_slice line)
{
    for (; to_formats; to_formats &= to_formats - 1) {
        size_t i = scan->current = (size_t)__builtin_ctzll(to_formats);
        if (!scan->states[i])
            scan->states[i] = sd_alloc(1, formats[i]->state_size + 1);
        formats[i]->take(scan, scan->states[i], line);
    }
}

static void take_stamp(struct sd_scan *scan, struct sd_slice line)
{
    bool has_year = false;
    struct sd_number stamp = scan->book.stamp = sd_stamp_in(line, &scan->stamps, &has_year);
    if (has_year) {
        sd_logbook_time(&scan->book, (struct sd_number){floor(stamp.value)});
        scan->book.stamp = stamp;
    } else if (stamp.value) {
        scan->first_yearless = scan->first_yearless ? scan->first_yearless : stamp.value;
        scan->book.yearless_seconds =
            SD_MAX(scan->book.yearless_seconds, stamp.value - scan->first_yearless);
        if (!scan->book.first_time)
            scan->book.now = stamp.value;
    }
}

void sd_scan_line(struct sd_scan *scan, struct sd_slice line)
{
    scan->line++;
    scan->body = line;
    scan->rank = (struct sd_slice){"", 0};
    skip_container_stamp(&scan->body);
    if (sd_peek(line) != '{' && take_label(&scan->body, &scan->rank))
        take_label(&scan->body, &scan->rank);
    count_asked(scan, line);
    struct sd_slice start = scan->body;
    sd_skip_blanks(&start);
    bool is_json = sd_peek(start) == '{';
    /* A record of bare numbers has no message or stamp, and the next record is probably alike. */
    bool is_stamped_first = !is_json || scan->book.saw_string || !scan->book.records;
    if (is_stamped_first)
        take_stamp(scan, line);
    if (is_json) {
        scan->book.saw_string = false;
        show_line(scan, JSON_LINES, line);
        if (scan->step_line == scan->line && !scan->book.saw_string)
            return;
    }
    if (!is_stamped_first)
        take_stamp(scan, line);
    uint64_t wanted = sd_markers_in(&markers, line);
    if (start.len > 4 && sd_is_digit(*start.at) && memchr(start.at, '%', 4))
        wanted |= BAR_LINES;
    if (wanted || is_json)
        scan->plain_line++;
    else if (!scan->book.has_loss && scan->line - scan->plain_line < PLAIN_PATIENCE)
        wanted = PLAIN_LINES;
    show_line(scan, wanted | scan->watching, line);
}

void sd_scan_finish(struct sd_scan *scan)
{
    scan->book.stamp.value = 0;
    scan->body = scan->rank = sd_slice_of(""); /* the last line is gone */
    for (size_t i = 0; i < SD_COUNT(formats); i++) {
        if (scan->states[i] && formats[i]->finish)
            formats[i]->finish(scan, scan->states[i]);
        free(scan->states[i]);
        scan->states[i] = NULL;
    }
    free(scan->json.at);
}

/* Scans some text and discards the result. Returns whether any format recognised it. */
static bool scan_on_trial(struct sd_slice text, int64_t *step)
{
    struct sd_source source = {0};
    struct sd_read_options options = {0};
    struct sd_scan scan;
    sd_scan_open(&scan, &source, &options);
    for (struct sd_slice line; !scan.book.is_numbered && sd_take_line(&text, &line);)
        sd_scan_line(&scan, line);
    *step = scan.book.is_numbered ? scan.book.context.step : SD_UNKNOWN;
    sd_scan_finish(&scan);
    sd_logbook_close(&scan.book, -1, NULL, NULL);
    sd_source_free(&source);
    return scan.format || scan.fallback_format;
}

bool sd_scan_recognises(struct sd_slice head)
{
    struct sd_text text = sd_head_text(head);
    int64_t step;
    bool recognised = scan_on_trial((struct sd_slice){text.at, text.len}, &step);
    free(text.at);
    return recognised;
}

/* Takes "step 12 loss 3.1" at the start of a line. A later mention may be of another step. */
static bool take_plain_step(struct sd_slice line, int64_t *step)
{
    struct sd_slice rank = {0};
    take_label(&line, &rank);
    sd_skip_blanks(&line);
    sd_take(&line, "[");
    return sd_take_named_step(&line, step);
}

bool sd_step_number_of(struct sd_slice line, int64_t *step)
{
    char *copy = sd_format("%.*s\n", (int)SD_MIN(line.len, SD_LINE_LIMIT), line.at);
    struct sd_slice clean = {copy, sd_strip_colours(copy, strlen(copy))};
    scan_on_trial(clean, step);
    bool found = *step != SD_UNKNOWN || take_plain_step(clean, step);
    free(copy);
    return found;
}
