#include "formats/logs/scan.h"

#include <pthread.h>

#include "formats/io/text/lines.h"
#include "formats/io/text/markers.h"
#include "formats/logs/step_number.h"

/* JSON lines come first: they have no marker, but begin with a brace. */
/* clang-format off */
#define LINE_FORMATS(ROW) \
    ROW(json) ROW(levanter) ROW(megatron) ROW(megatron_memory) \
    ROW(nemo) ROW(torchtitan) ROW(maxtext) ROW(mllog) \
    ROW(nanogpt) ROW(nccl_tests) ROW(nccl_debug) ROW(failure)
/* clang-format on */

#define DECLARE(name) extern const struct sd_line_format sd_##name##_lines;
#define ADDRESS(name) &sd_##name##_lines,

LINE_FORMATS(DECLARE)
static const struct sd_line_format *const formats[] = {LINE_FORMATS(ADDRESS)};

enum {
    /* A job that starts again prints more than this before its first step. */
    PAUSE_LINES = 16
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
    scan->format = format;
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

bool sd_scan_number(const struct sd_scan *scan, struct sd_slice *text, const char *marker,
                    struct sd_number *number)
{
    struct sd_slice rest = *text;
    if (!sd_take_through(&rest, marker) ||
        (!sd_take_grouped(&rest, number) && !sd_take_not_finite(&rest, number)) ||
        (scan->is_unfinished && !memchr(rest.at, ' ', rest.len) && !sd_is_letter(sd_peek(rest))))
        return false;
    *text = rest;
    return true;
}

/* srun's "12: ", torchrun's "[rank0]:" or "[default0]:", and MPI's "[1,0]<stdout>:". */
static bool take_label(struct sd_slice *text, struct sd_slice *rank)
{
    struct sd_slice rest = *text;
    int64_t number;
    sd_skip_blanks(&rest);
    bool is_bracketed = sd_take(&rest, "[");
    if (is_bracketed && !sd_take_letters(&rest).len && !sd_take(&rest, "1,"))
        return false;
    const char *digits = rest.at;
    if (!sd_take_digits(&rest, &number))
        return false;
    struct sd_slice found = sd_slice_between(digits, rest.at);
    if (is_bracketed ? !sd_take(&rest, "]:") && !sd_take(&rest, "]<stdout>:")
                     : !sd_take(&rest, ": "))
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

void sd_scan_line(struct sd_scan *scan, struct sd_slice line)
{
    scan->line++;
    scan->body = line;
    scan->rank = (struct sd_slice){"", 0};
    if (sd_peek(line) != '{' && take_label(&scan->body, &scan->rank))
        take_label(&scan->body, &scan->rank);
    count_asked(scan, line);
    struct sd_slice start = scan->body;
    sd_skip_blanks(&start);
    if (sd_peek(start) == '{') {
        scan->book.saw_string = false;
        show_line(scan, 1, line);
        /* A record of bare numbers holds no message or time stamp. */
        if (scan->step_line == scan->line && !scan->book.saw_string)
            return;
    }
    sd_logbook_time(&scan->book, sd_stamp_in(scan->body, &scan->stamps));
    show_line(scan, sd_markers_in(&markers, line) | scan->watching, line);
}

void sd_scan_finish(struct sd_scan *scan)
{
    scan->body = scan->rank = sd_slice_of(""); /* the last line is gone */
    for (size_t i = 0; i < SD_COUNT(formats); i++) {
        if (scan->states[i] && formats[i]->finish)
            formats[i]->finish(scan, scan->states[i]);
        free(scan->states[i]);
        scan->states[i] = NULL;
    }
    free(scan->json.at);
}

/* Scans some text and throws away what it held. Returns whether a format knew it. */
static bool try_out(struct sd_slice text, int64_t *step)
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
    return scan.format != NULL;
}

bool sd_scan_recognises(struct sd_slice head)
{
    struct sd_text text = sd_head_text(head);
    int64_t step;
    bool recognised = try_out((struct sd_slice){text.at, text.len}, &step);
    free(text.at);
    return recognised;
}

/* "step 12 loss 3.1", as a loop of the user's own prints it. */
static bool take_plain_step(struct sd_slice line, int64_t *step)
{
    struct sd_slice rank = {0};
    take_label(&line, &rank);
    sd_skip_blanks(&line);
    sd_take(&line, "[");
    if (!sd_step_key_priority(sd_take_letters(&line)))
        return false;
    while (sd_peek(line) && strchr(" :=", sd_peek(line)))
        sd_skip(&line, 1);
    return sd_take_digits(&line, step) && sd_peek(line) != '.';
}

bool sd_step_number_of(struct sd_slice line, int64_t *step)
{
    char *copy = sd_format("%.*s\n", (int)SD_MIN(line.len, SD_LINE_LIMIT), line.at);
    struct sd_slice clean = {copy, sd_strip_colours(copy, strlen(copy))};
    try_out(clean, step);
    bool found = *step != SD_UNKNOWN || take_plain_step(clean, step);
    free(copy);
    return found;
}
