#include "collect/cadence.h"

#include "formats/wire/arms.h"

enum {
    STEADY_STEPS = 3,
    /* A kind of call keeps its place for so many irregular steps, in case it settles again. */
    GRACE_STEPS = 8,
    /* A kind that slips this soon, this often in a row, and moves few bytes, is left to NCCL. */
    SOON_STEPS = 32,
    MOST_SLIPS = 2,
    FEW_BYTES_ONE_IN = 10,
};

#define EACH_KIND(kind, cadence)                                                                   \
    for (struct sd_call_kind *kind = (cadence)->kinds;                                             \
         (kind) < (cadence)->kinds + (cadence)->kind_count; (kind)++)

static bool is_steady(const struct sd_call_kind *kind)
{
    return kind->in_last_step && kind->like_steps >= STEADY_STEPS && kind->slips < MOST_SLIPS;
}

bool sd_cadence_enter_turn(struct sd_cadence *cadence, uint32_t turn)
{
    if (turn == cadence->turn)
        return false;
    bool follows = turn == cadence->turn + 1;
    cadence->turn = turn;
    EACH_KIND(kind, cadence)
    {
        uint64_t calls = follows ? kind->in_this_step : 0;
        kind->like_steps = calls == kind->in_last_step ? kind->like_steps + 1 : 1;
        kind->in_last_step = calls;
        kind->in_this_step = 0;
        if (is_steady(kind))
            kind->steady_turn = turn;
    }
    return true;
}

static bool is_same(struct sd_call_count a, struct sd_call_count b)
{
    return a.per_step == b.per_step && a.position == b.position;
}

static struct sd_call_count fitting_count(const struct sd_call_kind *kind, uint32_t turn)
{
    if (is_steady(kind))
        return (struct sd_call_count){kind->in_last_step, turn * kind->in_last_step};
    bool has_grace = turn - kind->steady_turn < GRACE_STEPS && kind->slips < MOST_SLIPS;
    return has_grace ? kind->agreed : (struct sd_call_count){0};
}

/*
 * A small all-reduce that the job also uses for logging would otherwise call for a vote every few
 * steps. Large calls are what the arms are about, so they are realigned however often they slip.
 */
static void note_slip(struct sd_call_kind *kind, uint32_t turn, double step_bytes)
{
    double bytes = (double)kind->bytes * (double)kind->agreed.per_step;
    bool counts = turn - kind->aligned_turn < SOON_STEPS && bytes * FEW_BYTES_ONE_IN < step_bytes;
    kind->slips = counts ? kind->slips + 1 : 0;
}

static uint64_t hash_of(const struct sd_call_kind *kind)
{
    uint64_t hash = sd_mix(sd_mix(0, (uint64_t)kind->function), kind->bytes);
    return sd_mix(sd_mix(hash, kind->proposed.per_step), kind->proposed.position);
}

bool sd_cadence_propose(struct sd_cadence *cadence, struct sd_proposal *proposal)
{
    uint64_t step_calls = 0, sum = 0;
    double step_bytes = 0;
    bool differs = false;
    EACH_KIND(kind, cadence)
    {
        step_calls += is_steady(kind) ? kind->in_last_step : 0;
        step_bytes += (double)kind->bytes * (double)kind->in_last_step;
        differs |= !is_same(fitting_count(kind, cadence->turn), kind->agreed);
    }
    if (!differs || !step_calls)
        return false;
    EACH_KIND(kind, cadence)
    {
        if (!is_same(fitting_count(kind, cadence->turn), kind->agreed)) {
            if (kind->agreed.per_step)
                note_slip(kind, cadence->turn, step_bytes);
            kind->aligned_turn = cadence->turn;
        }
        kind->proposed = fitting_count(kind, cadence->turn);
        /* A sum, because ranks need not hold the kinds in the same order. */
        sum += kind->proposed.per_step ? hash_of(kind) : 0;
    }
    proposal->from_call = cadence->calls + step_calls;
    proposal->hash = sd_mix(sd_mix(sum, cadence->calls), proposal->from_call);
    return true;
}

void sd_cadence_settle(struct sd_cadence *cadence, bool is_agreed)
{
    EACH_KIND(kind, cadence)
    {
        if (is_agreed)
            kind->agreed = kind->proposed;
        kind->proposed = (struct sd_call_count){0};
    }
}

/* A full table forgets a kind that is in no timetable and has not been called lately. */
static struct sd_call_kind *find_kind(struct sd_cadence *cadence, int function, size_t bytes)
{
    struct sd_call_kind *spare = NULL;
    EACH_KIND(kind, cadence)
    {
        if (kind->bytes == bytes && kind->function == function)
            return kind;
        if (!kind->agreed.per_step && !kind->proposed.per_step && !kind->in_this_step &&
            !kind->in_last_step)
            spare = kind;
    }
    if (cadence->kind_count < SD_MOST_CALL_KINDS)
        spare = &cadence->kinds[cadence->kind_count++];
    if (spare)
        *spare = (struct sd_call_kind){function, bytes};
    return spare;
}

struct sd_timed_call sd_cadence_count(struct sd_cadence *cadence, int function, size_t bytes)
{
    struct sd_call_kind *kind = find_kind(cadence, function, bytes);
    cadence->calls++;
    if (!kind)
        return (struct sd_timed_call){0};
    kind->in_this_step++;
    kind->proposed.position += kind->proposed.per_step > 0;
    if (!kind->agreed.per_step)
        return (struct sd_timed_call){.is_awaited = is_steady(kind)};
    return (struct sd_timed_call){kind, kind->agreed.position++ / kind->agreed.per_step};
}
