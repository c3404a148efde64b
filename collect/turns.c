#include "collect/turns.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/guest.h"
#include "collect/keep.h"
#include "collect/queue.h"
#include "formats/wire/launchers.h"

enum {
    NO_SOURCE = SD__PB__STEP__SOURCE__OPTIMIZER + 1,
    MOST_MARKING_THREADS = 1024,
    MOST_REFUSALS = 16,
};

struct sd_turns {
    atomic_int source; /* the best kind of mark so far; only those are counted */
    _Atomic uint32_t turn;
    _Atomic uint32_t counts[SD_TALLY_KINDS];
};

static struct sd_rotation rotation;
/* Held while a turn ends. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    bool is_on, has_voted;
    atomic_bool job_may_switch;
    uint64_t hash;
    int64_t first_mark;
    struct sd_turns foremost; /* stands in for the threads that mark no steps */
    struct sd_turns threads[MOST_MARKING_THREADS];
    atomic_size_t thread_count;
    const char *_Atomic refusals[MOST_REFUSALS];
} state;

static _Thread_local struct sd_turns *own;

void sd_refuse(const char *code, const char *reason)
{
    char name[64];
    snprintf(name, sizeof name, SD_NATIVE_NOT_SWITCHED "%s", code);
    const char *kept = sd_keep(name);
    for (size_t i = 0; i < MOST_REFUSALS; i++) {
        const char *said = NULL;
        if (atomic_compare_exchange_strong(&state.refusals[i], &said, kept))
            break;
        if (said == kept)
            return;
    }
    sd_emit_fact(name, reason);
    sd_complain("switching between arms was refused: %s", reason);
}

void sd_refuse_by_vote(enum sd_vote_result outcome, const char *different)
{
    if (outcome == SD_VOTE_ABSENT)
        sd_refuse("absent", "a rank did not vote; every rank must be recorded, mark its steps and "
                            "see the same run directory");
    else if (outcome == SD_VOTE_DIFFERENT)
        sd_refuse("different", different);
    else if (outcome == SD_VOTE_AMBIGUOUS)
        sd_refuse("ambiguous", "more ranks took part in a vote than it was for; before NCCL 2.27 "
                               "only one communicator of a run may span the job");
    else
        sd_refuse("unwritable", "ranks cannot vote in the run directory, which must be writable "
                                "and support hard links");
}

/* A forked child begins again, and another thread of its parent may have held the lock. */
void sd_turns_begin(void)
{
    const char *text = getenv(SD_ROTATION_VARIABLE);
    if (!text || !*text)
        return;
    pthread_mutex_init(&lock, NULL);
    memset(&state, 0, sizeof state);
    own = NULL;
    const char *fault = sd_rotation_parse(&rotation, text);
    if (fault) {
        char reason[200];
        snprintf(reason, sizeof reason, SD_ROTATION_VARIABLE " cannot be read: %s", fault);
        sd_refuse("variable", reason);
        return;
    }
    sd_emit_fact(SD_NATIVE_ROTATION, text);
    for (const char *at = text; *at; at++)
        state.hash = sd_mix(state.hash, (unsigned char)*at);
    state.foremost.source = NO_SOURCE;
    state.job_may_switch = !sd_rotation_needs_job(&rotation);
    state.is_on = true;
}

const struct sd_rotation *sd_rotation(void)
{
    return state.is_on ? &rotation : NULL;
}

uint64_t sd_rotation_hash(void)
{
    return state.hash;
}

struct sd_turns *sd_own_turns(void)
{
    if (own || !state.is_on)
        return own;
    size_t index = state.thread_count++;
    if (index < MOST_MARKING_THREADS) {
        own = &state.threads[index];
        own->source = NO_SOURCE;
    }
    return own;
}

/*
 * The job's own arms may differ in their collectives, so all the processes that the launcher
 * started must have the same rotation and count the same kind of step.
 */
static bool processes_agree(int source)
{
    struct sd_launcher_rank place = sd_launcher_rank();
    uint64_t processes = place.world ? strtoull(place.world, NULL, 10) : 1;
    if (processes < 2)
        return true;
    struct sd_vote vote;
    if (sd_vote_open(&vote, "job", processes))
        sd_vote_cast(&vote, place.rank, sd_mix(state.hash, (uint64_t)source));
    int64_t warmup_ns = sd_steady_now() - state.first_mark;
    enum sd_vote_result outcome = sd_vote_await(&vote, rotation.patience_ms * SD_MS + warmup_ns);
    if (outcome != SD_VOTE_GO)
        sd_refuse_by_vote(outcome, "ranks have different arms or different kinds of step marks");
    return outcome == SD_VOTE_GO;
}

/* Marks of a better kind are counted afresh. Returns false for those of a worse kind. */
static bool follow_source(struct sd_turns *turns, int source)
{
    if (source < turns->source) {
        turns->turn = 0;
        turns->source = source;
    }
    return source == turns->source;
}

static struct sd_tally take_tally(struct sd_turns *turns)
{
    struct sd_tally tally = {turns->turn + 1};
    for (size_t kind = 0; kind < SD_TALLY_KINDS; kind++) {
        uint32_t count = atomic_exchange(&turns->counts[kind], 0) +
                         atomic_exchange(&state.foremost.counts[kind], 0);
        tally.of[kind] = (uint16_t)SD_MIN(count, UINT16_MAX);
    }
    /* While arms are switched, the work done here must not depend on the arm: it would be timed. */
    if (state.job_may_switch)
        return tally;
    uint32_t arm = sd_slot_of(&rotation, turns->turn).arm;
    if (arm && !sd_arm_is_tuned(&rotation.arms[arm]))
        tally.of[SD_TALLY_STRAY] = SD_MAX(tally.of[SD_TALLY_STRAY], 1);
    return tally;
}

struct sd_tally sd_turn_end(struct sd_turns *turns, Sd__Pb__Step__Source source)
{
    struct sd_tally tally = {0};
    if (!turns)
        return tally;
    pthread_mutex_lock(&lock);
    if (follow_source(&state.foremost, (int)source) && follow_source(turns, (int)source)) {
        tally = take_tally(turns);
        state.first_mark = state.first_mark ? state.first_mark : sd_steady_now();
        if (tally.turns == rotation.warmup && !state.job_may_switch && !state.has_voted) {
            state.has_voted = true;
            state.job_may_switch = processes_agree((int)source);
        }
        turns->turn = tally.turns;
        state.foremost.turn = SD_MAX(state.foremost.turn, tally.turns);
    }
    pthread_mutex_unlock(&lock);
    return tally;
}

static struct sd_turns *current(void)
{
    return own && own->source == state.foremost.source ? own : &state.foremost;
}

uint32_t sd_turn(void)
{
    return current()->turn;
}

void sd_turn_count(enum sd_tally_kind kind)
{
    current()->counts[kind]++;
}

const char *sd_turn_arm(void)
{
    sd_turn_count(SD_TALLY_ASKED);
    return rotation.arms[state.job_may_switch ? sd_slot_of(&rotation, sd_turn()).arm : 0].name;
}
