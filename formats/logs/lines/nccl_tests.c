/* The table that nccl-tests prints, whose rows NCCL's own messages may split. */
#include "formats/benchmarks/collective_rows.h"
#include "formats/logs/scan.h"

enum {
    MOST_COLUMNS = 40,
    MOST_HOSTS = 4096,
    LONGEST_ROW = 1024,
    MOST_PREFIX_WORDS = 4,
};

enum column {
    OTHER,
    TYPE,
    REDOP,
    TIME,
    BUS_BANDWIDTH,
    WRONG,
};

struct state {
    enum column columns[MOST_COLUMNS];
    size_t width;
    struct sd_names hosts;
    struct sd_text row; /* so far */
    char test[32];
    int64_t ranks, damaged, table;
    size_t first_row;    /* of the current table */
    size_t prefix_words; /* that a launcher puts before each line */
    bool has_started;    /* devices were listed, and no footer has come since */
    bool is_open;        /* a header has come, but no footer */
    sd_collective_rows rows;
};

static enum column column_named(struct sd_slice name)
{
    static const char *const names[] = {[TYPE] = "type",
                                        [REDOP] = "redop",
                                        [TIME] = "time",
                                        [BUS_BANDWIDTH] = "busbw",
                                        [WRONG] = "#wrong"};
    for (enum column column = TYPE; column <= WRONG; column++)
        if (sd_same_name(name, names[column]))
            return column;
    return sd_same_name(name, "cputime") ? TIME : OTHER;
}

/* An introductory line that follows rows begins the next table. */
static void leave_table(struct state *state)
{
    if (state->rows.len == state->first_row)
        return;
    state->first_row = state->rows.len;
    state->table++;
}

static void take_header(struct sd_scan *scan, struct state *state, struct sd_slice names)
{
    leave_table(state);
    state->width = 0;
    for (struct sd_slice name; (name = sd_take_word(&names)).len && state->width < MOST_COLUMNS;)
        if (!sd_same_name(name, "timestamp"))
            state->columns[state->width++] = column_named(name);
    state->is_open = true;
    state->row.len = 0;
    scan->format = "nccl_tests";
    scan->has_content = true;
    sd_scan_watch(scan, true);
}

static void add_host(struct state *state, struct sd_slice host)
{
    if (host.len && sd_names_count(&state->hosts) < MOST_HOSTS)
        sd_names_add(&state->hosts, host.at, host.len);
}

/* "Rank 0 Group 0 Pid 1443 on HOST device 0 [0000:41:00] NVIDIA H100" */
static void take_device(struct sd_scan *scan, struct state *state, struct sd_slice rest)
{
    int64_t rank;
    sd_skip_blanks(&rest);
    if (!sd_take_digits(&rest, &rank) || !sd_take_through(&rest, " Pid ") ||
        !sd_take_through(&rest, " on "))
        return;
    if (state->rows.len > state->first_row)
        state->ranks = 0;
    leave_table(state);
    state->has_started = true;
    add_host(state, sd_take_word(&rest));
    /* Built without MPI, each copy of the test runs alone and calls itself rank 0. */
    state->ranks = SD_MAX(state->ranks, rank + 1);
    char *gpu = sd_take_through(&rest, "] ") ? sd_slice_dup(sd_slice_trim(rest)) : NULL;
    sd_fact_add(&scan->book.source->facts, SD_FACT_GPU, gpu);
    free(gpu);
}

/* Before August 2022 the rows gave only a deviation, so the footer alone tells of wrong results. */
static void take_failed_footer(struct state *state)
{
    for (size_t i = state->first_row; i < state->rows.len; i++)
        if (state->rows.at[i].is_wrong)
            return;
    for (size_t i = state->first_row; i < state->rows.len; i++)
        state->rows.at[i].is_wrong = true;
}

static void take_comment(struct sd_scan *scan, struct state *state, struct sd_slice comment)
{
    sd_skip_blanks(&comment);
    struct sd_slice rest = comment, first = sd_take_word(&rest);
    if (sd_same_name(first, "size") && sd_same_name(sd_take_word(&rest), "count")) {
        take_header(scan, state, comment);
    } else if (sd_slice_is(first, "Rank")) {
        take_device(scan, state, rest);
    } else if (sd_take(&comment, "Collective test starting: ")) {
        sd_copy_label(state->test, sd_take_word(&comment));
    } else if (sd_slice_starts(comment, "Out of bounds") || sd_slice_starts(comment, "Avg bus")) {
        if (sd_slice_find(comment, "FAILED"))
            take_failed_footer(state);
        state->is_open = state->has_started = false;
        scan->step_line = scan->line;
        sd_scan_watch(scan, false);
    }
}

/* Returns where a message of NCCL's, "HOST:PID:TID [DEV] ...", begins in a line; or NULL. */
static const char *message_in(struct state *state, struct sd_slice line)
{
    const char *end = sd_slice_find(line, " NCCL ");
    const char *colon = end ? memchr(line.at, ':', (size_t)(end - line.at)) : NULL;
    if (!colon)
        return NULL;
    const char *word = colon;
    while (word > line.at && !sd_is_blank(word[-1]))
        word--;
    if (word == line.at)
        add_host(state, sd_slice_between(word, colon));
    if (word == line.at || sd_peek(line) == '[')
        return line.at;
    for (const char *host = word; host < colon; host++)
        if (sd_names_find(&state->hosts, host, (size_t)(colon - host)) != SD_NO_NAME)
            return host;
    return word;
}

