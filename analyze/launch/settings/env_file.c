#include "analyze/launch/settings/env_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/names.h"
#include "formats/base/words.h"
#include "formats/io/shell.h"
#include "formats/io/text/lines.h"

enum {
    LARGEST_FILE = 1 << 20,
    MOST_ASSIGNMENTS = 4096,
};

struct parser {
    const char *at; /* in text whose lines all end with LF */
    const char *file;
    int64_t line;
    sd_assignments *assignments;
};

static int load(const char *path, struct sd_text *text, struct sd_error *err)
{
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return -1;
    struct sd_lines *lines = sd_lines_open(input);
    struct sd_slice line;
    int rc;
    sd_text_puts(text, "");
    while ((rc = sd_lines_next(lines, &line, err)) > 0 && text->len <= LARGEST_FILE) {
        sd_text_add(text, line.at, line.len);
        sd_text_puts(text, "\n");
    }
    if (text->len > LARGEST_FILE)
        rc = sd_fail(err, "larger than %d MiB, so not a file of settings", LARGEST_FILE >> 20);
    else if (rc == 0 && sd_input_is_cut(input))
        rc = sd_fail(err, "the gzip stream is cut or damaged");
    sd_lines_close(lines);
    sd_input_close(input);
    return rc;
}

/* Blanks include the no-break spaces of web pages, and line ends after a backslash. */
static const char *after_blanks(const char *text)
{
    while (sd_is_blank(*text) || sd_starts_with(text, "\\\n") || sd_starts_with(text, "\xc2\xa0"))
        text += sd_is_blank(*text) ? 1 : 2;
    return text;
}

static void skip_to(struct parser *parser, const char *place)
{
    while (parser->at < place)
        parser->line += *parser->at++ == '\n';
}

static bool ends_statement(const char *text)
{
    return !*text || strchr("\n#;", *text);
}

static bool starts_keyword(const char *text, const char *keyword)
{
    if (!sd_starts_with(text, keyword))
        return false;
    const char *rest = after_blanks(text + strlen(keyword));
    return rest > text + strlen(keyword) && *rest != '=';
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
    if (!starts_keyword(parser->at, keyword))
        return false;
    skip_to(parser, after_blanks(parser->at + strlen(keyword)));
    return true;
}

/*
 * Docker and NCCL take all the rest of a line as the value. So blanks and semicolons end one only
 * where what follows makes sense to a shell: a comment or another assignment.
 */
static bool ends_value(const char *text)
{
    const char *rest = after_blanks(text);
    if (*rest == ';')
        rest = after_blanks(rest + 1);
    if (!*rest || *rest == '\n')
        return true;
    /* In mid-word, a backslash and a line end join the two lines. */
    if (rest == text || (*text == '\\' && rest == text + 2))
        return false;
    return *rest == '#' ||
           (sd_variable_name_length(rest) && rest[sd_variable_name_length(rest)] == '=') ||
           starts_keyword(rest, "export") || starts_keyword(rest, "unset");
}

static int take_value(struct parser *parser, struct sd_assignment *assignment, struct sd_error *err)
{
    struct sd_shell_word value = {.expands = sd_starts_with(parser->at, "~/")};
    const char *at = parser->at;
    while (at && !ends_value(at)) {
        /* Takes a run of blanks at once, since ends_value looks to the end of the run. */
        size_t blanks = strspn(at, " \t");
        sd_text_add(&value.text, at, blanks);
        at = blanks ? at + blanks : sd_shell_read_piece(at, &value);
    }
    assignment->value = sd_text_take(&value.text);
    assignment->needs_shell = value.expands;
    if (!at)
        return sd_fail(err, "line %lld: a quote in the value of %s is never closed",
                       (long long)assignment->line, assignment->name);
    skip_to(parser, at);
    return 0;
}

static int fail_line(const struct parser *parser, struct sd_error *err)
{
    return sd_fail(err, "line %lld: not NAME=VALUE or a # comment", (long long)parser->line);
}

static struct sd_assignment *add_name(struct parser *parser)
{
    struct sd_slice name = {parser->at, sd_variable_name_length(parser->at)};
    parser->at += name.len;
    sd_push(parser->assignments, (struct sd_assignment){sd_slice_dup(name), NULL,
                                                        sd_strdup(parser->file), parser->line});
    return sd_last(parser->assignments);
}

static int take_assignment(struct parser *parser, bool exported, struct sd_error *err)
{
    const char *name_end = parser->at + sd_variable_name_length(parser->at);
    const char *equals = after_blanks(name_end);
    if (name_end == parser->at)
        return fail_line(parser, err);
    if (*equals != '=') {
        /* `export NAME` passes on a variable that is set elsewhere. */
        if (!exported || !(ends_statement(equals) || sd_variable_name_length(equals)))
            return fail_line(parser, err);
        parser->at = name_end;
        return 0;
    }
    struct sd_assignment *assignment = add_name(parser);
    skip_to(parser, equals + 1);
    if (!ends_value(parser->at))
        skip_to(parser, after_blanks(parser->at));
    assignment->has_blanks = equals > name_end || parser->at > equals + 1;
    return take_value(parser, assignment, err);
}

