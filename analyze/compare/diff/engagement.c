#include "analyze/compare/diff/engagement.h"

#include <math.h>

#include "analyze/compare/diff/claim.h"

/* The first NCCL with copy-engine collectives is 2.28. */
enum {
    FIRST_MINOR_WITH_COPY_ENGINES = 28
};

struct claim_check {
    const struct sd_claim *claim;
    struct sd_side arm;
    struct sd_evidence own, controls;
    struct sd_engagement result;
};

static double share(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static const char *plural_of(enum sd_op op)
{
    static const char *const plurals[SD_OPS] = {
        "all-gathers", "all-reduces",        "reduce-scatters", "broadcasts",
        "reduces",     "sends and receives", "all-to-alls",     "other collectives",
    };
    return plurals[op];
}

static const char *way_of(enum sd_path path)
{
    return path == SD_PATH_SM ? "as kernels" : "on copy engines";
}

static char *describe_claim(const struct sd_claim *claim)
{
    if (claim->kind == SD_CLAIM_PATH)
        return sd_format("%s=%s", sd_op_name(claim->op), sd_path_word(claim->path));
    return sd_format("%s=%s", claim->kind == SD_CLAIM_PROTOCOL ? "protocol" : "algorithm",
                     claim->value);
}

/* "26 all-gathers per step", or "40 all-gathers" where steps are unknown or unlike. */
static char *count_calls(const struct claim_check *check)
{
    const struct sd_claim *claim = check->claim;
    const char *noun = claim->kind == SD_CLAIM_PATH ? plural_of(claim->op) : "collectives";
    double per_step = check->own.calls_per_step;
    if (per_step > 1 && per_step == floor(per_step))
        return sd_format("%.0f %s per step", per_step, noun);
    return sd_format("%.0f %s%s", check->own.calls,
                     sd_same(check->own.source, "log") ? "logged " : "", noun);
}

/* Rounding must not turn a part into all or none. */
static double percent(double part)
{
    return part > 0 && part < 1 ? fmin(fmax(100 * part, 1), 99) : 100 * part;
}

static void add_what_ran(struct sd_text *text, const struct claim_check *check)
{
    const struct sd_claim *claim = check->claim;
    const struct sd_engagement *result = &check->result;
    char *calls = count_calls(check);
    char *way = claim->kind == SD_CLAIM_PATH ? sd_strdup(way_of(claim->path))
                                             : sd_format("as %s asks", result->asked_by);
    if (result->share == 1)
        sd_text_printf(text, "All %s ran %s", calls, way);
    else if (result->share > 0)
        sd_text_printf(text, "Of %s, %.0f%% ran %s", calls, percent(result->share), way);
    else if (claim->kind == SD_CLAIM_PATH)
        sd_text_printf(text, "All %s still ran %s", calls, way_of(!claim->path));
    else
        sd_text_printf(text, "None of %s ran %s", calls, way);
    if (result->share > 0 && result->share < 1 && !isnan(result->byte_share))
        sd_text_printf(text, " (%.0f%% of their bytes)", percent(result->byte_share));
    free(calls);
    free(way);
}

static char *state_finding(const struct claim_check *check)
{
    const struct sd_claim *claim = check->claim;
    const struct sd_engagement *result = &check->result;
    if (!check->own.source && claim->kind == SD_CLAIM_PATH)
        return sd_format("No trace or log shows how its %s ran.", plural_of(claim->op));
    if (!check->own.source)
        return sd_format("No trace or log shows whether %s took effect.", result->asked_by);
    struct sd_text text = {0};
    add_what_ran(&text, check);
    if (result->control_share == 1)
        sd_text_puts(&text,
                     result->share == 1 ? ", as in the control" : "; in the control all did");
    else if (result->control_share > 0)
        sd_text_printf(&text, "; in the control %.0f%% did", percent(result->control_share));
    sd_text_puts(&text, ".");
    return sd_text_take(&text);
}

static bool is_too_old(const char *version)
{
    return version && sd_starts_with(version, "2.") &&
           strtol(version + strlen("2."), NULL, 10) < FIRST_MINOR_WITH_COPY_ENGINES;
}

static char *explain_kernels(const struct claim_check *check)
{
    const char *const buffers = "NCCL uses copy engines only for symmetrically registered buffers";
    const char *version = sd_side_fact(check->arm, SD_FACT_NCCL);
    long long fallbacks = check->result.buffer_fallbacks;
    enum sd_op op = check->claim->op;
    if (op == SD_OP_ALL_REDUCE || op == SD_OP_REDUCE_SCATTER || op == SD_OP_REDUCE)
        return sd_format("Copy engines cannot reduce, so %s always need a kernel.", plural_of(op));
    if (is_too_old(version))
        return sd_format("NCCL %s has no copy-engine collectives; they came with 2.28.", version);
    if (fallbacks)
        return sd_format("The log holds %lld buffer fallback%s. %s.", fallbacks,
                         sd_plural(fallbacks), buffers);
    if (sd_asks_for_zero_cta(check->arm) || check->result.share > 0)
        return sd_format("%s, and otherwise falls back to kernels silently.", buffers);
    return sd_format("%s, and only under the zero-CTA policy (NCCL_CTA_POLICY=2).", buffers);
}

static char *find_cause(const struct claim_check *check)
{
    const struct sd_claim *claim = check->claim;
    const struct sd_engagement *result = &check->result;
    if (!check->own.source && !result->buffer_fallbacks)
        return sd_strdup("To find out, use stepdiff record, or set NCCL_DEBUG=INFO "
                         "NCCL_DEBUG_SUBSYS=ENV,TUNING.");
    if (result->share == 1)
        return result->engaged == SD_ENGAGED_YES
                   ? NULL
                   : sd_strdup(
                         "The control already runs this way, so the change made no difference.");
    if (claim->kind != SD_CLAIM_PATH)
        return sd_format("Either %s did not reach NCCL, or NCCL cannot run these calls that way.",
                         claim->setting);
    if (claim->path == SD_PATH_SM)
        return sd_strdup(
            "The zero-CTA policy is still in force, in the environment or in the code.");
    return explain_kernels(check);
}

static int64_t buffer_fallbacks_per_run(struct sd_side side)
{
    int64_t most = 0;
    for (size_t i = 0; i < side.count; i++)
        most = SD_MAX(most, side.runs[i]->log.logged_calls.buffer_fallbacks);
    return most;
}

static struct sd_engagement check_claim(const struct sd_claim *claim, struct sd_side control,
                                        struct sd_side arm)
{
    struct claim_check check = {claim, arm, sd_weigh_claim(claim, arm),
                                sd_weigh_claim(claim, control)};
    struct sd_engagement *result = &check.result;
    *result = (struct sd_engagement){
        .expected = describe_claim(claim),
        .asked_by = claim->setting ? sd_format("%s=%s", claim->setting, claim->value) : NULL,
        .evidence = check.own.source,
        .share = share(check.own.calls_as_claimed, check.own.calls),
        .control_share = share(check.controls.calls_as_claimed, check.controls.calls),
        .byte_share = share(check.own.bytes_as_claimed, check.own.bytes),
        .buffer_fallbacks = buffer_fallbacks_per_run(arm),
    };
    if (check.own.source)
        result->engaged =
            result->share > fmax(result->control_share, 0) ? SD_ENGAGED_YES : SD_ENGAGED_NO;
    result->finding = state_finding(&check);
    result->cause = find_cause(&check);
    return *result;
}

/* A setting that the control already follows matters less than one that did take effect. */
static int severity(const struct sd_engagement *engagement)
{
    if (engagement->engaged == SD_ENGAGED_NO)
        return engagement->asked_by && engagement->share == 1 ? 0 : 4;
    if (engagement->engaged == SD_ENGAGED_UNKNOWN)
        return engagement->asked_by ? 1 : 3;
    return 2;
}

static void warn_of_doubt(const struct sd_engagement *engagement, sd_warnings *warnings)
{
    if (engagement->engaged == SD_ENGAGED_UNKNOWN && engagement->expected && !engagement->asked_by)
        sd_warn(warnings, SD_WARN_ENGAGEMENT_UNKNOWN,
                "%s could not be checked: no trace or NCCL debug log shows such a call",
                engagement->expected);
    if (engagement->engaged == SD_ENGAGED_YES && isnan(engagement->control_share))
        sd_warn(warnings, SD_WARN_ENGAGEMENT_UNKNOWN,
                "nothing shows whether the control already ran with %s", engagement->expected);
}

static const struct sd_claim *most_severe_of(const sd_claims *claims, struct sd_side control,
                                             struct sd_side arm)
{
    const struct sd_claim *most_severe = NULL;
    int most = -1;
    SD_EACH (claim, claims) {
        struct sd_engagement checked = check_claim(claim, control, arm);
        if (severity(&checked) > most) {
            most_severe = claim;
            most = severity(&checked);
        }
        sd_engagement_free(&checked);
    }
    return most_severe;
}

void sd_check_engagement(struct sd_side control, struct sd_side arm, const char *arm_name,
                         const sd_expectations *expectations, struct sd_engagement *engagement,
                         sd_warnings *warnings)
{
    *engagement = (struct sd_engagement){.share = NAN,
                                         .control_share = NAN,
                                         .byte_share = NAN,
                                         .buffer_fallbacks = buffer_fallbacks_per_run(arm)};
    sd_claims claims = {0};
    sd_list_claims(control, arm, arm_name, expectations, &claims);
    const struct sd_claim *most_severe = most_severe_of(&claims, control, arm);
    if (most_severe)
        *engagement = check_claim(most_severe, control, arm);
    sd_vec_free(&claims);
    warn_of_doubt(engagement, warnings);
}

void sd_engagement_free(struct sd_engagement *engagement)
{
    free(engagement->expected);
    free(engagement->asked_by);
    free(engagement->finding);
    free(engagement->cause);
    *engagement = (struct sd_engagement){0};
}
