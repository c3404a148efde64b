#include "formats/logs/pattern.h"

#include <regex.h>

#include "formats/logs/plain.h"

enum {
    MOST_GROUPS = 16,
    REACH = 4096, /* bytes of a line that are tried, which bounds the matcher's time */
};

struct sd_pattern {
    regex_t regex;
    size_t step_group, value_group; /* 0 if there is none */
    char *metric;
    int64_t matches, steps;
};

/* POSIX has neither \d nor groups with a name or without a capture, yet people write them. */
struct translation {
    struct sd_text posix;
    size_t groups;
    SD_VEC(size_t) unnamed;
    bool in_brackets;
};

static void open_group(struct sd_pattern *pattern, struct translation *to, struct sd_slice *rest)
{
    sd_text_puts(&to->posix, "(");
    to->groups++;
    if (sd_take(rest, "?:"))
        return;
    const char *end = memchr(rest->at, '>', rest->len);
    if (!end || (!sd_take(rest, "?P<") && !sd_take(rest, "?<"))) {
        sd_push(&to->unnamed, to->groups);
        return;
    }
    struct sd_slice name = sd_slice_between(rest->at, end);
    sd_skip(rest, name.len + 1);
    if (sd_step_key_priority(name)) {
        pattern->step_group = to->groups;
    } else if (!pattern->value_group ||
               sd_meaning_of(sd_slice_of(pattern->metric)).role == SD_VALUE_LOSS) {
        free(pattern->metric);
        pattern->value_group = to->groups;
        pattern->metric = sd_slice_dup(name);
    }
}

static void translate(struct sd_pattern *pattern, struct translation *to, struct sd_slice rest)
{
    while (rest.len) {
        if (sd_take(&rest, "\\d")) {
            sd_text_puts(&to->posix, to->in_brackets ? "0-9" : "[0-9]");
        } else if (!to->in_brackets && sd_take(&rest, "(")) {
            open_group(pattern, to, &rest);
        } else if (!to->in_brackets && (sd_take(&rest, ".*?") || sd_take(&rest, ".+?"))) {
            /*
             * POSIX has no lazy repeats. The nearest is a repeat that cannot end within a number.
             */
            sd_text_puts(&to->posix, "(.*[^0-9.])?");
            to->groups++;
        } else {
            size_t len = rest.at[0] == '\\' && rest.len > 1 ? 2 : 1;
            if (len == 1 && (rest.at[0] == '[' || rest.at[0] == ']'))
                to->in_brackets = rest.at[0] == '[';
            sd_text_add(&to->posix, rest.at, len);
            sd_skip(&rest, len);
        }
    }
}

static int compile(struct sd_pattern *pattern, const char *source, struct sd_error *err)
{
    struct translation to = {0};
    sd_text_puts(&to.posix, "");
    translate(pattern, &to, sd_slice_of(source));
    size_t used = 0;
    if (!pattern->step_group && to.unnamed.len > !pattern->value_group)
        pattern->step_group = to.unnamed.at[used++];
    if (!pattern->value_group && to.unnamed.len > used)
        pattern->value_group = to.unnamed.at[used];
    int rc = 0, problem;
    char reason[128];
    if (!pattern->value_group || to.groups >= MOST_GROUPS) {
        rc = sd_fail(err,
                     "--pattern needs a group for the step and one for the value, as in "
                     "'step ([0-9]+) took ([0-9.]+)', and fewer than %d in all",
                     MOST_GROUPS);
    } else if ((problem = regcomp(&pattern->regex, to.posix.at, REG_EXTENDED))) {
        regerror(problem, &pattern->regex, reason, sizeof reason);
        rc = sd_fail(err, "--pattern is not a regular expression: %s", reason);
    }
    free(to.posix.at);
    sd_vec_free(&to.unnamed);
    return rc;
}

struct sd_pattern *sd_pattern_new(const struct sd_read_options *options, struct sd_error *err)
{
    struct sd_pattern *pattern = sd_alloc(1, sizeof *pattern);
    if (compile(pattern, options->pattern, err) < 0) {
        free(pattern->metric);
        free(pattern);
        return NULL;
    }
    if (options->metric || !pattern->metric) {
        free(pattern->metric);
        pattern->metric = sd_strdup(options->metric ? options->metric : "value");
    }
    return pattern;
}

void sd_pattern_free(struct sd_pattern *pattern)
{
    if (!pattern)
        return;
    regfree(&pattern->regex);
    free(pattern->metric);
    free(pattern);
}

void sd_pattern_begin(const struct sd_pattern *pattern, struct sd_scan *scan)
{
    char *name = sd_format(SD_OWN_COLUMN "%s", pattern->metric);
    struct sd_log_column *column = sd_logbook_column(&scan->book, sd_slice_of(name));
    column->is_whole = true;
    column->series.priority = 2 * SD_PRIORITY_ASKED;
    free(name);
}

bool sd_pattern_has_matched(const struct sd_pattern *pattern)
{
    return pattern->steps > 0;
}

static struct sd_slice group_in(struct sd_slice line, regmatch_t match)
{
    if (match.rm_so < 0)
        return (struct sd_slice){line.at, 0};
    return sd_slice_between(line.at + match.rm_so, line.at + match.rm_eo);
}

int sd_pattern_take(struct sd_pattern *pattern, struct sd_scan *scan, struct sd_slice line,
                    struct sd_error *err)
{
    regmatch_t groups[MOST_GROUPS] = {{0, (regoff_t)SD_MIN(line.len, REACH)}};
    char text[REACH + 1];
    *(char *)mempcpy(text, line.at, SD_MIN(line.len, REACH)) = '\0';
    if (regexec(&pattern->regex, text, MOST_GROUPS, groups, 0) != 0)
        return 0;
    int64_t step = pattern->matches++;
    struct sd_slice digits = group_in(line, groups[pattern->step_group]);
    struct sd_slice value = sd_slice_trim(group_in(line, groups[pattern->value_group]));
    struct sd_number number;
    sd_skip_blanks(&digits);
    if (pattern->step_group && (!sd_take_digits(&digits, &step) || sd_peek(digits) == '.'))
        return sd_fail(err, "line %lld: the first group of --pattern is not a step number",
                       (long long)scan->line);
    enum sd_spelling spelling = sd_take_local_number(&value, SD_DECIMAL_POINT, &number);
    if (spelling != SD_A_NUMBER && sd_take_not_finite(&value, &number))
        spelling = SD_A_NUMBER;
    struct sd_slice after = sd_slice_between(value.at, sd_slice_end(line));
    if (spelling != SD_A_NUMBER || (scan->is_unfinished && !after.len))
        return 0;
    if (after.len > 1 && strchr(".,", after.at[0]) && sd_is_digit(after.at[1]))
        return sd_fail(err, "line %lld: --pattern takes only a part of the value's digits",
                       (long long)scan->line);
    sd_skip_blanks(&after);
    struct sd_slice unit = sd_take_letters(&after);
    sd_scan_step(scan, "pattern", step);
    pattern->steps++;
    sd_column_add(&scan->book, scan->book.columns.at, number, unit);
    if (!scan->book.has_loss)
        sd_scan_plain_loss(scan, line);
    return 0;
}
