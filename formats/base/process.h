/* Starts other programs. */
#ifndef SD_BASE_PROCESS_H
#define SD_BASE_PROCESS_H

#include <signal.h>

#include "formats/base/error.h"

enum {
    /* As under a shell, a program that cannot be run says why and exits with one of these. */
    SD_STATUS_CANNOT_RUN = 126,
    SD_STATUS_NOT_FOUND = 127,
};

/* Only `command` is required. */
struct sd_process {
    char *const *command;    /* ends with NULL; the program is looked up in PATH */
    sd_strings variables;    /* NAME=VALUE sets a variable for the process, and NAME unsets it */
    const int *streams;      /* its standard input, output and error, in place of ours */
    const sigset_t *blocked; /* the signals that it starts with blocked */
    bool own_session;        /* it has no terminal, and no signal to our group reaches it */
    int death_signal;        /* which it receives when this process ends */
    const char *directory;   /* where it runs, if not where we do */
    unsigned limit_s;        /* after which SIGALRM ends it */
};

/* Returns a copy of the words that ends with NULL, as a command must. */
sd_strings sd_terminated_words(const sd_strings *words);

/* Returns the process's id, or -1. */
pid_t sd_process_start(const struct sd_process *process, struct sd_error *err);

/* Waits for a process, and returns its status as a shell would. Returns -1 for a `pid` of -1. */
int sd_process_wait(pid_t pid);

/*
 * Runs a process with `input` as its standard input. Returns its status as a shell would, or -1.
 * `output` receives a new string: the standard error if the process failed and wrote any, and
 * otherwise the standard output.
 */
int sd_process_run(struct sd_process process, const char *input, char **output,
                   struct sd_error *err);

/*
 * Kills and reaps every child. If this process is a subreaper, that reaches every descendant.
 * Returns false if a child cannot be signalled, or is still running after `seconds`.
 */
bool sd_kill_children(int seconds);

/* Turns a status of waitpid into the exit status, or 128 plus the signal. */
int sd_shell_status(int status);

#endif
