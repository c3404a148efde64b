#include "analyze/run/summary/waits.h"

#include <inttypes.h>

#define NO_RANK SIZE_MAX

/* One collective, over all its ranks. */
struct collective {
    int64_t shortest_ns;
    size_t last_rank;
};

struct set_key {
    int64_t step;
    uint32_t communicator, op;
};

/* The calls of one op on one communicator in one step. Their order matches them across ranks. */
struct call_set {
    struct set_key key;
    SD_VEC(struct collective) collectives;
    size_t rank, next; /* the rank being walked, and its next collective */
    size_t members;
    bool uneven;
};

struct membership {
    size_t latest_rank, ranks;
};

/* Caches the set to which a profile's latest call of one shape belonged. */
struct recent {
    uint32_t step, set_plus_one;
};

struct matching {
    const struct sd_coverage *coverage;
    struct sd_names keys;
    SD_VEC(struct call_set) sets;
    struct membership *memberships; /* by communicator name */
    size_t working_ranks;
    struct sd_straggler *by_rank;
    sd_call_visitor *visit; /* NULL while the collectives are being found */
    void *context;
};

/* With these ops, no rank can finish before all have begun. */
static bool waits_for_all(enum sd_op op)
{
    return op != SD_OP_SEND_RECV && op != SD_OP_BROADCAST && op != SD_OP_REDUCE;
}

static uint32_t find_set(struct matching *matching, struct set_key key, size_t rank)
{
    uint32_t number = sd_names_add(&matching->keys, &key, sizeof key);
    if (number == matching->sets.len)
        sd_push(&matching->sets, (struct call_set){key, .rank = NO_RANK});
    if (key.communicator != SD_NO_NAME && !matching->visit) {
        struct membership *membership = &matching->memberships[key.communicator];
        membership->ranks += !membership->ranks || membership->latest_rank != rank;
        membership->latest_rank = rank;
    }
    return number;
}

static void leave(struct call_set *set)
{
    set->uneven |= set->rank != NO_RANK && set->next != set->collectives.len;
    set->rank = NO_RANK;
    set->next = 0;
}

static void attend(struct call_set *set, size_t rank, int64_t ns)
{
    set->members += set->next == 0;
    if (set->next == set->collectives.len) {
        set->uneven |= set->members > 1;
        sd_push(&set->collectives, (struct collective){INT64_MAX, rank});
    }
    struct collective *collective = &set->collectives.at[set->next++];
    if (ns < collective->shortest_ns)
        *collective = (struct collective){ns, rank};
}

static int64_t wait_in(struct matching *matching, struct call_set *set, size_t rank, int64_t ns)
{
    if (set->uneven || set->members < 2)
        return SD_UNKNOWN;
    const struct collective *collective = &set->collectives.at[set->next++];
    struct sd_straggler *last = &matching->by_rank[collective->last_rank];
    last->late_calls += collective->last_rank == rank;
    sd_add(&last->wait_ns, ns - collective->shortest_ns);
    return ns - collective->shortest_ns;
}

static struct call_set *set_of(struct matching *matching, const struct sd_profile *profile,
                               const int64_t *call, size_t rank, struct recent *recent)
{
    const struct sd_call_shape *shape = &profile->shapes.at[call[SD_CALL_SHAPE]];
    uint32_t step = (uint32_t)call[SD_CALL_STEP];
    if (matching->working_ranks < 2 || !waits_for_all(shape->op) || shape->is_fused)
        return NULL;
    if (!recent->set_plus_one || recent->step != step) {
        struct set_key key = {profile->steps->at[step].number, shape->communicator, shape->op};
        *recent = (struct recent){step, find_set(matching, key, rank) + 1};
    }
    struct call_set *set = &matching->sets.at[recent->set_plus_one - 1];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it misses that `recent` starts zeroed */
    if (set->rank != rank) {
        leave(set);
        set->rank = rank;
    }
    return set;
}

static void walk_profile(struct matching *matching, const struct sd_profile *profile, size_t rank)
{
    struct recent *recent = sd_alloc(profile->shapes.len, sizeof *recent);
    SD_EACH_ROW (cursor, &profile->calls) {
        const int64_t *call = cursor.row;
        if (!sd_covers(matching->coverage, profile, (uint32_t)call[SD_CALL_STEP]))
            continue;
        struct call_set *set = set_of(matching, profile, call, rank, &recent[call[SD_CALL_SHAPE]]);
        if (matching->visit) {
            int64_t wait = set ? wait_in(matching, set, rank, call[SD_CALL_NS]) : SD_UNKNOWN;
            matching->visit(matching->context, profile, call, wait);
        } else if (set) {
            attend(set, rank, call[SD_CALL_NS]);
        }
    }
    free(recent);
}

