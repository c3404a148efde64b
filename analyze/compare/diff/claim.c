#include "analyze/compare/diff/claim.h"

#include <math.h>
#include <strings.h>

enum {
    CTA_POLICY_ZERO = 2
};

bool sd_asks_for_zero_cta(struct sd_side side)
{
    const char *policy = sd_side_fact(side, "NCCL_CTA_POLICY");
    return policy && (strcasestr(policy, "ZERO") || (strtol(policy, NULL, 0) & CTA_POLICY_ZERO));
}

static void add_if_changed(struct sd_side control, struct sd_side arm, enum sd_claim_kind kind,
                           const char *setting, sd_claims *claims)
{
    const char *value = sd_side_fact(arm, setting), *before = sd_side_fact(control, setting);
    if (value && (!before || strcasecmp(value, before) != 0))
        sd_push(claims, (struct sd_claim){kind, .setting = setting, .value = value});
}

/* The zero-CTA policy also covers all-to-all, which is checked if the job has no all-gather. */
static void add_zero_cta(struct sd_side arm, sd_claims *claims)
{
    struct sd_claim gather = {SD_CLAIM_PATH, SD_OP_ALL_GATHER, SD_PATH_COPY_ENGINE,
                              "NCCL_CTA_POLICY", sd_side_fact(arm, "NCCL_CTA_POLICY")};
    struct sd_claim exchange = gather;
    exchange.op = SD_OP_ALL_TO_ALL;
    bool only_exchanges =
        !sd_weigh_claim(&gather, arm).source && sd_weigh_claim(&exchange, arm).source;
    sd_push(claims, only_exchanges ? exchange : gather);
}

void sd_list_claims(struct sd_side control, struct sd_side arm, const char *arm_name,
                    const sd_expectations *expectations, sd_claims *claims)
{
    for (size_t i = 0; expectations && i < expectations->len; i++) {
        const struct sd_expectation *expected = &expectations->at[i];
        if (!expected->arm || !arm_name || sd_same(expected->arm, arm_name))
            sd_push(claims, (struct sd_claim){SD_CLAIM_PATH, expected->op, expected->path});
    }
    if (claims->len)
        return;
    if (sd_asks_for_zero_cta(arm) && !sd_asks_for_zero_cta(control))
        add_zero_cta(arm, claims);
    add_if_changed(control, arm, SD_CLAIM_PROTOCOL, "NCCL_PROTO", claims);
    add_if_changed(control, arm, SD_CLAIM_ALGORITHM, "NCCL_ALGO", claims);
}

/* Settings say `CollnetDirect` where traces say `COLLNET_DIRECT`. */
static bool same_method(struct sd_slice listed, const char *method)
{
    listed = sd_slice_trim(listed);
    size_t at = 0;
    for (; *method; method++)
        if (*method != '_' && (at == listed.len || strncasecmp(&listed.at[at++], method, 1) != 0))
            return false;
    return at == listed.len;
}

/* Checks a method against one list: `LL,LL128`, or `^LL` for all but those. */
static bool list_allows(struct sd_slice list, const char *method)
{
    list = sd_slice_trim(list);
    bool excludes = sd_slice_starts(list, "^");
    for (const char *at = list.at + excludes, *end = list.at + list.len; at < end;) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        const char *stop = comma ? comma : end;
        if (same_method((struct sd_slice){at, (size_t)(stop - at)}, method))
            return !excludes;
        at = stop + 1;
    }
    return excludes;
}

enum ruling {
    UNCONCERNED,
    ALLOWED,
    RULED_OUT
};

/* NCCL reads `;`-separated lists, each for the op before its `:` or for all. The last one wins. */
static enum ruling rule_on(const char *setting, enum sd_op op, const char *method)
{
    enum ruling ruling = UNCONCERNED;
    for (const char *at = setting; *at;) {
        struct sd_slice entry = {at, strcspn(at, ";")};
        const char *colon = memchr(at, ':', entry.len);
        size_t prefix = colon ? (size_t)(colon - at) + 1 : 0;
        if (!colon || sd_op_in((struct sd_slice){at, prefix}) == op)
            ruling = list_allows((struct sd_slice){at + prefix, entry.len - prefix}, method)
                         ? ALLOWED
                         : RULED_OUT;
        at += entry.len + (at[entry.len] == ';');
    }
    return ruling;
}

static enum ruling rule_on_group(const struct sd_claim *claim, const struct sd_collective *group)
{
    if (claim->kind == SD_CLAIM_PATH) {
        if (group->op != claim->op)
            return UNCONCERNED;
        return group->path_calls[claim->path] ? ALLOWED : RULED_OUT;
    }
    const char *method = claim->kind == SD_CLAIM_PROTOCOL ? group->protocol : group->algorithm;
    bool is_tuned = group->op != SD_OP_SEND_RECV && group->op != SD_OP_ALL_TO_ALL;
    return method && is_tuned ? rule_on(claim->value, group->op, method) : UNCONCERNED;
}

static void add_calls(struct sd_evidence *evidence, enum ruling ruling, int64_t calls,
                      int64_t bytes)
{
    if (ruling == UNCONCERNED)
        return;
    double known_bytes = bytes < 0 ? NAN : (double)bytes;
    evidence->calls += (double)calls;
    evidence->bytes += known_bytes;
    if (ruling == ALLOWED) {
        evidence->calls_as_claimed += (double)calls;
        evidence->bytes_as_claimed += known_bytes;
    }
}

static struct sd_evidence weigh_traces(const struct sd_claim *claim, struct sd_side side)
{
    struct sd_evidence evidence = {"trace"};
    double rank_steps = 0;
    for (size_t i = 0; i < side.count; i++) {
        const struct sd_summary *run = side.runs[i];
        SD_EACH (group, &run->call_groups)
            add_calls(&evidence, rule_on_group(claim, group), group->calls, group->bytes);
        rank_steps += run->gpu.steps || !run->gpu.ranks ? (double)run->gpu.rank_steps : NAN;
    }
    evidence.calls_per_step = rank_steps > 0 ? evidence.calls / rank_steps : NAN;
    return evidence;
}

static void weigh_log(const struct sd_claim *claim, const struct sd_logged_calls *logged,
                      struct sd_evidence *evidence)
{
    if (claim->kind == SD_CLAIM_PATH) {
        for (enum sd_path path = 0; path < SD_PATHS; path++)
            add_calls(evidence, path == claim->path ? ALLOWED : RULED_OUT,
                      logged->calls[claim->op][path], logged->bytes[claim->op][path]);
        return;
    }
    SD_EACH (method, &logged->methods) {
        const char *name = claim->kind == SD_CLAIM_PROTOCOL ? method->protocol : method->algorithm;
        add_calls(evidence, rule_on(claim->value, method->op, name), method->calls, method->bytes);
    }
}

struct sd_evidence sd_weigh_claim(const struct sd_claim *claim, struct sd_side side)
{
    struct sd_evidence evidence = weigh_traces(claim, side);
    if (evidence.calls > 0)
        return evidence;
    evidence = (struct sd_evidence){"log", .calls_per_step = NAN};
    for (size_t i = 0; i < side.count; i++)
        weigh_log(claim, &side.runs[i]->log.logged_calls, &evidence);
    if (evidence.calls == 0)
        evidence.source = NULL;
    return evidence;
}
