/* Did an arm that took turns inside a run change anything? Its recordings hold the evidence. */
#include <math.h>
#include <strings.h>

#include "analyze/compare/verdict/judging.h"
#include "formats/base/words.h"

static struct sd_arm_use sum_up(const struct sd_measurements *all, size_t arm)
{
    struct sd_arm_use sum = {0};
    SD_EACH (run, &all->arms.at[arm].usable) {
        const struct sd_arm_use *use = &all->runs.at[*run].use;
        sum.kind = use->kind;
        sum.has_tuner |= use->has_tuner;
        sum.steps += use->steps;
        sum.steps_that_asked += use->steps_that_asked;
        sum.changed += use->changed;
        sum.unchanged += use->unchanged;
        sum.excluded += use->excluded;
        sum.left_alone += use->left_alone;
        sum.bypassed += use->bypassed;
        sum.described += use->described;
        sum.as_asked += use->as_asked;
        sum.ops_as_asked |= use->ops_as_asked;
        sum.ops_otherwise |= use->ops_otherwise;
        sum.control_described += use->control_described;
        sum.control_as_asked += use->control_as_asked;
    }
    return sum;
}

static double share(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : NAN;
}

static struct sd_engagement engagement_of_job(const struct sd_arm_use *use)
{
    struct sd_engagement result = {.share = NAN, .control_share = NAN, .byte_share = NAN};
    /* A job may ask just once for a whole block, so any question in a scored step is enough. */
    if (use->steps_that_asked > 0) {
        result.engaged = SD_ENGAGED_YES;
        result.evidence = "trace";
        if (use->steps_that_asked < use->steps)
            result.finding = sd_format("The job asked for its arm in only %lld of %lld steps.",
                                       (long long)use->steps_that_asked, (long long)use->steps);
        return result;
    }
    result.engaged = SD_ENGAGED_NO;
    result.evidence = "trace";
    result.finding = sd_strdup("The job never asked for its arm in these steps.");
    result.cause = sd_strdup("An arm without settings is the job's to carry out: call "
                             "stepdiff.arm() or stepdiff_arm() in every step, outside any "
                             "compiled function.");
    return result;
}

static char *why_tuner_changed_nothing(const struct sd_arm_use *use, const char *refusal)
{
    if (refusal)
        return sd_format("Switching was refused: %s.", refusal);
    if (!use->has_tuner)
        return sd_strdup("NCCL never loaded the tuner: the job made no communicator, or its NCCL "
                         "is older than 2.22.");
    if (use->excluded > 0)
        return sd_strdup("NCCL excludes what the arm asks for, on this hardware or by the job's "
                         "own NCCL_ALGO or NCCL_PROTO.");
    if (use->changed + use->unchanged > 0)
        return sd_strdup("The control already runs this way, so the arm had nothing to change.");
    if (use->left_alone > 0)
        return sd_strdup(
            "Only calls that every step makes can be switched safely, and it has none.");
    if (use->bypassed > 0)
        return sd_strdup("Its calls bypass NCCL's tuner, as graph replays, copy engines and "
                         "symmetric kernels do; an ordinary sweep can still test the setting.");
    return sd_strdup("Its steps made no collective call that NCCL tunes.");
}

static char *what_ran(const struct sd_arm_use *use)
{
    struct sd_text text = {0};
    if (use->described > 0)
        sd_text_printf(&text,
                       "%lld of %lld calls ran as asked, against %lld of %lld in the control",
                       (long long)use->as_asked, (long long)use->described,
                       (long long)use->control_as_asked, (long long)use->control_described);
    else if (use->changed > 0)
        sd_text_printf(&text,
                       "The tuner switched %lld call%s, though no record shows how NCCL ran them",
                       (long long)use->changed, sd_plural(use->changed));
    else
        sd_text_puts(&text, "The tuner switched no call");
    if (use->bypassed > 0)
        sd_text_printf(&text, "; %lld call%s bypassed the tuner", (long long)use->bypassed,
                       sd_plural(use->bypassed));
    sd_text_puts(&text, ".");
    return sd_text_take(&text);
}