static void walk(struct matching *matching)
{
    const struct sd_run *run = matching->coverage->run;
    for (size_t rank = 0; rank < run->ranks.len; rank++)
        for (size_t i = 0; i < run->ranks.at[rank].count; i++)
            walk_profile(matching, &run->profiles.at[run->ranks.at[rank].first + i], rank);
}

static void warn_of_uneven(const struct call_set *set, struct sd_summary *summary)
{
    char *when = set->key.step == SD_UNKNOWN ? sd_strdup("")
                                             : sd_format(", first in step %" PRId64, set->key.step);
    sd_warn(&summary->warnings, SD_WARN_UNEQUAL_COLLECTIVES,
            "the ranks hold unequal numbers of %s calls%s: work may be missing, and those calls "
            "name no late rank",
            sd_op_name(set->key.op), when);
    free(when);
}

static void close_sets(struct matching *matching, struct sd_summary *summary)
{
    const struct call_set *first_uneven = NULL;
    SD_EACH (set, &matching->sets) {
        uint32_t communicator = set->key.communicator;
        leave(set);
        set->uneven |=
            set->members < (communicator == SD_NO_NAME ? matching->working_ranks
                                                       : matching->memberships[communicator].ranks);
        /* Outside the steps of a window, ranks start and stop recording at different calls. */
        bool matters = set->key.step != SD_UNKNOWN || !summary->gpu.steps;
        if (set->uneven && matters && (!first_uneven || set->key.step < first_uneven->key.step))
            first_uneven = set;
    }
    if (first_uneven)
        warn_of_uneven(first_uneven, summary);
}

static int worst_first(const void *left, const void *right)
{
    const struct sd_straggler *a = left, *b = right;
    return a->wait_ns != b->wait_ns ? SD_ORDER(b->wait_ns, a->wait_ns) : SD_ORDER(a->rank, b->rank);
}

/* A rank is late if it causes three times the wait of any other, and 1% of all GPU time. */
static void rank_stragglers(const struct matching *matching, struct sd_summary *summary)
{
    const struct sd_run *run = matching->coverage->run;
    int64_t matched = 0;
    for (size_t i = 0; i < run->ranks.len; i++)
        matched += matching->by_rank[i].late_calls;
    for (size_t i = 0; i < run->ranks.len && matched; i++) {
        matching->by_rank[i].rank = run->ranks.at[i].number;
        if (run->ranks.at[i].has_work)
            sd_push(&summary->stragglers, matching->by_rank[i]);
    }
    sd_sort(&summary->stragglers, worst_first);
    const struct sd_straggler *worst = summary->stragglers.at;
    summary->has_late_rank = summary->stragglers.len > 1 && worst->late_calls >= 3 &&
                             worst->wait_ns / 3 > worst[1].wait_ns &&
                             worst->wait_ns > summary->gpu.span_ns / 100;
}

/* Counts the ranks that should take part in collectives. A spare GPU of a process does not. */
static size_t count_peers(const struct sd_run *run)
{
    size_t peers = 0;
    SD_EACH (rank, &run->ranks) {
        const struct sd_profile *own = &run->profiles.at[rank->first];
        bool shares_process = own->identity.lane > 0 ||
                              (rank < sd_last(&run->ranks) && own[rank->count].identity.lane > 0);
        peers += rank->has_work && (own->calls.count || !shares_process);
    }
    return peers;
}

void sd_find_waits(const struct sd_coverage *coverage, sd_call_visitor *visit, void *context,
                   struct sd_summary *summary)
{
    const struct sd_run *run = coverage->run;
    struct matching matching = {coverage, .working_ranks = count_peers(run)};
    matching.memberships = sd_alloc(sd_names_count(&run->names), sizeof *matching.memberships);
    matching.by_rank = sd_alloc(run->ranks.len, sizeof *matching.by_rank);
    walk(&matching);
    close_sets(&matching, summary);
    matching.visit = visit;
    matching.context = context;
    walk(&matching);
    rank_stragglers(&matching, summary);
    SD_EACH (set, &matching.sets)
        sd_vec_free(&set->collectives);
    sd_vec_free(&matching.sets);
    sd_names_free(&matching.keys);
    free(matching.memberships);
    free(matching.by_rank);
}
