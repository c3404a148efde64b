#include "analyze/experiment/plan_file.h"

#include "formats/io/text/lines.h"

enum {
    LONGEST_VALUE = 128 << 10, /* what Linux allows one argument or variable */
    MOST_LINES = 100000,
};

static bool is_comment(struct sd_slice line)
{
    return !line.len || *line.at == '#' || *line.at == ';';
}

/* Reads a line with those that continue it. Returns 1, or 0 at the end of the file, or -1. */
static int read_line(struct sd_lines *input, struct sd_text *line, int64_t *number,
                     struct sd_error *err)
{
    line->len = 0;
    for (struct sd_slice part;;) {
        int rc = sd_lines_next(input, &part, err);
        if (!line->len)
            *number = sd_lines_number(input);
        if (rc == 0 && line->len)
            return sd_fail(err, "the file ends after a \\");
        if (rc <= 0)
            return rc;
        if (sd_lines_number(input) > MOST_LINES)
            return sd_fail(err, "a plan has at most %d lines", MOST_LINES);
        part = sd_slice_trim(part);
        if (is_comment(part) && !line->len)
            continue;
        if (line->len + part.len > LONGEST_VALUE)
            return sd_fail(err, "longer than %d KiB", LONGEST_VALUE >> 10);
        bool continues = part.len && part.at[part.len - 1] == '\\';
        sd_text_add(line, part.at, part.len - continues);
        if (!continues)
            return 1;
        if (sd_slice_find(part, " #") || *part.at == '#')
            return sd_fail(err, "a line that goes on after \\ cannot hold a comment");
    }
}

static char *trimmed(const char *text, size_t len)
{
    return sd_slice_dup(sd_slice_trim((struct sd_slice){text, len}));
}

static int parse_line(const char *text, struct sd_plan_line *line, struct sd_error *err)
{
    size_t len = strcspn(text, *text == '[' ? "]" : "=:");
    if (*text == '[') {
        if (!text[len] || !is_comment(sd_slice_trim(sd_slice_of(text + len + 1))))
            return sd_fail(err, "a heading is [sweep] or [arm NAME], on a line of its own");
        line->heading = trimmed(text + 1, len - 1);
        return 0;
    }
    if (!text[len])
        return sd_fail(err, "this is not KEY = VALUE, a heading or a comment; to go on from the "
                            "line above, end that with \\");
    line->key = trimmed(text, len);
    line->value = trimmed(text + len + 1, strlen(text + len + 1));
    return 0;
}

int sd_plan_file_read(const char *path, sd_plan_lines *lines, struct sd_error *err)
{
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return sd_fail_within(err, "%s", path);
    struct sd_lines *source = sd_lines_open(input);
    struct sd_text text = {0};
    struct sd_plan_line line = {0};
    int rc;
    while ((rc = read_line(source, &text, &line.number, err)) > 0 &&
           (rc = parse_line(text.at, &line, err)) == 0) {
        sd_push(lines, line);
        line = (struct sd_plan_line){0};
    }
    if (rc < 0)
        sd_error_prefix(err, "%s: line %lld", path, (long long)line.number);
    else if (sd_input_is_cut(input))
        rc = sd_fail(err, "%s: the file is cut short", path);
    free(text.at);
    sd_lines_close(source);
    sd_input_close(input);
    return rc;
}

void sd_plan_lines_free(sd_plan_lines *lines)
{
    SD_EACH (line, lines) {
        free(line->heading);
        free(line->key);
        free(line->value);
    }
    sd_vec_free(lines);
}
