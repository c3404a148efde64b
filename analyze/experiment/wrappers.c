#include "analyze/experiment/wrappers.h"

#include <fnmatch.h>

#include "formats/io/shell.h"
#include "formats/wire/kept_settings.h"

#define CHECKOUT "each commit's checkout"

/* Lists of words have a blank at each end. */
#define CONTAINER_FLAGS                                                                            \
    " --rm --init --interactive --tty --detach --privileged --read-only --publish-all --quiet "    \
    "--no-healthcheck --oom-kill-disable --sig-proxy --env-host --replace --debug --remote "

static const struct wrapper {
    const char *program;
    bool passes_all;     /* it keeps the environment, but another wrapper may follow it */
    const char *letters; /* the short options that take a value */
    const char *flags;   /* the long options that take none */
    int operands;        /* before the job: a verb and an image, or a host; -1 if `--` ends them */
    const char *naming;  /* the options whose value lists variables to pass on */
    const char *keeping; /* the options that pass all of them on */
    const char *ending;  /* of the --via that does the same */
} wrappers[] = {
    {"docker", false, "acehHlmpuvw", CONTAINER_FLAGS, 2, " -e --env ", "", "sh -c {}"},
    {"podman", false, "acehHlmpuvw", CONTAINER_FLAGS, 2, " -e --env ", " --env-host ", "sh -c {}"},
    {"nerdctl", false, "acehHlmnpuvw", CONTAINER_FLAGS, 2, " -e --env ", "", "sh -c {}"},
    {"ssh", false, "BbcDEeFIiJLlmOoPpQRSWw", "", 1, " -o ", "", "{}"},
    {"kubectl", false, "cfn", " --stdin --tty --quiet --rm --attach --command ", -1, "", "",
     "sh -c {}"},
    {"sudo", false, "CDghpRrTtUu", " --preserve-env --login --non-interactive --set-home ", 0,
     " --preserve-env ", " -E --preserve-env ", "sh -c {}"},
    {"env", true, "CSu", " --ignore-environment ", 0},
    {"nice", true, "n", "", 0},
    {"timeout", true, "ks", " --foreground --preserve-status --verbose ", 1},
};

struct scan {
    const sd_strings *words;
    size_t at;
    const struct wrapper *wrapper;
    sd_strings passed; /* patterns of the variables that this wrapper passes on */
};

static bool is_listed(const char *list, const char *word)
{
    char *padded = sd_format(" %s ", word);
    bool found = list && strstr(list, padded);
    free(padded);
    return found;
}

static void take_option(struct scan *scan, const char *name, const char *value)
{
    if (!value && is_listed(scan->wrapper->keeping, name))
        sd_push(&scan->passed, sd_strdup("*"));
    if (!value || !is_listed(scan->wrapper->naming, name))
        return;
    if (sd_same(name, "-o"))
        value = strncasecmp(value, "SendEnv", strlen("SendEnv")) ? "" : value + strlen("SendEnv=");
    /* NAME=VALUE sets a variable to the same value in every arm, and matches no name. */
    char *list = sd_strdup(value);
    for (char *rest = list, *pattern; (pattern = strsep(&rest, ", "));)
        sd_push(&scan->passed, sd_strdup(pattern));
    free(list);
}

static const char *next_word(struct scan *scan)
{
    return scan->at < scan->words->len ? scan->words->at[scan->at++] : "";
}

static void scan_option(struct scan *scan, const char *word)
{
    if (word[1] == '-') {
        char *name = sd_format("%.*s", (int)strcspn(word, "="), word);
        take_option(scan, name,
                    word[strlen(name)]                      ? word + strlen(name) + 1
                    : is_listed(scan->wrapper->flags, name) ? NULL
                                                            : next_word(scan));
        free(name);
        return;
    }
    for (const char *letter = word + 1; *letter; letter++) {
        bool has_value = strchr(scan->wrapper->letters, *letter);
        take_option(scan, (char[]){'-', *letter, '\0'},
                    !has_value  ? NULL
                    : letter[1] ? letter + 1
                                : next_word(scan));
        if (has_value)
            return;
    }
}

/* Moves past the wrapper's own words. Returns false if the next word is not a wrapper. */
static bool scan_wrapper(struct scan *scan)
{
    scan->wrapper = NULL;
    for (size_t i = 0; i < SD_COUNT(wrappers) && scan->at < scan->words->len; i++)
        if (sd_same(basename(scan->words->at[scan->at]), wrappers[i].program))
            scan->wrapper = &wrappers[i];
    if (!scan->wrapper)
        return false;
    scan->at++;
    for (int operands = scan->wrapper->operands; scan->at < scan->words->len;) {
        const char *word = next_word(scan);
        if (sd_same(word, "--")) {
            operands = SD_MAX(operands, 0);
        } else if (*word == '-') {
            scan_option(scan, word);
        } else if (operands == 0 && word[sd_variable_name_length(word)] != '=') {
            scan->at--;
            break;
        } else if (operands > 0 && !is_listed(" container compose ", word)) {
            operands--;
        }
    }
    return true;
}

static void add_lost(const sd_changes *changes, const sd_strings *passed, sd_strings *lost)
{
    SD_EACH (change, changes) {
        bool is_passed = false;
        SD_EACH (pattern, passed)
            is_passed |= fnmatch(*pattern, change->name, 0) == 0;
        if (!is_passed && !sd_has_word(lost, change->name))
            sd_push(lost, sd_strdup(change->name));
    }
}

/* Returns the wrappers' words as the value of --via, quoted for a shell. */
static char *via_of(const sd_strings *words, size_t count, const char *ending)
{
    struct sd_text via = {0}, quoted = {0};
    for (size_t i = 0; i < count; i++) {
        if (sd_argument_is_secret(i ? words->at[i - 1] : NULL, words->at[i]))
            sd_text_puts(&via, SD_WITHHELD);
        else
            sd_quote_word(&via, words->at[i]);
        sd_text_puts(&via, " ");
    }
    sd_text_puts(&via, ending);
    sd_quote_word(&quoted, via.at);
    free(via.at);
    return quoted.at;
}

void sd_warn_of_wrapper(const struct sd_plan *plan, sd_warnings *warnings)
{
    struct scan scan = {sd_plan_subject(plan)};
    const char *dropper = NULL, *ending = NULL;
    size_t count = 0;
    sd_strings lost = {0};
    while (scan_wrapper(&scan)) {
        if (!scan.wrapper->passes_all) {
            SD_EACH (arm, &plan->arms)
                add_lost(&arm->changes, &scan.passed, &lost);
            /* Only sudo, which has no operands, stays in the working directory. */
            if (scan.wrapper->operands && sd_plan_has_commits(plan) &&
                !sd_has_word(&lost, CHECKOUT))
                sd_push(&lost, sd_strdup(CHECKOUT));
            dropper = dropper || !lost.len ? dropper : scan.wrapper->program;
            ending = scan.wrapper->ending;
            count = scan.at;
        }
        sd_strings_free(&scan.passed);
    }
    if (dropper) {
        struct sd_text names = {0};
        SD_EACH (name, &lost)
            sd_text_printf(&names, "%s%s", names.len ? ", " : "", *name);
        char *via = via_of(scan.words, count, ending);
        sd_warn(warnings, SD_WARN_WRAPPER_DROPS_VARIABLES,
                "%s does not seem to pass on %s, so every arm may run unchanged and be reported as "
                "the same; take those words out of the command and give --via %s",
                dropper, names.at, via);
        free(via);
        free(names.at);
    }
    sd_strings_free(&lost);
}