static struct sd_engagement engagement_of_tuner(const struct sd_arm_use *use, const char *refusal)
{
    struct sd_engagement result = {.evidence = "trace",
                                   .share = share(use->as_asked, use->described),
                                   .control_share =
                                       share(use->control_as_asked, use->control_described),
                                   .byte_share = NAN,
                                   .finding = what_ran(use)};
    bool has_engaged = use->changed > 0 && !(result.share <= result.control_share);
    result.engaged = has_engaged ? SD_ENGAGED_YES : SD_ENGAGED_NO;
    if (!has_engaged)
        result.cause = why_tuner_changed_nothing(use, refusal);
    return result;
}

static const sd_strings *settings_of(const struct sd_measurements *all, const char *arm)
{
    static const sd_strings none;
    SD_EACH (setup, &all->setups)
        if (sd_same(setup->arm, arm))
            return &setup->settings;
    return &none;
}

/* Returns VAR=VALUE for some ops only, in NCCL's syntax: NCCL_ALGO=allreduce:Tree. */
static char *restrict_to(unsigned ops, const char *setting)
{
    const char *value = strchr(setting, '=') + 1;
    struct sd_text text = {0};
    sd_text_add(&text, setting, (size_t)(value - setting));
    for (enum sd_op op = 0; op < SD_OPS; op++) {
        if (!(ops & 1U << op))
            continue;
        sd_text_puts(&text, ops & ((1U << op) - 1) ? ";" : "");
        for (const char *letter = sd_tuned_function(op); *letter; letter++)
            sd_text_printf(&text, "%c", sd_lower(*letter));
        sd_text_printf(&text, ":%s", value);
    }
    return text.at;
}

/*
 * The tuner passes over a call that cannot run as asked, but a variable does not: NCCL_ALGO=Tree
 * fails every all-gather, and NCCL_PROTO=LL128 forces a protocol that NCCL excluded as unsafe. So a
 * setting is restricted to the ops on which it was seen to work. Returns NULL if there are none.
 */
static char *safe_form_of(const char *setting, const struct sd_arm_use *use)
{
    bool is_algorithm = sd_starts_with(setting, "NCCL_ALGO=");
    if (!is_algorithm && !sd_starts_with(setting, "NCCL_PROTO="))
        return sd_strdup(setting);
    unsigned ops = use->ops_as_asked & ~(use->excluded > 0 ? use->ops_otherwise : 0);
    bool can_restrict = ops && !strchr(setting, ':');
    if (use->excluded > 0)
        return can_restrict ? restrict_to(ops, setting) : NULL;
    /* Ring serves every op. Any other algorithm could fail a call outside the steps. */
    bool needs_restriction = is_algorithm && strcasecmp(setting, "NCCL_ALGO=Ring") != 0;
    return needs_restriction && can_restrict ? restrict_to(ops, setting) : sd_strdup(setting);
}

static void find_safe_settings(const sd_strings *settings, struct sd_arm *arm)
{
    SD_EACH (setting, settings) {
        char *safe = safe_form_of(*setting, &arm->use);
        if (!safe) {
            sd_strings_free(&arm->settings_to_adopt);
            return;
        }
        sd_push(&arm->settings_to_adopt, safe);
    }
}

void sd_check_switching(const struct sd_verdict *verdict, struct sd_arm *arm)
{
    struct sd_engagement *known = &arm->diff->engagement;
    arm->use = sum_up(verdict->measured, arm->number);
    if (arm->use.kind == SD_ARM_OF_TABLE)
        return;
    struct sd_engagement found = arm->use.kind == SD_ARM_OF_JOB
                                     ? engagement_of_job(&arm->use)
                                     : engagement_of_tuner(&arm->use, verdict->measured->refusal);
    const sd_strings *settings = settings_of(verdict->measured, arm->name);
    find_safe_settings(settings, arm);
    /* What the user expects with --expect is the finer test of an arm that was carried out. */
    if (known->expected && !known->asked_by && found.engaged == SD_ENGAGED_YES) {
        sd_engagement_free(&found);
        return;
    }
    struct sd_text asked_by = {0};
    SD_EACH (setting, settings)
        sd_text_printf(&asked_by, "%s%s", asked_by.len ? " " : "", *setting);
    found.asked_by = asked_by.at;
    found.expected = sd_strdup(known->asked_by ? known->expected : found.asked_by);
    sd_engagement_free(known);
    *known = found;
}
