#include "analyze/launch/settings/values.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <strings.h>

#include "formats/base/text.h"
#include "formats/wire/kept_settings.h"

enum {
    LONGEST_SHOWN = 60,
    LISTS_BY_OP_SINCE = 24,
    POLICY_ZERO_SINCE = 28,
    POLICY_WORDS_SINCE = 29,
    /* The last release whose words are known. */
    WORDS_UNTIL = 30,
};

struct check {
    const char *name;
    const char *value;
    const struct sd_variable *variable;
    int release;
    sd_findings *findings;
};

SD_PRINTF(4, 5)
static void report(const struct check *check, enum sd_level level, const char *code,
                   const char *format, ...)
{
    struct sd_text rest = {0};
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(&rest, format, arguments);
    va_end(arguments);
    sd_find(check->findings, check->name, level, code, "%s=%.*s%s %s", check->name, LONGEST_SHOWN,
            check->value, strlen(check->value) > LONGEST_SHOWN ? "..." : "", rest.at);
    free(rest.at);
}

static bool is_listed(const char *word, const char *const *words, bool any_case)
{
    for (; *words; words++)
        if ((any_case ? strcasecmp(word, *words) : strcmp(word, *words)) == 0)
            return true;
    return false;
}

/* The number that a person reads in text such as 8M, 1e6, 010, "4" or true; else NAN. */
static double meant_number(const char *text)
{
    static const char *const yes[] = {"true", "yes", "on", "enable", "enabled", NULL};
    static const char *const no[] = {"false", "no", "off", "disable", "disabled", NULL};
    static const char *const unit_ends[] = {"", "B", "iB", NULL};
    static const char units[] = "KMG";
    if (is_listed(text, yes, true) || is_listed(text, no, true))
        return is_listed(text, yes, true);
    char *rest;
    const char *digits = text + strspn(text, "\"'");
    double number = strtod(digits, &rest);
    if (rest == digits)
        return NAN;
    rest += strspn(rest, " \"'");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit && is_listed(rest + 1, unit_ends, true))
        return ldexp(number, 10 * (int)(unit - units + 1));
    return *rest ? NAN : number;
}

static void report_misread(const struct check *check, long long number)
{
    double meant = meant_number(check->value);
    if (meant == (double)number)
        report(check, SD_NOTE, SD_WARN_SETTING_MISREAD,
               "is read as %lld only because NCCL ignores the rest; write %lld", number, number);
    else if (meant == floor(meant) && fabs(meant) < 0x1p53)
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD, "is read as %lld; write %.0f", number,
               meant);
    else
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD,
               "is read as %lld; NCCL takes a plain integer", number);
}

static void check_number(const struct check *check, long long number)
{
    const struct sd_variable *variable = check->variable;
    bool has_preset =
        variable->preset && (!check->release || check->release >= variable->preset_since);
    if ((number < 0 && number == variable->automatic) ||
        (has_preset && number == strtoll(variable->preset, NULL, 10)))
        report(check, SD_NOTE, SD_WARN_SETTING_DEFAULT, "is the default, so it changes nothing");
    else if (variable->multiple_of && number > 0 && number % variable->multiple_of)
        report(check, SD_ERROR, SD_WARN_SETTING_OUT_OF_RANGE,
               "is not a multiple of %d, so NCCL uses its maximum instead", variable->multiple_of);
    else if (variable->most && (number < variable->least || number > variable->most))
        report(check, SD_ERROR, SD_WARN_SETTING_OUT_OF_RANGE, "is outside %lld to %lld%s%s",
               (long long)variable->least, (long long)variable->most, variable->beyond ? "; " : "",
               variable->beyond ? variable->beyond : "");
}

/* NCCL calls strtoll with base 0, and never looks at what is left over. */
static void check_integer(const struct check *check)
{
    char *rest;
    errno = 0;
    long long number = strtoll(check->value, &rest, 0);
    bool overflows = errno != 0;
    bool is_octal = !strpbrk(check->value, "xX") && number != strtoll(check->value, NULL, 10);
    if (overflows)
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD, "is too large, so NCCL uses the default");
    else if (rest == check->value || rest[strspn(rest, " \t\r\n")] || is_octal)
        report_misread(check, number);
    else
        check_number(check, number);
}

static bool check_word(const struct check *check, const char *word, const char *const *words,
                       const char *effect)
{
    enum sd_value_kind kind = check->variable->kind;
    if (is_listed(word, words, kind != SD_VALUE_EXACT_WORD && kind != SD_VALUE_LEVEL))
        return true;
    struct sd_suggestion near = {.typed = word};
    struct sd_text remedy = {0};
    for (const char *const *known = words; *known; known++)
        sd_suggest(&near, *known);
    if (strpbrk(word, " \t\r"))
        sd_text_puts(&remedy, "leave out the white space");
    else if (near.best)
        sd_text_printf(&remedy, "did you mean %s?", near.best);
    else
        for (const char *const *known = words; *known; known++)
            sd_text_printf(&remedy, "%s%s", known == words ? "the known values are " : ", ",
                           *known);
    report(check, check->release > WORDS_UNTIL && !near.best ? SD_WARNING : SD_ERROR,
           SD_WARN_SETTING_MISREAD, "%s: NCCL does not know '%.*s'; %s", effect, LONGEST_SHOWN,
           word, remedy.at);
    free(remedy.at);
    return false;
}

