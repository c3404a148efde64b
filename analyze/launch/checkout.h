/* Reads the git repository of the working directory, and builds its commits elsewhere. */
#ifndef SD_LAUNCH_CHECKOUT_H
#define SD_LAUNCH_CHECKOUT_H

#include "formats/base/error.h"

/* Runs git with these words, which end with NULL. Returns its output less the last newline. */
char *sd_git(const char *const *words, struct sd_error *err);
/* Returns the full hash of the commit that a revision names, or NULL. */
char *sd_resolve_commit(const char *revision, struct sd_error *err);

struct sd_checkout {
    const char *path; /* absolute */
    const char *commit;
    const sd_strings *build; /* may be empty */
    sd_strings variables;    /* for the build */
    const char *log;         /* of the build */
};

bool sd_checkout_is_built(const struct sd_checkout *checkout);
/* Returns the place in the checkout that corresponds to the working directory, or NULL. */
char *sd_checkout_directory(const struct sd_checkout *checkout, struct sd_error *err);
/*
 * Replaces whatever is at the path by a fresh clone, which borrows the repository's objects and
 * changes nothing in it, and builds that. Returns the build's exit status, or -1.
 */
int sd_checkout_build(const struct sd_checkout *checkout, struct sd_error *err);

#endif
