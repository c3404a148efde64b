/* What a command says about itself, to a person and to a shell. Both come from its option tables.
 */
#ifndef SD_CLI_HELP_H
#define SD_CLI_HELP_H

#include "analyze/cli/options.h"

/* `rows` each point at one option. */
void sd_print_help(const struct sd_command *command, const struct sd_option_group *rows,
                   size_t count);
/*
 * Prints a line for each option, for the shells' completion. Its fields are separated by tabs: the
 * name; the letter or "-"; "flag", "file", "text" or the choices between spaces; and the help.
 */
void sd_print_completions(const struct sd_option_group *rows, size_t count);

#endif
