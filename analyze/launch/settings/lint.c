#include "analyze/launch/settings/lint.h"

#include <strings.h>

#include "analyze/launch/settings/values.h"

enum {
    /* A name that is within this many edits of a real one is taken for a typo. */
    TYPO_EDITS = 2,
    /* The limits of NCCL's socket transport, for one connection. */
    MOST_SOCKET_THREADS = 16,
    MOST_SOCKETS = 64,
};

/* Returns what follows NCCL_ or a typo of that prefix, or NULL for any other name. */
static const char *stem_of(const char *name)
{
    static const char *const prefixes[] = {SD_NCCL_PREFIX, "NCL_",   "NCC_",  "NCLL_",
                                           "NNCL_",        "NCCCL_", "NNCCL_"};
    for (size_t i = 0; i < SD_COUNT(prefixes); i++) {
        size_t len = strlen(prefixes[i]);
        if (strncasecmp(name, prefixes[i], len) == 0 && (i == 0 || sd_find_variable(name + len)))
            return name + len;
    }
    return NULL;
}

static bool is_read(const struct sd_nccl *nccl, const char *name, const struct sd_variable *known)
{
    if (nccl->path)
        return sd_names_find(&nccl->names, name, strlen(name)) != SD_NO_NAME;
    int release = sd_nccl_release(nccl);
    if (!known)
        return false;
    /* If the release is unknown, it is enough that a recent one reads the name. */
    if (!release)
        return !known->until || known->until >= SD_NEWEST_KNOWN_NCCL - 5;
    return release >= known->since && (!known->until || release <= known->until);
}

static struct sd_suggestion nearest_name(const char *stem)
{
    struct sd_suggestion suggestion = {.typed = stem};
    for (const struct sd_variable *variable = sd_variables; variable->name; variable++)
        if (!variable->until)
            sd_suggest(&suggestion, variable->name);
    return suggestion;
}

static void report_other_release(const char *name, const struct sd_variable *known,
                                 const char *reader, int release, sd_findings *findings)
{
    struct sd_text history = {0};
    if (known->until && (!release || release > known->until))
        sd_text_printf(&history, "; it was removed after 2.%d", known->until);
    else if (known->since > release)
        sd_text_printf(&history, "; it needs 2.%d or later", known->since);
    sd_find(findings, name, SD_WARNING, SD_WARN_SETTING_UNKNOWN, "%s is not read by %s%s", name,
            reader, history.at ? history.at : "");
    free(history.at);
}

static void report_unknown(const char *name, const char *reader, bool may_be_newer,
                           sd_findings *findings)
{
    const char *advice = sd_variable_advice(stem_of(name));
    struct sd_suggestion near = nearest_name(stem_of(name));
    bool is_typo = near.best && near.distance <= TYPO_EDITS;
    if (advice)
        sd_find(findings, name, strchr(advice, '?') ? SD_ERROR : SD_WARNING,
                SD_WARN_SETTING_UNKNOWN, "%s is not read by %s; %s", name, reader, advice);
    else if (is_typo || (near.best && !may_be_newer))
        sd_find(findings, name, is_typo ? SD_ERROR : SD_WARNING, SD_WARN_SETTING_UNKNOWN,
                "%s is not read by %s; did you mean " SD_NCCL_PREFIX "%s?", name, reader,
                near.best);
    else if (!may_be_newer)
        sd_find(findings, name, SD_WARNING, SD_WARN_SETTING_UNKNOWN,
                "%s is not read by %s, so it does nothing unless a plugin or the job reads it",
                name, reader);
}

static void report_unread(const char *name, const struct sd_variable *known,
                          const struct sd_nccl *nccl, sd_findings *findings)
{
    int release = sd_nccl_release(nccl);
    char *reader = release ? sd_format("NCCL %s", nccl->version) : sd_strdup("NCCL");
    if (known)
        report_other_release(name, known, reader, release, findings);
    else
        report_unknown(name, reader, !nccl->path && release > SD_NEWEST_KNOWN_NCCL, findings);
    free(reader);
}

static void lint_meaning(const struct sd_assignment *setting, const struct sd_nccl *nccl,
                         sd_findings *findings)
{
    const char *stem = stem_of(setting->name);
    bool has_prefix = sd_starts_with(setting->name, SD_NCCL_PREFIX);
    if (has_prefix && sd_variable_is_foreign(stem))
        return;
    const struct sd_variable *known = has_prefix ? sd_find_variable(stem) : NULL;
    if (!is_read(nccl, setting->name, known))
        report_unread(setting->name, known, nccl, findings);
    else if (known && setting->needs_shell)
        sd_find(findings, setting->name, SD_NOTE, SD_WARN_SETTING_UNCHECKED,
                "%s gets its value from the shell, so only its name was checked", setting->name);
    else if (known && *setting->value)
        sd_lint_value(setting, known, sd_nccl_release(nccl), findings);
}

static long long number_of(const sd_assignments *settings, const char *name)
{
    const char *value = sd_assigned(settings, name);
    return value ? strtoll(value, NULL, 0) : 0;
}

