#include "analyze/report/warnings.h"

#include "analyze/report/render/width.h"
#include "formats/base/names.h"

enum {
    MOST_SUBJECTS = 3,
    LONGEST_SUBJECT = 40,
};

/* Any other code bears on the answer, so a new one needs no row here. */
static const struct {
    const char *code;
    enum sd_severity severity;
} severities[] = {
    {SD_WARN_GATE_FAILED, SD_UNDERMINES_ANSWER},
    {SD_WARN_NOT_COMPARABLE, SD_UNDERMINES_ANSWER},
    {SD_WARN_LOSS_DIFFERS, SD_UNDERMINES_ANSWER},
    {SD_WARN_CONTROL_NOT_FINITE, SD_UNDERMINES_ANSWER},
    {SD_WARN_CONTROL_DEFECT, SD_UNDERMINES_ANSWER},
    {SD_WARN_DIFFERENT_MODELS, SD_UNDERMINES_ANSWER},
    {SD_WARN_DIFFERENT_METRICS, SD_UNDERMINES_ANSWER},
    {SD_WARN_DIFFERENT_PROFILERS, SD_UNDERMINES_ANSWER},
    {SD_WARN_SHARED_GPU, SD_UNDERMINES_ANSWER},
    {SD_WARN_ORDER_NOT_RANDOM, SD_UNDERMINES_ANSWER},
    {SD_WARN_NOT_SWITCHED, SD_UNDERMINES_ANSWER},
    {SD_WARN_DIFFERENT_NODES, SD_UNDERMINES_ANSWER},
    {SD_WARN_DIFFERENT_CLOCKS, SD_UNDERMINES_ANSWER},
    {SD_WARN_TRACE_ON_ONE_SIDE, SD_UNDERMINES_ANSWER},
    {SD_WARN_INCOMPLETE_TRACE, SD_UNDERMINES_ANSWER},
    {SD_WARN_RUN_IN_BLOCKS, SD_UNDERMINES_ANSWER},
    {SD_WARN_SAME_ORDER, SD_UNDERMINES_ANSWER},
    {SD_WARN_NO_SHARED_WAVE, SD_UNDERMINES_ANSWER},
    {SD_WARN_WORSE_BY_MEAN, SD_UNDERMINES_ANSWER},
    {SD_WARN_FAILED_RUN, SD_UNDERMINES_ANSWER},
    {SD_WARN_ENDED_BADLY, SD_UNDERMINES_ANSWER},
    {SD_WARN_MISSING_RANKS, SD_UNDERMINES_ANSWER},
    {SD_WARN_COMMIT_BYPASSED, SD_UNDERMINES_ANSWER},
    {SD_WARN_WRAPPER_DROPS_VARIABLES, SD_UNDERMINES_ANSWER},
    {SD_WARN_ARM_ARGUMENTS_LOST, SD_UNDERMINES_ANSWER},
    {SD_WARN_FILES_JOINED, SD_INCIDENTAL},
    {SD_WARN_OPS_STEPS, SD_INCIDENTAL},
    {SD_WARN_NOT_A_RUN, SD_INCIDENTAL},
    {SD_WARN_UNESCAPED_QUOTES, SD_INCIDENTAL},
    {SD_WARN_NO_MEMSETS, SD_INCIDENTAL},
    {SD_WARN_DRIVER_MEMORY_PARTIAL, SD_INCIDENTAL},
    {SD_WARN_SWEEP_SECRET_CHANGED, SD_INCIDENTAL},
};

static enum sd_severity severity_of(const char *code)
{
    for (size_t i = 0; i < SD_COUNT(severities); i++)
        if (sd_same(severities[i].code, code))
            return severities[i].severity;
    return SD_BEARS_ON_ANSWER;
}

/* A group's code points into its first warning, so the codes' addresses give their order. */
static int most_severe_first(const void *left, const void *right)
{
    const struct sd_warning_group *a = left, *b = right;
    return a->severity != b->severity ? SD_ORDER(a->severity, b->severity)
                                      : SD_ORDER(a->code, b->code);
}