static bool check_list(const struct check *check, char *list, const char *separators,
                       const char *effect)
{
    char *rest = NULL;
    for (char *word = strtok_r(list, separators, &rest); word;
         word = strtok_r(NULL, separators, &rest))
        if (!check_word(check, word, check->variable->words, effect))
            return false;
    return true;
}

/* As in "Ring,Tree;allreduce:^Tree". */
static void check_lists_by_op(const struct check *check, char *text)
{
    static const char *const ops[] = {"Broadcast",     "Reduce",    "AllGather",
                                      "ReduceScatter", "AllReduce", NULL};
    bool is_old = check->release && check->release < LISTS_BY_OP_SINCE;
    const char *effect = is_old ? "is partly ignored" : "stops the job";
    if (is_old && strpbrk(text, ":;")) {
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD, "names operations, which needs NCCL 2.%d",
               LISTS_BY_OP_SINCE);
        return;
    }
    char *rest = NULL;
    for (char *entry = strtok_r(text, ";", &rest); entry; entry = strtok_r(NULL, ";", &rest)) {
        char *colon = strchr(entry, ':');
        char *list = colon ? colon + 1 : entry;
        if (colon) {
            *colon = '\0';
        } else if (entry != text) {
            report(check, SD_ERROR, SD_WARN_SETTING_MISREAD,
                   "%s: each list after a semicolon needs an operation, as in allreduce:%s", effect,
                   check->variable->words[0]);
            return;
        }
        if ((colon && !check_word(check, entry, ops, effect)) ||
            !check_list(check, list + (*list == '^'), ",", effect))
            return;
    }
}

/* The policy overrides a communicator's own, so 0 is not the same as unset. */
static void check_policy(const struct check *check, char *text)
{
    bool is_number = isdigit((unsigned char)*text);
    bool knows_words = !check->release || check->release >= POLICY_WORDS_SINCE;
    if (is_number && (*text > '2' || text[1 + strspn(text + 1, " \t\r")]))
        report(check, SD_ERROR, SD_WARN_SETTING_OUT_OF_RANGE,
               "is none of 0 (default), 1 (efficiency) and 2 (zero)");
    else if (*text == '2' && check->release && check->release < POLICY_ZERO_SINCE)
        report(check, SD_ERROR, SD_WARN_SETTING_OUT_OF_RANGE, "needs NCCL 2.%d", POLICY_ZERO_SINCE);
    else if (!is_number && !knows_words)
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD,
               "is read as 0 before NCCL 2.%d; write 1 for efficiency or 2 for zero",
               POLICY_WORDS_SINCE);
    else if (!is_number && check_list(check, text, "|", "is ignored") && !check->release)
        report(check, SD_NOTE, SD_WARN_SETTING_MISREAD,
               "is read as 0 before NCCL 2.%d; a digit works there too", POLICY_WORDS_SINCE);
}

static void check_text(const struct check *check)
{
    size_t len = strlen(check->value);
    char last = check->value[len - 1];
    if (last == '\r')
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD,
               "ends in a carriage return; save the file that sets it with Unix line ends");
    else if (len > 1 && last == *check->value && strchr("\"'", last))
        report(check, SD_ERROR, SD_WARN_SETTING_MISREAD, "has its quotes as part of the value");
}

static void check_by_kind(const struct check *check, char *scratch)
{
    switch (check->variable->kind) {
    case SD_VALUE_TEXT:
        check_text(check);
        break;
    case SD_VALUE_INTEGER:
        check_integer(check);
        break;
    case SD_VALUE_WORD:
    case SD_VALUE_EXACT_WORD:
    case SD_VALUE_LEVEL:
        if (check->variable->kind != SD_VALUE_LEVEL || !isdigit((unsigned char)*scratch))
            check_word(check, scratch, check->variable->words, "is ignored");
        break;
    case SD_VALUE_LIST:
        check_list(check, scratch + (*scratch == '^'), ",", "is partly ignored");
        break;
    case SD_VALUE_BY_OP:
        check_lists_by_op(check, scratch);
        break;
    case SD_VALUE_POLICY:
        check_policy(check, scratch);
        break;
    }
}

void sd_lint_value(const struct sd_assignment *setting, const struct sd_variable *variable,
                   int release, sd_findings *findings)
{
    /* Findings quote the value. */
    if (sd_argument_is_secret(NULL, setting->value))
        return;
    char *scratch = sd_strdup(setting->value);
    check_by_kind(&(struct check){setting->name, setting->value, variable, release, findings},
                  scratch);
    free(scratch);
}