static void lint_bounds(const sd_assignments *settings, const char *name, sd_findings *findings)
{
    static const char *const uppers[] = {"NCCL_MAX_NCHANNELS", "NCCL_MAX_CTAS"};
    if (!sd_same(name, "NCCL_MIN_NCHANNELS") && !sd_same(name, "NCCL_MIN_CTAS"))
        return;
    for (size_t i = 0; i < SD_COUNT(uppers); i++) {
        long long least = number_of(settings, name);
        long long most = number_of(settings, uppers[i]);
        if (most > 0 && least > most)
            sd_find(findings, name, SD_ERROR, SD_WARN_SETTING_CONFLICT,
                    "%s is %lld and %s is %lld, which cannot both hold", name, least, uppers[i],
                    most);
    }
}

static void lint_sockets(const sd_assignments *settings, const char *name, sd_findings *findings)
{
    if (!sd_same(name, "NCCL_NSOCKS_PERTHREAD"))
        return;
    long long sockets = number_of(settings, name);
    long long threads = SD_MIN(number_of(settings, "NCCL_SOCKET_NTHREADS"), MOST_SOCKET_THREADS);
    if (threads > 1 && sockets > MOST_SOCKETS / threads)
        sd_find(findings, name, SD_ERROR, SD_WARN_SETTING_CONFLICT,
                "%s=%lld on %lld threads (NCCL_SOCKET_NTHREADS) is over %d sockets, so NCCL cuts "
                "it to %lld",
                name, sockets, threads, MOST_SOCKETS, MOST_SOCKETS / threads);
}

static void lint_setting(const sd_assignments *settings, const struct sd_assignment *setting,
                         const struct sd_nccl *nccl, sd_findings *findings)
{
    const char *name = setting->name;
    const struct sd_assignment *last = sd_last(settings);
    while (!sd_same(last->name, name))
        last--;
    if (last == setting) {
        if (setting->has_blanks)
            sd_find(findings, name, SD_WARNING, SD_WARN_SETTING_MISREAD,
                    "%s has a blank beside its =, so a shell does not set it", name);
        lint_meaning(setting, nccl, findings);
        lint_bounds(settings, name, findings);
        lint_sockets(settings, name, findings);
    } else if (sd_same(last->file, setting->file) && !last->needs_shell &&
               !sd_same(last->value, setting->value)) {
        sd_find(findings, name, SD_WARNING, SD_WARN_SETTING_OVERRIDDEN,
                "%s is %s in line %lld, so this value does nothing", name,
                last->value ? "set again" : "unset", (long long)last->line);
    }
}

/* NCCL takes `export NCCL_X=1` in its own files for a variable named "export NCCL_X". */
static void lint_conf_name(const struct sd_assignment *setting, sd_findings *findings)
{
    const char *start = strstr(setting->name, SD_NCCL_PREFIX);
    if (!start)
        return;
    char *name = sd_slice_dup((struct sd_slice){start, strcspn(start, " \t")});
    sd_find(findings, name, SD_ERROR, SD_WARN_SETTING_MISREAD,
            "%s is not set: NCCL reads this file itself, and takes only NAME=VALUE, with no "
            "`export` and no blanks",
            name);
    free(name);
}

size_t sd_lint_settings(const sd_assignments *settings, const struct sd_nccl *nccl,
                        sd_findings *findings)
{
    size_t checked = 0;
    SD_EACH (setting, settings) {
        size_t first = findings->len;
        if (setting->file && strpbrk(setting->name, " \t")) {
            lint_conf_name(setting, findings);
        } else if (setting->value && stem_of(setting->name)) {
            lint_setting(settings, setting, nccl, findings);
            checked++;
        }
        for (size_t i = first; i < findings->len && setting->file; i++)
            findings->at[i].place = sd_format("%s:%lld", setting->file, (long long)setting->line);
    }
    return checked;
}

static void warn(const sd_assignments *settings, const struct sd_nccl *nccl, const char *context,
                 sd_warnings *warnings)
{
    sd_findings findings = {0};
    sd_lint_settings(settings, nccl, &findings);
    SD_EACH (finding, &findings) {
        const char *place = finding->place ? finding->place : context;
        if (finding->level != SD_NOTE)
            sd_warn(warnings, finding->code, "%s%s%s", place ? place : "", place ? ": " : "",
                    finding->message);
    }
    sd_findings_free(&findings);
}

void sd_warn_of_settings(const sd_facts *facts, const char *context, sd_warnings *warnings)
{
    struct sd_nccl nccl = {.version = sd_strdup(sd_fact(facts, SD_FACT_NCCL))};
    sd_assignments borrowed = {0};
    SD_EACH (fact, facts)
        sd_push(&borrowed, (struct sd_assignment){fact->name, fact->value});
    warn(&borrowed, &nccl, context, warnings);
    sd_vec_free(&borrowed);
    sd_nccl_free(&nccl);
}

void sd_warn_of_surroundings(const sd_assignments *settings, sd_warnings *warnings)
{
    struct sd_nccl nccl = {0};
    bool any = false;
    SD_EACH (setting, settings)
        any |= stem_of(setting->name) != NULL;
    if (any)
        sd_nccl_find(&nccl);
    warn(settings, &nccl, NULL, warnings);
    sd_nccl_free(&nccl);
}
