/* Command lines. An option is one table row, from which parsing, --help and completion come. */
#ifndef SD_CLI_OPTIONS_H
#define SD_CLI_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

#include "formats/base/error.h"

/* Stores a value in a field. The caller puts the option's name before any error. */
typedef int sd_taker(void *field, const char *value, struct sd_error *err);

sd_taker sd_take_flag;   /* bool */
sd_taker sd_take_string; /* const char *, borrowed from the command line */
sd_taker sd_take_list;   /* sd_strings; the option may repeat */
sd_taker sd_take_count;  /* int64_t, 0 or more */
sd_taker sd_take_range;  /* const char *, once it is known to be A-B */
sd_taker sd_take_real;   /* double, finite */

/* Parses `A-B`, or `A` alone. */
int sd_parse_range(const char *text, int64_t *first, int64_t *last, struct sd_error *err);

struct sd_option {
    const char *name;  /* without the dashes; NULL ends a table */
    char letter;       /* or 0 */
    const char *value; /* its placeholder in --help; NULL if it takes none */
    const char *help;  /* it lists any choices as "a, b or c", at its start or after a colon */
    sd_taker *take;
    size_t offset; /* of the field within the group's target */
};

struct sd_option_group {
    const struct sd_option *options; /* NULL ends a list */
    void *target;
};

struct sd_arguments {
    const struct sd_option_group *groups;
    /* Gets each operand, in order among the options. NULL if the command takes none. */
    sd_taker *take_operand;
    void *operands;
    /* If set, receives the NULL-terminated words after `--`; otherwise those are operands. */
    char ***command;
};

struct sd_command {
    const char *name;
    const char *about; /* one line, for the list of commands */
    const char *usage; /* what follows the name; one form to a line */
    const char *example;
    /* argv[0] is the command's name. Returns the exit status, or -1 with an error. */
    int (*run)(const struct sd_command *self, int argc, char **argv, struct sd_error *err);
    int error_status; /* with which an error ends the program, if not 2 */
};

/* With --help, prints the help and ends the program, before any value is taken. */
int sd_parse_arguments(const struct sd_command *command, const struct sd_arguments *arguments,
                       int argc, char **argv, struct sd_error *err);

/* Returns the option with its group's target. Its `options` is NULL if there is no such option. */
struct sd_option_group sd_option_named(const struct sd_option_group *groups, const char *name);
/* Takes an option that comes from a file, where a flag is given as yes or no. */
int sd_take_setting(const struct sd_command *command, const struct sd_option_group *groups,
                    const char *name, const char *value, struct sd_error *err);

/* Fails with the problem and the command's usage. */
int sd_fail_usage(const struct sd_command *command, const char *problem, struct sd_error *err);

#endif
