#include "analyze/run/ranks.h"

#include <inttypes.h>

#include "formats/base/number_list.h"

/* How far the clocks of two hosts may plausibly disagree. */
#define CLOCK_SLACK_NS INT64_C(2000000000)

static int order_identities(const struct sd_identity *a, const struct sd_identity *b)
{
    if (a->rank != b->rank)
        return SD_ORDER(a->rank, b->rank);
    int order = a->rank != SD_UNKNOWN
                    ? 0
                    : strverscmp(a->process ? a->process : "", b->process ? b->process : "");
    return order ? order : SD_ORDER(a->lane, b->lane);
}

static bool has_steps(const struct sd_profile *profile)
{
    return profile->steps->len > 1 && !profile->steps->are_inferred;
}

static int64_t first_step(const struct sd_profile *profile)
{
    return has_steps(profile) ? profile->steps->at[1].number : SD_UNKNOWN;
}

static int by_rank_and_time(const void *left, const void *right)
{
    const struct sd_profile *a = left, *b = right;
    int order = order_identities(&a->identity, &b->identity);
    if (!order)
        order = SD_ORDER(a->began, b->began);
    return order ? order : SD_ORDER(first_step(a), first_step(b));
}

static bool are_timed(const struct sd_profile *a, const struct sd_profile *b)
{
    return a->began != SD_UNKNOWN && b->began != SD_UNKNOWN;
}

static bool overlap_in_time(const struct sd_profile *a, const struct sd_profile *b, int64_t slack)
{
    return are_timed(a, b) && a->began - slack <= b->ended && b->began - slack <= a->ended;
}

static bool share_steps(const struct sd_profile *a, const struct sd_profile *b)
{
    return has_steps(a) && has_steps(b) && first_step(a) <= sd_last(b->steps)->number &&
           first_step(b) <= sd_last(a->steps)->number;
}

static bool same_process(const struct sd_profile *a, const struct sd_profile *b)
{
    return a->identity.process && sd_same(a->identity.process, b->identity.process);
}

/* Whether two profiles of one rank can be of one job. A rank of a recorded job may restart. */
static bool can_be_windows(const struct sd_profile *a, const struct sd_profile *b, bool one_launch)
{
    if (one_launch)
        return !same_process(a, b) || !overlap_in_time(a, b, 0);
    if (overlap_in_time(a, b, 0))
        return false;
    return has_steps(a) && has_steps(b) ? !share_steps(a, b) : same_process(a, b);
}

static int refuse_twice(const struct sd_profile *profile, struct sd_error *err)
{
    const struct sd_identity *identity = &profile->identity;
    const char *what = has_steps(profile) ? "the same steps of " : "";
    if (identity->rank != SD_UNKNOWN)
        return sd_fail(err, "two traces hold %srank %" PRId64, what, identity->rank);
    return sd_fail(err, "two traces hold %s%s", what,
                   identity->process ? identity->process : "one process");
}

static int group_windows(struct sd_run *run, bool in_doubt, struct sd_error *err)
{
    run->ranks.len = 0;
    SD_EACH (profile, &run->profiles) {
        size_t i = (size_t)(profile - run->profiles.at);
        const struct sd_profile *previous = i ? profile - 1 : NULL;
        bool continues = previous && !order_identities(&previous->identity, &profile->identity);
        if (continues && in_doubt && !can_be_windows(previous, profile, !run->is_window))
            return refuse_twice(profile, err);
        /*
         * Workers that a task starts itself inherit its rank number, but they run at the same time.
         */
        if (!continues || overlap_in_time(previous, profile, 0))
            sd_push(&run->ranks, (struct sd_rank){profile->identity.rank, i});
        sd_last(&run->ranks)->count++;
        sd_last(&run->ranks)->has_work |= sd_profile_has_work(profile);
    }
    return 0;
}

static void number_ranks(struct sd_run *run)
{
    int64_t previous = SD_UNKNOWN;
    bool all_known = true;
    SD_EACH (rank, &run->ranks) {
        if (rank->has_work) {
            all_known &= rank->number != previous;
            previous = rank->number;
        }
    }
    int64_t place = 0;
    SD_EACH (rank, &run->ranks) {
        rank->number = all_known ? rank->number : place;
        place += rank->has_work;
    }
}

