#include "analyze/cli/help.h"

#include <regex.h>
#include <stdio.h>

#include "formats/base/text.h"

/*
 * The headings of --help, in order, each with the names of its options. An option stands under the
 * first heading that names it. A heading with a command serves only that command.
 */
static const struct task {
    const char *title, *options, *command;
} tasks[] = {
    {"Common options", "output trace-steps ops quiet", "record"},
    {"Common options", "by steps skip metric output brief", "summary"},
    {"Common options", "by expect steps skip metric output brief", "diff"},
    {"Common options", "arm control margin gate expect skip metric output brief", "verdict"},
    {"Common options", "output arm plan in-run waves dry-run margin gate brief", "sweep"},
    {"Common options", "output build metric timeout", "bisect"},
    {"Common options", "gate margin metric output brief", "trend"},
    {"Defining the arms", "args commit build wave grid env", "sweep"},
    {"Arms that take turns inside one run", "in-run block washout"},
    {"Using fewer runs", "max-waves budget stack screen seed sequential noise history steady"},
    {"Judging", "alpha rule guard expect fail-on"},
    {"Choosing the steps and the metric",
     "steps skip score metric higher-is-better lower-is-better pattern count"},
    {"Recording", "no-trace trace-steps ops no-memsets"},
    {"Starting the runs", "env timeout serve ready via parallel launcher slurm sbatch"},
    {"Reporting", "by format brief"},
};

enum {
    /* So few options are easier to read as one list. */
    MOST_UNGROUPED = 8
};

static void print_lines(const char *prefix, const char *text)
{
    while (*text) {
        int len = (int)strcspn(text, "\n");
        printf("%s%.*s\n", prefix, len, text);
        text += len + (text[len] == '\n');
    }
}

/* Prints the heading before the first of its options. */
static void print_option(const char **title, const struct sd_option *option)
{
    if (*title)
        printf("\n%s:\n", *title);
    *title = NULL;
    char letter[] = {'-', option->letter, ',', '\0'};
    char *spelling = sd_format("%3s --%s %s", option->letter ? letter : "", option->name,
                               option->value ? option->value : "");
    printf("  %-27s %s\n", spelling, option->help);
    free(spelling);
}

static void print_task(const struct task *task, const struct sd_option_group *rows, size_t count,
                       bool *is_printed)
{
    const char *title = task->title;
    for (const char *names = task->options; *names; names += strspn(names, " ")) {
        struct sd_slice name = {names, strcspn(names, " ")};
        for (size_t i = 0; i < count; i++) {
            if (!is_printed[i] && sd_slice_is(name, rows[i].options->name)) {
                print_option(&title, rows[i].options);
                is_printed[i] = true;
            }
        }
        names += name.len;
    }
}

void sd_print_help(const struct sd_command *command, const struct sd_option_group *rows,
                   size_t count)
{
    printf("stepdiff %s: %s\n\nUsage:\n", command->name, command->about);
    char *prefix = sd_format("  stepdiff %s ", command->name);
    print_lines(prefix, command->usage);
    free(prefix);
    bool *is_printed = sd_alloc(count, sizeof *is_printed);
    for (size_t i = 0; i < SD_COUNT(tasks) && count > MOST_UNGROUPED; i++)
        if (!tasks[i].command || sd_same(tasks[i].command, command->name))
            print_task(&tasks[i], rows, count, is_printed);
    const char *title = count > MOST_UNGROUPED ? "Other options" : "Options";
    for (size_t i = 0; i < count; i++)
        if (!is_printed[i])
            print_option(&title, rows[i].options);
    free(is_printed);
    puts("\nExample:");
    print_lines("  ", command->example);
    printf("\nMore in stepdiff-%s(1).\n", command->name);
}

/* An option's help lists its choices as "a, b or c", at its start or after a colon. */
static bool print_choices(const char *help)
{
    regex_t pattern;
    regmatch_t found[3];
    if (regcomp(&pattern,
                "(^|: )([a-z0-9_]+(, [a-z0-9_]+)*( \\(default\\))? or [a-z0-9_]+)($|[:;,]| \\()",
                REG_EXTENDED))
        sd_out_of_memory();
    bool has_choices = regexec(&pattern, help, SD_COUNT(found), found, 0) == 0;
    regfree(&pattern);
    if (!has_choices)
        return false;
    char *list = sd_format("%.*s", found[2].rm_eo - found[2].rm_so, help + found[2].rm_so);
    for (char *rest = list, *word; (word = strsep(&rest, ", "));)
        if (*word && *word != '(' && !sd_same(word, "or"))
            printf("%s%s", word, rest ? " " : "");
    free(list);
    return true;
}

static bool takes_file(const struct sd_option *option)
{
    static const char *const placeholders[] = {"FILE", "DIR", "RUN", "PATH", "PROGRAM", "LIBRARY"};
    for (size_t i = 0; i < SD_COUNT(placeholders); i++)
        if (sd_same(option->value, placeholders[i]))
            return true;
    return false;
}

void sd_print_completions(const struct sd_option_group *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct sd_option *option = rows[i].options;
        printf("%s\t%c\t", option->name, option->letter ? option->letter : '-');
        if (!option->value || takes_file(option))
            fputs(option->value ? "file" : "flag", stdout);
        else if (!print_choices(option->help))
            fputs("text", stdout);
        printf("\t%s\n", option->help);
    }
}
