#include "analyze/experiment/changes.h"

#include <unistd.h>

#include "analyze/launch/settings/env_file.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"
#include "formats/wire/kept_settings.h"

enum {
    MOST_CHANGES = 1000
};

/* The sweep sets these itself, so that every run is recorded in the same way. */
static const char *const reserved[] = {
    "STEPDIFF_DIR",  "STEPDIFF_RUN_ID",     "STEPDIFF_TRACE_STEPS", "STEPDIFF_ARM",
    "STEPDIFF_WAVE", "STEPDIFF_NO_MEMSETS", "STEPDIFF_SLOT",        "STEPDIFF_JOB",
    "STEPDIFF_OPS",  "STEPDIFF_ARMS",       "STEPDIFF_SITE_TUNER"};

static void insert(sd_changes *changes, const char *name, const char *value, bool extends)
{
    size_t kept = 0;
    SD_EACH (change, changes) {
        if (extends || !sd_same(change->name, name)) {
            changes->at[kept++] = *change;
        } else {
            free(change->name);
            free(change->value);
        }
    }
    changes->len = kept;
    sd_append(changes);
    for (; kept && strcmp(changes->at[kept - 1].name, name) > 0; kept--)
        changes->at[kept] = changes->at[kept - 1];
    changes->at[kept] = (struct sd_change){sd_strdup(name), sd_strdup(value), extends};
}

int sd_changes_add(sd_changes *changes, const char *name, const char *value, bool extends,
                   struct sd_error *err)
{
    if (!*name || name[sd_variable_name_length(name)])
        return sd_fail(err, "'%s' is not the name of a variable", name);
    for (size_t i = 0; i < SD_COUNT(reserved); i++)
        if (sd_same(name, reserved[i]))
            return sd_fail(
                err, "%s is set by the sweep itself, so that every run is recorded in the same way",
                name);
    if (changes->len >= MOST_CHANGES)
        return sd_fail(err, "more than %d variables are changed", MOST_CHANGES);
    insert(changes, name, value, extends);
    return 0;
}

static int add_assignment(sd_changes *changes, const struct sd_assignment *assignment,
                          struct sd_error *err)
{
    if (assignment->needs_shell)
        return sd_fail(
            err,
            "the value of %s needs a shell to expand it; write the value out, or give %s+=VALUE "
            "to extend it",
            assignment->name, assignment->name);
    return sd_changes_add(changes, assignment->name, assignment->value, false, err);
}

static int add_file(sd_changes *changes, const char *name, const char *base, struct sd_error *err)
{
    char *path = base && *name != '/' ? sd_path_join(base, name) : sd_strdup(name);
    sd_assignments assignments = {0};
    int rc = sd_env_file_read(path, &assignments, err);
    for (size_t i = 0; i < assignments.len && rc == 0; i++)
        if (add_assignment(changes, &assignments.at[i], err) < 0)
            rc = sd_fail_within(err, "%s: line %lld", path, (long long)assignments.at[i].line);
    sd_assignments_free(&assignments);
    free(path);
    return rc;
}

int sd_changes_parse(sd_changes *changes, const char *word, const char *base, struct sd_error *err)
{
    if (word[0] == '@' && word[1])
        return add_file(changes, word + 1, base, err);
    size_t len = sd_variable_name_length(word);
    bool extends = word[len] == '+';
    if (!len || word[len + extends] != '=')
        return sd_fail(err, "'%s' is not VAR=VALUE, VAR+=VALUE or @FILE",
                       sd_argument_is_secret(NULL, word) ? SD_WITHHELD : word);
    char *name = sd_slice_dup((struct sd_slice){word, len});
    int rc = sd_changes_add(changes, name, word + len + extends + 1, extends, err);
    free(name);
    return rc;
}

void sd_changes_add_all(sd_changes *changes, const sd_changes *others)
{
    SD_EACH (change, others)
        insert(changes, change->name, change->value, change->extends);
}

void sd_changes_free(sd_changes *changes)
{
    SD_EACH (change, changes) {
        free(change->name);
        free(change->value);
    }
    sd_vec_free(changes);
}

/* Returns what goes between a value and its extension, unless that starts with a separator. */
static const char *separator(const char *name, const char *extension)
{
    if (strchr(" ,:;", *extension))
        return "";
    if (sd_ends_with(name, "PATH") || sd_same(name, "LD_PRELOAD"))
        return ":";
    bool is_list = sd_starts_with(name, "NCCL_") || sd_starts_with(name, "UCX_") ||
                   sd_ends_with(name, "_CONF") || sd_same(name, "TORCH_LOGS");
    return is_list ? "," : " ";
}

char *sd_change_apply(const struct sd_change *change, const char *before)
{
    if (!change->extends)
        return sd_strdup(change->value);
    if (before && *before)
        return sd_format("%s%s%s", before, separator(change->name, change->value), change->value);
    return sd_strdup(change->value + strspn(change->value, " ,:;"));
}

char *sd_changed_value(const sd_changes *changes, const char *name, const char *before)
{
    char *value = sd_strdup(before);
    SD_EACH (change, changes) {
        if (!sd_same(change->name, name))
            continue;
        char *next = sd_change_apply(change, value);
        free(value);
        value = next;
    }
    return value;
}

void sd_changes_resolve(const sd_changes *changes, sd_strings *variables)
{
    SD_EACH (change, changes) {
        char *value = sd_changed_value(changes, change->name, getenv(change->name));
        sd_push(variables, sd_format("%s%s%s", change->name, value ? "=" : "", value ? value : ""));
        free(value);
    }
}

static void add_setting(const sd_changes *changes, const char *name, sd_facts *settings)
{
    char *value = sd_changed_value(changes, name, getenv(name));
    char *entry = sd_format("%s=%s", name, value ? value : "");
    if (sd_setting_is_kept(entry))
        sd_fact_add(settings, name, value);
    free(entry);
    free(value);
}

void sd_changes_settings(const sd_changes *changes, sd_facts *settings)
{
    SD_EACH (change, changes)
        add_setting(changes, change->name, settings);
    for (char **entry = environ; *entry; entry++) {
        char *name = sd_slice_dup((struct sd_slice){*entry, strcspn(*entry, "=")});
        add_setting(changes, name, settings);
        free(name);
    }
}

bool sd_change_is_secret(const struct sd_change *change)
{
    char *entry = sd_format("%s=%s", change->name, change->value ? change->value : "");
    bool is_secret = change->value && sd_argument_is_secret(NULL, entry);
    free(entry);
    return is_secret;
}

void sd_changes_describe(struct sd_text *text, const sd_changes *changes, bool in_full)
{
    SD_EACH (change, changes) {
        sd_text_printf(text, "%s%s%s", text->len ? " " : "", change->value ? "" : "-u ",
                       change->name);
        if (!change->value)
            continue;
        sd_text_puts(text, change->extends ? "+=" : "=");
        if (!in_full && sd_change_is_secret(change))
            sd_text_puts(text, SD_WITHHELD);
        else
            sd_quote_word(text, change->value);
    }
}