static bool take_fields(const struct state *state, struct sd_slice text,
                        struct sd_collective_row *row)
{
    bool seen[WRONG + 1] = {0};
    for (size_t i = 2; i < state->width; i++) {
        enum column column = state->columns[i];
        sd_skip_blanks(&text);
        /* Tests that reduce nothing may leave that column blank. */
        if (column == REDOP && !sd_is_letter(sd_peek(text)))
            continue;
        struct sd_slice field = sd_take_word(&text);
        if (!field.len)
            return false;
        if (column == WRONG)
            row->is_wrong |= !sd_slice_is(field, "0") && !sd_slice_is(field, "N/A");
        else if (column == TYPE || column == REDOP)
            sd_copy_label(column == TYPE ? row->type : row->redop, field);
        else if (column != OTHER && !seen[column] &&
                 (sd_take_local_number(&field, SD_DECIMAL_POINT,
                                       column == TIME ? &row->us : &row->bandwidth) !=
                      SD_A_NUMBER ||
                  field.len))
            return false;
        seen[column] = true;
    }
    return seen[TIME];
}

static void take_row(struct state *state, struct sd_slice text)
{
    struct sd_collective_row row = {.ranks = state->ranks, .table = state->table};
    int64_t count;
    sd_skip_blanks(&text);
    if (!sd_take_digits(&text, &row.size) || !sd_is_blank(sd_peek(text)))
        return;
    sd_skip_blanks(&text);
    if (!sd_take_digits(&text, &count) || !sd_is_blank(sd_peek(text)))
        return;
    memcpy(row.test, state->test, sizeof row.test);
    if (take_fields(state, text, &row))
        sd_push(&state->rows, row);
    else
        state->damaged++;
}

/* Appends a piece of a row. Launchers repeat their tag, "[1,0]<stdout>:" or "[0] ", within one. */
static void add_to_row(struct state *state, struct sd_slice piece)
{
    for (piece.len = SD_MIN(piece.len, LONGEST_ROW); piece.len;) {
        size_t len = sd_span_without(piece, '[');
        sd_text_add(&state->row, piece.at, len);
        sd_skip(&piece, len);
        sd_skip(&piece, SD_MIN(sd_span_without(piece, ']') + 1, piece.len));
        sd_take(&piece, "<stdout>");
        sd_take(&piece, ":");
    }
}

/* Consumes a line through the '#' of a comment, and counts the words of the prefix before it. */
static bool take_comment_mark(struct sd_slice *line, size_t *prefix_words)
{
    struct sd_slice rest = *line;
    for (*prefix_words = 0; *prefix_words <= MOST_PREFIX_WORDS; ++*prefix_words) {
        sd_skip_blanks(&rest);
        if (sd_take(&rest, "#")) {
            *line = rest;
            return true;
        }
        if (sd_slice_is(sd_take_word(&rest), "NCCL"))
            break;
    }
    return false;
}

static void take(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    line = scan->body;
    size_t prefix_words;
    if (take_comment_mark(&line, &prefix_words)) {
        if (!state->is_open)
            state->prefix_words = prefix_words;
        take_comment(scan, state, sd_slice_trim(line));
        return;
    }
    for (size_t i = 0; i < state->prefix_words; i++) {
        sd_take_word(&line);
        sd_take(&line, " ");
    }
    if (!state->is_open || !sd_slice_trim(line).len)
        return;
    const char *message = message_in(state, line);
    if (message)
        line = sd_slice_between(line.at, message);
    sd_text_puts(&state->row, "");
    add_to_row(state, line);
    if (message && state->row.len < LONGEST_ROW)
        return;
    take_row(state, (struct sd_slice){state->row.at, state->row.len});
    state->row.len = 0;
}

static void finish(struct sd_scan *scan, void *context)
{
    struct state *state = context;
    struct sd_source *source = scan->book.source;
    sd_add_collective_cells(source, &state->rows);
    if (state->has_started && !state->rows.len && !state->damaged && !scan->book.records) {
        sd_fact_add(&source->facts, SD_FACT_FAILURE,
                    "the test hung or crashed before its first result");
        scan->format = "nccl_tests";
        scan->has_content = true;
    }
    if (state->damaged)
        sd_warn(&source->warnings, SD_WARN_LINES_LEFT_OUT,
                "left out %lld damaged row%s of the table", (long long)state->damaged,
                state->damaged == 1 ? "" : "s");
    if (state->is_open && state->rows.len)
        sd_warn(&source->warnings, SD_WARN_ENDED_BADLY,
                "the table has no footer: the test hung or crashed, or the file is cut");
    sd_names_free(&state->hosts);
    sd_vec_free(&state->rows);
    free(state->row.at);
}

const struct sd_line_format sd_nccl_tests_lines = {
    {"  size  ", "size\tcount", " size count ", " device ", "Collective test starting"},
    sizeof(struct state),
    take,
    finish};
