/*
 * Errors and warnings are data. A function that can fail takes a `struct sd_error` last and
 * returns -1 or NULL; each layer on the way up may say where it was. Only a command prints them:
 *
 *     rank0.json: byte 4812: a string is longer than 1 MiB
 */
#ifndef SD_BASE_ERROR_H
#define SD_BASE_ERROR_H

#include <stdbool.h>

#include "formats/base/vec.h"
#include "formats/base/warning_codes.h"

/* Callers that treat one failure differently test the kind, and never search the message. */
enum sd_error_kind {
    SD_ERROR_OTHER,
    SD_ERROR_NO_SUCH_METRIC, /* --metric names nothing that the file holds */
    SD_ERROR_DAMAGED,        /* a file of ours is cut, or is not what it should be */
};

struct sd_error {
    enum sd_error_kind kind;
    size_t detail; /* where the message continues after its outermost "CONTEXT: "; else 0 */
    char message[2048];
};

/* Starts a new error, of kind SD_ERROR_OTHER. Adding a prefix keeps the kind. */
SD_PRINTF(2, 3) void sd_error_set(struct sd_error *err, const char *format, ...);
SD_PRINTF(2, 3) void sd_error_prefix(struct sd_error *err, const char *format, ...);
void sd_error_set_errno(struct sd_error *err, const char *what);

static inline int sd_failed(void)
{
    return -1;
}

/* These macros evaluate to -1, in a way that static analysis can see. */
#define sd_fail(err, ...) (sd_error_set(err, __VA_ARGS__), sd_failed())
#define sd_fail_as(err, its_kind, ...)                                                             \
    (sd_error_set(err, __VA_ARGS__), (err)->kind = (its_kind), sd_failed())
/* Puts "CONTEXT: " before an error that is already set. */
#define sd_fail_within(err, ...) (sd_error_prefix(err, __VA_ARGS__), sd_failed())
/* Fails with "WHAT: " and the text for errno, or with that text alone if `what` is NULL. */
#define sd_fail_errno(err, what) (sd_error_set_errno(err, what), sd_failed())

struct sd_warning {
    char code[48]; /* one of warning_codes.h, unless a later release stored it */
    char *message;
};

typedef SD_VEC(struct sd_warning) sd_warnings;

/* Adds a warning, unless the list already holds the same one. */
SD_PRINTF(3, 4) void sd_warn(sd_warnings *warnings, const char *code, const char *format, ...);
/* Copies warnings, each after "CONTEXT: " unless `context` is NULL. */
void sd_warn_all(sd_warnings *warnings, const char *context, const sd_warnings *others);
bool sd_warned(const sd_warnings *warnings, const char *code);
void sd_warnings_free(sd_warnings *warnings);

#endif