static int take_statement(struct parser *parser, struct sd_error *err)
{
    if (*parser->at == '#' || take_keyword(parser, "set")) {
        const char *end = parser->at + strcspn(parser->at, *parser->at == '#' ? "\n" : "\n;");
        /* Options of the shell are harmless; `set NAME=VALUE` is another shell's assignment. */
        if (!strchr("#+-", *parser->at))
            return fail_line(parser, err);
        skip_to(parser, end);
        return 0;
    }
    bool unsets = take_keyword(parser, "unset");
    bool exports = !unsets && (take_keyword(parser, "export") ||
                               take_keyword(parser, "declare -x") || take_keyword(parser, "ENV"));
    while (!ends_statement(parser->at)) {
        if (unsets && sd_variable_name_length(parser->at))
            add_name(parser);
        else if (unsets ? fail_line(parser, err) : take_assignment(parser, exports, err))
            return -1;
        skip_to(parser, after_blanks(parser->at));
    }
    return 0;
}

static int parse_shell(struct parser *parser, struct sd_error *err)
{
    while (*parser->at) {
        skip_to(parser, after_blanks(parser->at));
        if (*parser->at == '\n' || *parser->at == ';')
            skip_to(parser, parser->at + 1);
        else if (*parser->at && take_statement(parser, err) < 0)
            return -1;
    }
    return 0;
}

/* To NCCL, all before the first = is the name, and the first value of a name stays. */
static int parse_conf(struct parser *parser, struct sd_error *err)
{
    (void)err;
    struct sd_names seen = {0};
    struct sd_slice text = sd_slice_of(parser->at);
    for (struct sd_slice line; sd_take_line(&text, &line); parser->line++) {
        const char *equals = sd_slice_find(line, "=");
        size_t known = sd_names_count(&seen);
        if (!equals || sd_peek(line) == '#' ||
            sd_names_add(&seen, line.at, (size_t)(equals - line.at)) < known)
            continue;
        sd_push(
            parser->assignments,
            (struct sd_assignment){sd_slice_dup(sd_slice_between(line.at, equals)),
                                   sd_slice_dup(sd_slice_between(equals + 1, sd_slice_end(line))),
                                   sd_strdup(parser->file), parser->line});
    }
    sd_names_free(&seen);
    return 0;
}

static void drop_from(sd_assignments *assignments, size_t first)
{
    for (; assignments->len > first; assignments->len--) {
        free(sd_last(assignments)->name);
        free(sd_last(assignments)->value);
        free(sd_last(assignments)->file);
    }
}

static int read_with(int (*parse)(struct parser *, struct sd_error *), const char *path,
                     sd_assignments *assignments, struct sd_error *err)
{
    struct sd_text text = {0};
    size_t before = assignments->len;
    int rc = load(path, &text, err);
    if (rc == 0)
        rc = parse(&(struct parser){text.at, path, 1, assignments}, err);
    if (rc == 0 && assignments->len - before > MOST_ASSIGNMENTS)
        rc = sd_fail(err, "more than %d assignments", MOST_ASSIGNMENTS);
    if (rc < 0)
        drop_from(assignments, before);
    free(text.at);
    return rc < 0 ? sd_fail_within(err, "%s", path) : 0;
}

int sd_env_file_read(const char *path, sd_assignments *assignments, struct sd_error *err)
{
    return read_with(parse_shell, path, assignments, err);
}

/* Reading a pipe or a device would take what is meant for the job. */
static void read_conf(const char *path, sd_assignments *assignments)
{
    struct stat status;
    struct sd_error ignored_by_nccl_too;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        read_with(parse_conf, path, assignments, &ignored_by_nccl_too);
}

void sd_nccl_surroundings_read(sd_assignments *assignments)
{
    const char *chosen = getenv("NCCL_CONF_FILE");
    const char *home = getenv("HOME");
    char *own =
        chosen && *chosen ? sd_strdup(chosen) : sd_path_join(home ? home : "/", ".nccl.conf");
    read_conf("/etc/nccl.conf", assignments);
    read_conf(own, assignments);
    free(own);
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals)
            sd_push(assignments,
                    (struct sd_assignment){sd_slice_dup(sd_slice_between(*entry, equals)),
                                           sd_strdup(equals + 1)});
    }
}

const char *sd_assigned(const sd_assignments *assignments, const char *name)
{
    for (size_t i = assignments->len; i-- > 0;)
        if (sd_same(assignments->at[i].name, name))
            return assignments->at[i].value;
    return NULL;
}

void sd_assignments_free(sd_assignments *assignments)
{
    drop_from(assignments, 0);
    sd_vec_free(assignments);
}
