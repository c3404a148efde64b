/*
 * Depending on how it was built, inih splits a line at 200 bytes, cuts a value at " ;", takes an
 * indented line for more of the value above, shortens a long heading and skips an empty section,
 * all in silence. So it is shown each line only up to its value, and a mark after each heading.
 */
#include "analyze/experiment/plan_file.h"

#include <ini.h>
#include <stdio.h>

#include "formats/io/text/lines.h"

#define HEADING_MARK "[]"

enum {
    LONGEST_HEADING = 48,
    LONGEST_VALUE = 128 << 10, /* what Linux allows one argument or variable */
    MOST_LINES = 100000,
};

struct parser {
    struct sd_lines *input;
    sd_plan_lines *lines;
    struct sd_text line; /* with the lines that continue it */
    int64_t number;      /* of the first of those */
    const char *value;
    bool after_heading;
    bool awaits_entry; /* inih has yet to report what it was last shown */
    int rc;
    struct sd_error *err;
};

static bool is_comment(struct sd_slice line)
{
    return !line.len || *line.at == '#' || *line.at == ';';
}

/* 1, or 0 at the end of the file, or -1. */
static int read_line(struct parser *parser)
{
    parser->line.len = 0;
    for (struct sd_slice part;;) {
        int rc = sd_lines_next(parser->input, &part, parser->err);
        if (!parser->line.len)
            parser->number = sd_lines_number(parser->input);
        if (rc == 0 && parser->line.len)
            return sd_fail(parser->err, "the file ends after a \\");
        if (rc <= 0)
            return rc;
        if (sd_lines_number(parser->input) > MOST_LINES)
            return sd_fail(parser->err, "a plan has at most %d lines", MOST_LINES);
        part = sd_slice_trim(part);
        if (is_comment(part) && !parser->line.len)
            continue;
        if (parser->line.len + part.len > LONGEST_VALUE)
            return sd_fail(parser->err, "longer than %d KiB", LONGEST_VALUE >> 10);
        bool continues = part.len && part.at[part.len - 1] == '\\';
        sd_text_add(&parser->line, part.at, part.len - continues);
        if (!continues)
            return 1;
        if (sd_slice_find(part, " #") || *part.at == '#')
            return sd_fail(parser->err, "a line that goes on after \\ cannot hold a comment");
    }
}

static int show_heading(struct parser *parser, char *shown, size_t size)
{
    const char *line = parser->line.at, *end = strchr(line, ']');
    if (!end || !is_comment(sd_slice_trim(sd_slice_of(end + 1))))
        return sd_fail(parser->err, "a heading is [sweep] or [arm NAME], on a line of its own");
    if (end - line > LONGEST_HEADING)
        return sd_fail(parser->err, "the heading is longer than %d characters", LONGEST_HEADING);
    snprintf(shown, size, "%.*s", (int)(end - line) + 1, line);
    parser->after_heading = true;
    return 1;
}

static int show_key(struct parser *parser, char *shown, size_t size)
{
    const char *line = parser->line.at;
    size_t len = strcspn(line, "=:");
    parser->awaits_entry = true;
    if (!line[len] || len + 2 > size)
        len = 0; /* inih will find no key in that */
    snprintf(shown, size, "%.*s", (int)len + 1, line);
    parser->value = line + len + 1;
    return 1;
}

static int show_next(struct parser *parser, char *shown, size_t size)
{
    if (parser->awaits_entry)
        return sd_fail(parser->err, "this is not KEY = VALUE, a heading or a comment; to go on "
                                    "from the line above, end that with \\");
    if (parser->after_heading) {
        snprintf(shown, size, "_=" HEADING_MARK);
        parser->after_heading = false;
        parser->awaits_entry = true;
        return 1;
    }
    int rc = read_line(parser);
    if (rc <= 0)
        return rc;
    return *parser->line.at == '[' ? show_heading(parser, shown, size)
                                   : show_key(parser, shown, size);
}

static char *feed(char *shown, int size, void *context)
{
    struct parser *parser = context;
    parser->rc = show_next(parser, shown, (size_t)size);
    return parser->rc > 0 ? shown : NULL;
}

static int take_entry(void *context, const char *section, const char *key, const char *value)
{
    struct parser *parser = context;
    if (!key)
        return 1;
    struct sd_plan_line *line = sd_append(parser->lines);
    line->number = parser->number;
    line->section = sd_slice_dup(sd_slice_trim(sd_slice_of(section)));
    if (!sd_same(value, HEADING_MARK)) {
        line->key = sd_strdup(key);
        line->value = sd_slice_dup(sd_slice_trim(sd_slice_of(parser->value)));
    }
    parser->awaits_entry = false;
    return 1;
}

int sd_plan_file_read(const char *path, sd_plan_lines *lines, struct sd_error *err)
{
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return sd_fail_within(err, "%s", path);
    struct parser parser = {.input = sd_lines_open(input), .lines = lines, .err = err};
    ini_parse_stream(feed, &parser, take_entry, &parser);
    int rc =
        parser.rc < 0 ? sd_fail_within(err, "%s: line %lld", path, (long long)parser.number) : 0;
    if (rc == 0 && sd_input_is_cut(input))
        rc = sd_fail(err, "%s: the file is cut short", path);
    free(parser.line.at);
    sd_lines_close(parser.input);
    sd_input_close(input);
    return rc;
}

void sd_plan_lines_free(sd_plan_lines *lines)
{
    SD_EACH (line, lines) {
        free(line->section);
        free(line->key);
        free(line->value);
    }
    sd_vec_free(lines);
}
