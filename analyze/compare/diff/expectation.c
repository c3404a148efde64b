#include "analyze/compare/diff/expectation.h"

#include <ctype.h>

static bool is_filler(char letter)
{
    return letter == '_' || letter == '-' || letter == ' ';
}

/* `AllGather` and `all-gather` both spell `all_gather`. */
static bool spells(const char *typed, const char *word)
{
    for (;; typed++, word++) {
        while (is_filler(*typed))
            typed++;
        while (is_filler(*word))
            word++;
        if (tolower((unsigned char)*typed) != *word || !*word)
            return !*typed && !*word;
    }
}

static int parse_op(const char *typed, enum sd_op *op, struct sd_error *err)
{
    struct sd_suggestion suggestion = {.typed = typed};
    for (*op = 0; *op < SD_OPS; ++*op) {
        if (spells(typed, sd_op_name(*op)))
            return 0;
        sd_suggest(&suggestion, sd_op_name(*op));
    }
    if (suggestion.best)
        return sd_fail(err, "unknown op '%s'; did you mean '%s'?", typed, suggestion.best);
    return sd_fail(err,
                   "unknown op '%s'; the ops are all_gather, all_reduce, reduce_scatter, "
                   "broadcast, reduce, send_recv, all_to_all and other",
                   typed);
}

static int parse_path(const char *typed, enum sd_path *path, struct sd_error *err)
{
    for (*path = 0; *path < SD_PATHS; ++*path)
        if (spells(typed, sd_path_word(*path)))
            return 0;
    return sd_fail(err, "unknown path '%s'; it is either sm or copy-engine", typed);
}

static int parse(char *text, struct sd_expectation *expectation, struct sd_error *err)
{
    char *equals = strrchr(text, '=');
    if (!equals)
        return sd_fail(err, "'%s' is not OP=PATH, as in all_gather=copy-engine", text);
    *equals = '\0';
    char *colon = strrchr(text, ':');
    if (parse_op(colon ? colon + 1 : text, &expectation->op, err) < 0 ||
        parse_path(equals + 1, &expectation->path, err) < 0)
        return -1;
    expectation->arm = colon ? sd_format("%.*s", (int)(colon - text), text) : NULL;
    return 0;
}

int sd_expectations_add(sd_expectations *expectations, const char *text, struct sd_error *err)
{
    struct sd_expectation expectation;
    char *scratch = sd_strdup(text);
    int rc = parse(scratch, &expectation, err);
    free(scratch);
    if (rc == 0)
        sd_push(expectations, expectation);
    return rc;
}

void sd_expectations_free(sd_expectations *expectations)
{
    SD_EACH (expectation, expectations)
        free(expectation->arm);
    sd_vec_free(expectations);
}
