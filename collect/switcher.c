#include "collect/switcher.h"

#include <stdio.h>
#include <stdlib.h>

#include "collect/cadence.h"
#include "collect/guest.h"
#include "collect/nccl_calls.h"
#include "collect/turns.h"
#include "formats/wire/launchers.h"

enum {
    STEPS_BETWEEN_VOTES = 4,
    MOST_VOTES = 1000,
    MOST_LOST_VOTES = 3, /* in a row */
    /* A rank waits for the others for so many of its own steps, beyond the rotation's patience. */
    PATIENT_STEPS = 4,
    /* After so many steps without a regular call, the user is told. */
    IRREGULAR_STEPS = 16,
};

struct sd_switcher {
    char name[40];
    size_t ranks;
    struct sd_cadence cadence;
    int ring_channels;
    uint32_t busy_steps; /* in which the communicator was used */
    uint32_t votes, lost_votes, last_vote_turn;
    bool is_voting, has_given_up;
    /* While voting. */
    struct sd_vote vote;
    uint64_t from_call;
    int proposed_channels;
    int64_t voted_at;
};

static bool open_vote(struct sd_switcher *switcher)
{
    char name[64];
    snprintf(name, sizeof name, "%s-%u", switcher->name, switcher->votes);
    return sd_vote_open(&switcher->vote, name, switcher->ranks);
}

/*
 * Without an id, ranks can be sure that they vote on the same communicator only if it has every
 * process of the job and is the only such one. A second one finds its seats taken.
 */
static bool take_seat(struct sd_switcher *switcher)
{
    struct sd_launcher_rank place = sd_launcher_rank();
    if (!place.world || strtoull(place.world, NULL, 10) != switcher->ranks) {
        sd_refuse("unnamed", "NCCL did not identify a communicator (it does from 2.27, unless "
                             "NCCL_COMM_ID is set), and that one does not have one rank in each "
                             "process that the launcher started");
        return false;
    }
    char seat[32];
    snprintf(seat, sizeof seat, "seat-%s", place.rank);
    bool is_open = open_vote(switcher);
    if (is_open && sd_vote_take_seat(&switcher->vote, seat))
        return true;
    sd_refuse_by_vote(is_open ? SD_VOTE_AMBIGUOUS : SD_VOTE_UNWRITABLE, NULL);
    return false;
}

struct sd_switcher *sd_switcher_new(uint64_t id, size_t ranks)
{
    struct sd_switcher *switcher = ranks > 1 ? calloc(1, sizeof *switcher) : NULL;
    if (!switcher)
        return NULL;
    /* With this variable, NCCL gives different communicators the same id. */
    id = getenv("NCCL_COMM_ID") ? 0 : id;
    snprintf(switcher->name, sizeof switcher->name, "%016llx", (unsigned long long)id);
    switcher->ranks = ranks;
    if (id || take_seat(switcher))
        return switcher;
    free(switcher);
    return NULL;
}

static void propose(struct sd_switcher *switcher, int ring_channels)
{
    uint32_t turn = switcher->cadence.turn;
    bool is_time = switcher->votes ? turn - switcher->last_vote_turn >= STEPS_BETWEEN_VOTES
                                   : turn + 1 >= sd_rotation()->warmup;
    struct sd_proposal proposal;
    if (!is_time || !sd_cadence_propose(&switcher->cadence, &proposal))
        return;
    /* A rank that sees no NVTX ranges would count simulated calls, which the others skip. */
    uint64_t hash = sd_mix(sd_mix(sd_rotation_hash(), proposal.hash), sd_nccl_has_ranges());
    if (open_vote(switcher))
        sd_vote_cast(&switcher->vote, NULL, sd_mix(hash, (uint64_t)ring_channels));
    switcher->is_voting = true;
    switcher->from_call = proposal.from_call;
    switcher->proposed_channels = ring_channels;
    switcher->last_vote_turn = turn;
    switcher->voted_at = sd_steady_now();
    sd_turn_count(SD_TALLY_STRAY);
}

/* Whatever the outcome, the timetable in force stays so until all ranks agree on another. */
static void settle(struct sd_switcher *switcher)
{
    int64_t step_ns = sd_steady_now() - switcher->voted_at;
    enum sd_vote_result outcome = sd_vote_await(
        &switcher->vote, sd_rotation()->patience_ms * SD_MS + PATIENT_STEPS * step_ns);
    bool is_agreed = outcome == SD_VOTE_GO;
    sd_cadence_settle(&switcher->cadence, is_agreed);
    switcher->ring_channels = is_agreed ? switcher->proposed_channels : switcher->ring_channels;
    switcher->lost_votes = is_agreed ? 0 : switcher->lost_votes + 1;
    switcher->is_voting = false;
    bool may_retry = outcome == SD_VOTE_DIFFERENT && switcher->lost_votes < MOST_LOST_VOTES;
    if (!is_agreed && !may_retry)
        sd_refuse_by_vote(outcome, "ranks have different arms, or do not make the same collectives "
                                   "between their step marks");
    switcher->has_given_up = ++switcher->votes == MOST_VOTES || (!is_agreed && !may_retry);
    sd_turn_count(SD_TALLY_STRAY);
}

static void begin_step(struct sd_switcher *switcher, int ring_channels)
{
    if (!switcher->is_voting && !switcher->has_given_up)
        propose(switcher, ring_channels);
    /* A communicator that is used only now and then, as for logging, is no cause for concern. */
    uint32_t expected = sd_rotation()->warmup + IRREGULAR_STEPS;
    if (++switcher->busy_steps == expected && switcher->cadence.turn < 2 * expected &&
        !switcher->votes && !switcher->is_voting)
        sd_refuse("irregular", "a communicator makes different collectives from step to step, as "
                               "with changing shapes, or calls that lag behind the step marks");
}

/* An algorithm's first use connects its transports, so such a step is not scored either. */
static bool spoils_step(struct sd_call_kind *kind, uint32_t arm, uint32_t step_arm)
{
    const struct sd_rotated_arm *arms = sd_rotation()->arms;
    bool is_first = sd_arm_is_tuned(&arms[arm]) && !(kind->used_arms >> arm & 1);
    kind->used_arms |= UINT32_C(1) << arm;
    return is_first ||
           (arm != step_arm && (sd_arm_is_tuned(&arms[arm]) || sd_arm_is_tuned(&arms[step_arm])));
}

struct sd_switch sd_switcher_next(struct sd_switcher *switcher, int function, size_t bytes,
                                  int ring_channels)
{
    const struct sd_rotation *rotation = sd_rotation();
    uint32_t turn = sd_turn(), step_arm = sd_slot_of(rotation, turn).arm;
    if (switcher->is_voting && switcher->cadence.calls == switcher->from_call)
        settle(switcher);
    if (sd_cadence_enter_turn(&switcher->cadence, turn))
        begin_step(switcher, ring_channels);
    struct sd_timed_call call = sd_cadence_count(&switcher->cadence, function, bytes);
    if (!call.kind) {
        if (call.is_awaited && !switcher->has_given_up &&
            sd_arm_is_tuned(&rotation->arms[step_arm]))
            sd_turn_count(SD_TALLY_STRAY);
        return (struct sd_switch){0};
    }
    uint32_t arm = sd_slot_of(rotation, call.turn).arm;
    if (spoils_step(call.kind, arm, step_arm))
        sd_turn_count(SD_TALLY_STRAY);
    return (struct sd_switch){&rotation->arms[arm], switcher->ring_channels};
}