sd_warning_groups sd_group_warnings(const sd_warnings *warnings)
{
    sd_warning_groups groups = {0};
    struct sd_names codes = {0};
    for (size_t i = 0; warnings && i < warnings->len; i++) {
        const struct sd_warning *warning = &warnings->at[i];
        uint32_t number = sd_intern(&codes, warning->code);
        if (number >= groups.len)
            sd_push(&groups, (struct sd_warning_group){warning->code, severity_of(warning->code)});
        sd_push(&groups.at[number].messages, warning->message);
    }
    sd_names_free(&codes);
    sd_sort(&groups, most_severe_first);
    return groups;
}

void sd_warning_groups_free(sd_warning_groups *groups)
{
    SD_EACH (group, groups)
        sd_vec_free(&group->messages);
    sd_vec_free(groups);
}

/* Returns the arm or run that a message begins with, as in "runs/a/1: ..."; or an empty slice. */
static struct sd_slice subject_of(const char *message)
{
    size_t len = strcspn(message, " ");
    return (struct sd_slice){message, len > 1 && message[len - 1] == ':' ? len - 1 : 0};
}

static void add_other_subjects(struct sd_text *text, const struct sd_warning_group *group,
                               size_t shown)
{
    struct sd_names seen = {0};
    struct sd_slice first = subject_of(group->messages.at[shown]);
    sd_names_add(&seen, first.at, first.len);
    for (size_t i = shown + 1, others = 0; i < group->messages.len && others <= MOST_SUBJECTS;
         i++) {
        struct sd_slice subject = subject_of(group->messages.at[i]);
        if (!subject.len || sd_names_add(&seen, subject.at, subject.len) <= others)
            continue;
        char *name = sd_slice_dup(subject);
        if (++others > MOST_SUBJECTS)
            sd_text_puts(text, " and others");
        else
            sd_text_printf(text, "%s%s", others == 1 ? ", for " : ", ", name);
        free(name);
    }
    sd_names_free(&seen);
}

/* Adds printable text, in which longer words than `width`, such as paths, lose their middle. */
static void add_abridged(struct sd_text *text, const char *words, size_t width)
{
    char *printable = sd_printable(words);
    for (char *rest = printable; rest;) {
        char *word = sd_abridged(strsep(&rest, " "), width);
        sd_text_printf(text, "%s%s", word, rest ? " " : "");
        free(word);
    }
    free(printable);
}

/* A long message loses the middle of its paths first. If it is then cut, its code follows it. */
static void add_shortened(struct sd_text *text, const char *message, const char *code, size_t width)
{
    struct sd_text abridged = {0};
    add_abridged(&abridged, message, strlen(message) > width ? LONGEST_SUBJECT : SIZE_MAX);
    char *cut = sd_truncated(abridged.at, width);
    sd_text_puts(text, cut);
    if (!sd_same(cut, abridged.at))
        sd_text_printf(text, " (%s)", code);
    free(cut);
    free(abridged.at);
}

char *sd_describe_warning(const struct sd_warning_group *group, size_t place, bool is_last,
                          size_t width)
{
    struct sd_text text = {0};
    add_shortened(&text, group->messages.at[place], group->code, width);
    if (is_last && place + 1 < group->messages.len) {
        struct sd_text subjects = {0};
        sd_text_printf(&text, " (and %zu more like it", group->messages.len - place - 1);
        sd_text_puts(&subjects, "");
        add_other_subjects(&subjects, group, place);
        add_abridged(&text, subjects.at, LONGEST_SUBJECT);
        free(subjects.at);
        sd_text_puts(&text, ")");
    }
    return sd_text_take(&text);
}

char *sd_list_warning_codes(const sd_warning_groups *groups, size_t first)
{
    struct sd_text text = {0};
    for (size_t i = first; i < groups->len; i++) {
        sd_text_printf(&text, "%s%s", i > first ? ", " : "", groups->at[i].code);
        if (groups->at[i].messages.len > 1)
            sd_text_printf(&text, " (%zu)", groups->at[i].messages.len);
    }
    return sd_text_take(&text);
}
