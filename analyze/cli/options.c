#include "analyze/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "analyze/cli/help.h"
#include "formats/base/text.h"

enum {
    /* getopt_long returns this plus the row's number for a long option, which no letter equals. */
    FIRST_ROW = 256
};

static const struct sd_option help_option = {"help", 'h', NULL, "print this help"};

int sd_take_flag(void *field, const char *value, struct sd_error *err)
{
    (void)value, (void)err;
    *(bool *)field = true;
    return 0;
}

int sd_take_string(void *field, const char *value, struct sd_error *err)
{
    *(const char **)field = value;
    return *value ? 0 : sd_fail(err, "the value is empty");
}

int sd_take_list(void *field, const char *value, struct sd_error *err)
{
    sd_push((sd_strings *)field, sd_strdup(value));
    return *value ? 0 : sd_fail(err, "an argument is empty");
}

/* Returns what follows the number, or NULL if there is none. */
static const char *parse_count(const char *text, int64_t *count)
{
    char *rest;
    errno = 0;
    *count = strtoll(text, &rest, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? rest : NULL;
}

int sd_take_count(void *field, const char *value, struct sd_error *err)
{
    const char *rest = parse_count(value, field);
    return rest && !*rest ? 0 : sd_fail(err, "'%s' is not a whole number of 0 or more", value);
}

int sd_take_real(void *field, const char *value, struct sd_error *err)
{
    char *rest;
    double number = strtod(value, &rest);
    if (rest == value || *rest || !isfinite(number))
        return sd_fail(err, "'%s' is not a number such as 0.05", value);
    *(double *)field = number;
    return 0;
}

int sd_parse_range(const char *text, int64_t *first, int64_t *last, struct sd_error *err)
{
    const char *rest = parse_count(text, first);
    *last = *first;
    if (rest && *rest == '-')
        rest = parse_count(rest + 1, last);
    if (!rest || *rest)
        return sd_fail(err, "'%s' is not a range of steps such as 5-19", text);
    return *first <= *last ? 0 : sd_fail(err, "the range %s ends before it begins", text);
}

int sd_take_range(void *field, const char *value, struct sd_error *err)
{
    int64_t first, last;
    *(const char **)field = value;
    return sd_parse_range(value, &first, &last, err);
}

/* The rows of a command's tables, and the same rows as getopt_long takes them. */
struct parser {
    SD_VEC(struct sd_option_group) rows; /* each points at one option */
    SD_VEC(struct option) names;
    struct sd_text letters;
};

/* An option or an operand, as it was typed. */
struct argument {
    const char *word;
    const struct sd_option_group *row; /* NULL for an operand or an unknown option */
    const char *value;
};

/* Flags are declared with an optional value, so that an attached one gets a message of ours. */
static void add_row(struct parser *parser, const struct sd_option *option, void *target)
{
    sd_push(&parser->rows, (struct sd_option_group){option, target});
    sd_push(&parser->names,
            (struct option){option->name, option->value ? required_argument : optional_argument,
                            NULL, FIRST_ROW + (int)parser->rows.len - 1});
    if (option->letter)
        sd_text_printf(&parser->letters, "%c%s", option->letter, option->value ? ":" : "::");
}

static struct parser make_parser(const struct sd_option_group *groups)
{
    struct parser parser = {0};
    sd_text_puts(&parser.letters, "-:"); /* keep the order of the operands, and print nothing */
    for (const struct sd_option_group *group = groups; group->options; group++)
        for (const struct sd_option *option = group->options; option->name; option++)
            add_row(&parser, option, group->target);
    add_row(&parser, &help_option, NULL);
    sd_append(&parser.names);
    return parser;
}

/* Reads the argument at argv[*at] with its value, and moves `at` past them. */
static struct argument next_argument(const struct parser *parser, int argc, char **argv, int *at)
{
    struct argument argument = {argv[*at]};
    optind = 0;
    int code =
        getopt_long(argc - *at + 1, argv + *at - 1, parser->letters.at, parser->names.at, NULL);
    code = code == ':' ? optopt : code;
    /* An abbreviation is refused, since a later option could make it ambiguous. */
    struct sd_slice name = {argument.word + 2, SD_MAX(strcspn(argument.word, "="), 2) - 2};
    SD_EACH (row, &parser->rows)
        if (code == row->options->letter ||
            (code == FIRST_ROW + row - parser->rows.at && sd_slice_is(name, row->options->name)))
            argument.row = row;
    bool takes_next = argument.row && optind > 2 && !sd_same(optarg, "--");
    argument.value = optind <= 2 || takes_next ? optarg : NULL;
    *at += 1 + takes_next;
    return argument;
}

static int refuse_unknown(const struct sd_command *command, const struct sd_option_group *groups,
                          const char *word, struct sd_error *err)
{
    char typed[64];
    const char *name = word + strspn(word, "-");
    snprintf(typed, sizeof typed, "%.*s", (int)strcspn(name, "="), name);
    struct sd_suggestion suggestion = {.typed = typed};
    for (const struct sd_option_group *group = groups; group->options; group++)
        for (const struct sd_option *option = group->options; option->name; option++)
            sd_suggest(&suggestion, option->name);
    int len = (int)strcspn(word, "=");
    if (suggestion.best)
        return sd_fail(err, "unknown option %.*s; did you mean --%s?", len, word, suggestion.best);
    return sd_fail(err, "unknown option %.*s; see 'stepdiff %s --help'", len, word, command->name);
}

static int take_option(const struct sd_option_group *row, const char *value, struct sd_error *err)
{
    const struct sd_option *option = row->options;
    if (value && !option->value)
        return sd_fail(err, "--%s takes no value", option->name);
    if (!value && option->value)
        return sd_fail(err, "--%s needs a value: %s", option->name, option->value);
    if (option->take((char *)row->target + option->offset, value, err) < 0)
        return sd_fail_within(err, "--%s", option->name);
    return 0;
}

struct sd_option_group sd_option_named(const struct sd_option_group *groups, const char *name)
{
    for (const struct sd_option_group *group = groups; group->options; group++)
        for (const struct sd_option *option = group->options; option->name; option++)
            if (sd_same(option->name, name))
                return (struct sd_option_group){option, group->target};
    return (struct sd_option_group){0};
}

int sd_take_setting(const struct sd_command *command, const struct sd_option_group *groups,
                    const char *name, const char *value, struct sd_error *err)
{
    struct sd_option_group row = sd_option_named(groups, name);
    if (!row.options) {
        char word[128];
        snprintf(word, sizeof word, "--%s", name);
        return refuse_unknown(command, groups, word, err);
    }
    if (row.options->value)
        return take_option(&row, sd_same(value, "--") ? NULL : value, err);
    if (!strcasecmp(value, "yes") || !strcasecmp(value, "true"))
        return take_option(&row, NULL, err);
    bool is_off = !strcasecmp(value, "no") || !strcasecmp(value, "false");
    return is_off ? 0 : sd_fail(err, "%s is yes or no", name);
}

static int take_operand(const struct sd_command *command, const struct sd_arguments *arguments,
                        const char *word, struct sd_error *err)
{
    if (arguments->take_operand)
        return arguments->take_operand(arguments->operands, word, err);
    char problem[512];
    snprintf(problem, sizeof problem, "unexpected argument '%s'", word);
    return sd_fail_usage(command, problem, err);
}

/* Ends the program, unless --help has a value that it does not take. */
static void give_help(const struct sd_command *command, const struct parser *parser,
                      const char *value)
{
    if (!value)
        sd_print_help(command, parser->rows.at, parser->rows.len);
    else if (sd_same(value, "completion"))
        sd_print_completions(parser->rows.at, parser->rows.len);
    else
        return;
    exit(0);
}

int sd_parse_arguments(const struct sd_command *command, const struct sd_arguments *arguments,
                       int argc, char **argv, struct sd_error *err)
{
    struct parser parser = make_parser(arguments->groups);
    SD_VEC(struct argument) typed = {0};
    int at = 1, rc = 0;
    while (at < argc && !sd_same(argv[at], "--")) {
        struct argument argument = next_argument(&parser, argc, argv, &at);
        sd_push(&typed, argument);
        if (argument.row == sd_last(&parser.rows))
            give_help(command, &parser, argument.value);
    }
    for (size_t i = 0; i < typed.len && rc == 0; i++) {
        const struct argument *one = &typed.at[i];
        if (one->row)
            rc = take_option(one->row, one->value, err);
        else if (one->word[0] == '-' && one->word[1])
            rc = refuse_unknown(command, arguments->groups, one->word, err);
        else
            rc = take_operand(command, arguments, one->word, err);
    }
    if (arguments->command && at < argc)
        *arguments->command = argv + at + 1;
    while (!arguments->command && ++at < argc && rc == 0)
        rc = take_operand(command, arguments, argv[at], err);
    sd_vec_free(&typed);
    sd_vec_free(&parser.rows);
    sd_vec_free(&parser.names);
    free(parser.letters.at);
    return rc;
}

int sd_fail_usage(const struct sd_command *command, const char *problem, struct sd_error *err)
{
    return sd_fail(err, "%s; usage: stepdiff %s %.*s", problem, command->name,
                   (int)strcspn(command->usage, "\n"), command->usage);
}
