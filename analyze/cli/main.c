#include <stdio.h>

#include "analyze/cli/options.h"
#include "formats/base/text.h"

/* In the order of the help. Each command is the file of its name. */
/* clang-format off */
#define COMMANDS(ROW) \
    ROW(record) ROW(env) ROW(summary) ROW(diff) ROW(verdict) ROW(sweep) ROW(bisect) ROW(trend) ROW(export) \
    ROW(digest) ROW(doctor) ROW(sweep_run)
/* clang-format on */

#define DECLARE(name) extern const struct sd_command sd_##name##_command;
#define ADDRESS(name) &sd_##name##_command,

COMMANDS(DECLARE)
static const struct sd_command *const commands[] = {COMMANDS(ADDRESS) NULL};

enum {
    STATUS_BAD_INPUT = 2
};

static void print_commands(FILE *stream, const char *format)
{
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->about)
            fprintf(stream, format, commands[i]->name, commands[i]->about);
}

static void print_help(FILE *stream)
{
    fputs("stepdiff: did my change make the GPU job faster, and why?\n\n"
          "Usage: stepdiff COMMAND [OPTION]...\n\nCommands:\n",
          stream);
    print_commands(stream, "  %-9s %s\n");
    fputs("\nOptions:\n"
          "  -h, --help     print this help, or a command's after its name\n"
          "      --version  print the version\n"
          "\nExample:\n"
          "  stepdiff record -o runs/control/1 -- torchrun train.py\n"
          "  stepdiff verdict runs\n"
          "\nMore in stepdiff(1), and common tasks in stepdiff-recipes(7).\n",
          stream);
}

static const struct sd_command *find_command(const char *name, struct sd_error *err)
{
    struct sd_suggestion suggestion = {.typed = name};
    for (size_t i = 0; commands[i]; i++) {
        if (sd_same(commands[i]->name, name))
            return commands[i];
        sd_suggest(&suggestion, commands[i]->name);
    }
    sd_suggest(&suggestion, "--version");
    sd_suggest(&suggestion, "--help");
    if (suggestion.best)
        sd_error_set(err, "unknown command '%s'; did you mean '%s'?", name, suggestion.best);
    else
        sd_error_set(err, "unknown command '%s'; see 'stepdiff --help'", name);
    return NULL;
}

static int run_command(int argc, char **argv)
{
    struct sd_error err;
    const struct sd_command *command = find_command(argv[0], &err);
    int status = command ? command->run(command, argc, argv, &err) : -1;
    if (status >= 0 && fflush(stdout) != 0)
        status = sd_fail_errno(&err, "standard output");
    if (status >= 0)
        return status;
    char *message = sd_printable(err.message);
    fprintf(stderr, "stepdiff: %s\n", message);
    free(message);
    return command && command->error_status ? command->error_status : STATUS_BAD_INPUT;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_BAD_INPUT;
    }
    if (sd_same(argv[1], "help") && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (sd_same(argv[1], "--help") || sd_same(argv[1], "-h") || sd_same(argv[1], "help"))
        print_help(stdout);
    else if (sd_same(argv[1], "--help=completion"))
        print_commands(stdout, "%s\t%s\n");
    else if (sd_same(argv[1], "--version"))
        puts("stepdiff " SD_VERSION);
    else
        return run_command(argc - 1, argv + 1);
    return fflush(stdout) == 0 ? 0 : STATUS_BAD_INPUT;
}