static bool ran_with(const struct sd_run *run, const struct sd_rank *rank,
                     const struct sd_profile *other)
{
    for (size_t i = rank->first; i < rank->first + rank->count; i++)
        if (!are_timed(&run->profiles.at[i], other) ||
            overlap_in_time(&run->profiles.at[i], other, CLOCK_SLACK_NS))
            return true;
    return false;
}

/* Without rank numbers, only their times can show that processes belong to one job. */
static int check_unnamed_ranks(const struct sd_run *run, struct sd_error *err)
{
    SD_EACH (rank, &run->ranks) {
        const struct sd_profile *first = run->profiles.at, *own = first + rank->first;
        if (own->identity.rank == SD_UNKNOWN && !same_process(first, own) &&
            !share_steps(first, own) && !ran_with(run, run->ranks.at, own) &&
            !ran_with(run, rank, first))
            return sd_fail(err, "its traces were taken at different times");
    }
    return 0;
}

int sd_find_ranks(struct sd_run *run, bool in_doubt, struct sd_error *err)
{
    sd_sort(&run->profiles, by_rank_and_time);
    if (group_windows(run, in_doubt, err) < 0)
        return -1;
    number_ranks(run);
    return in_doubt && run->is_window ? check_unnamed_ranks(run, err) : 0;
}

/* Lists the ranks below `world` that have no GPU work, unless some rank's number is not known. */
static void list_missing(const struct sd_run *run, int64_t world, struct sd_number_list *missing)
{
    SD_EACH (rank, &run->ranks)
        if (rank->has_work && rank->number != run->profiles.at[rank->first].identity.rank)
            return;
    int64_t next = 0;
    SD_EACH (rank, &run->ranks) {
        if (rank->has_work && rank->number >= next && rank->number < world) {
            sd_list_numbers(missing, next, rank->number - 1);
            next = rank->number + 1;
        }
    }
    sd_list_numbers(missing, next, world - 1);
}

void sd_warn_of_missing_ranks(const struct sd_run *run, sd_warnings *warnings)
{
    long long working = 0;
    SD_EACH (rank, &run->ranks)
        working += rank->has_work;
    const char *fact = sd_fact(&run->facts, SD_FACT_WORLD_SIZE);
    long long world = fact ? strtoll(fact, NULL, 10) : 0;
    if (run->has_trace && working == 0)
        sd_warn(warnings, SD_WARN_NO_GPU_WORK, "the trace holds no GPU work");
    if (working == 0 || world <= working)
        return;
    struct sd_number_list missing = {0};
    list_missing(run, world, &missing);
    char *which = missing.count ? sd_number_list_take(&missing, "rank")
                                : sd_strdup("the others, which the traces do not number,");
    sd_warn(warnings, SD_WARN_MISSING_RANKS,
            "GPU figures cover %lld of the job's %lld ranks; %s may behave differently", working,
            world, which);
    free(which);
}

static bool facts_agree(const struct sd_run *a, const struct sd_run *b, const char *name)
{
    const char *left = sd_fact(&a->facts, name), *right = sd_fact(&b->facts, name);
    return !left || !right || sd_same(left, right);
}

static bool are_peers(const struct sd_profile *a, const struct sd_profile *b, bool one_launch)
{
    if (one_launch || (a->identity.rank != SD_UNKNOWN && b->identity.rank != SD_UNKNOWN))
        return true;
    return are_timed(a, b) ? overlap_in_time(a, b, CLOCK_SLACK_NS) : share_steps(a, b);
}

bool sd_runs_are_one_job(const struct sd_run *a, const struct sd_run *b)
{
    if (!a->has_trace || !b->has_trace || a->is_window != b->is_window ||
        !facts_agree(a, b, SD_FACT_RUN_ID) || !facts_agree(a, b, SD_FACT_WORLD_SIZE))
        return false;
    bool one_launch = sd_fact(&a->facts, SD_FACT_RUN_ID) && sd_fact(&b->facts, SD_FACT_RUN_ID);
    bool related = false;
    SD_EACH (left, &a->profiles) {
        SD_EACH (right, &b->profiles) {
            bool same_rank = !order_identities(&left->identity, &right->identity);
            if (same_rank && !(same_process(left, right) && can_be_windows(left, right, false)))
                return false;
            related |= same_rank || are_peers(left, right, one_launch);
        }
    }
    return related;
}
