#include "collect/steps.h"

#include <pthread.h>

#include "collect/activity.h"
#include "collect/cuda_calls.h"
#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/session.h"
#include "collect/turns.h"
#include "collect/window.h"

enum {
    SOURCES = SD__PB__STEP__SOURCE__OPTIMIZER + 1,
    MOST_OPEN_STEPS = 256,
};

struct open_step {
    uint64_t token; /* 0 in a free slot; otherwise its remainder is the slot's index */
    struct sd_step_event step;
    struct sd_turns *turns; /* of the thread that opened it */
    bool holds_window;
};

/* Open steps belong to the process, since an NVTX range may end on another thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct open_step open_steps[MOST_OPEN_STEPS];
static uint64_t steps_opened;
static int64_t began;

static _Thread_local struct {
    uint64_t token;
    bool holds_window; /* for the step that follows the latest sd_step_end */
    int64_t counts[SOURCES], ends[SOURCES];
} own;

/* A forked child begins again, and another thread of its parent may have held the lock. */
void sd_steps_begin(void)
{
    pthread_mutex_init(&lock, NULL);
    began = sd_now();
    sd_turns_begin();
}

/* With a tick on each side, all work is known to have been launched before or after the mark. */
static int64_t mark_time(void)
{
    sd_activity_tick();
    int64_t now = sd_now();
    sd_activity_tick();
    return now;
}

static struct sd_step_event new_step(Sd__Pb__Step__Source source, int64_t number)
{
    if (number < 0 && source == SD__PB__STEP__SOURCE__JOB)
        source = SD__PB__STEP__SOURCE__COUNTED_JOB;
    if (number < 0 && source == SD__PB__STEP__SOURCE__ANNOTATION)
        source = SD__PB__STEP__SOURCE__COUNTED_ANNOTATION;
    return (struct sd_step_event){number < 0 ? own.counts[source]++ : number, .source = source};
}

static int64_t emit_step(struct sd_step_event step, struct sd_turns *turns)
{
    step.end = mark_time();
    step.tally = sd_turn_end(turns, step.source);
    sd_emit((struct sd_event){SD_EVENT_STEP, .step = step});
    sd_window_step_ended(step.source, step.number);
    return step.end;
}

static void release_own_hold(void)
{
    if (own.holds_window)
        sd_window_release();
    own.holds_window = false;
}

/* If every slot is taken, by threads that never closed their last step, one of those is lost. */
static uint64_t store(struct open_step open)
{
    pthread_mutex_lock(&lock);
    size_t slot = 0;
    while (slot < MOST_OPEN_STEPS && open_steps[slot].token)
        slot++;
    slot = slot < MOST_OPEN_STEPS ? slot : steps_opened % MOST_OPEN_STEPS;
    if (open_steps[slot].token && open_steps[slot].holds_window)
        sd_window_release();
    open.token = ++steps_opened * MOST_OPEN_STEPS + slot;
    open_steps[slot] = open;
    pthread_mutex_unlock(&lock);
    return open.token;
}

uint64_t sd_step_open(Sd__Pb__Step__Source source, int64_t number)
{
    sd_step_close(own.token);
    struct open_step open = {.step = new_step(source, number), .turns = sd_own_turns()};
    if (!sd_source_is_outranked(open.step.source))
        release_own_hold();
    open.holds_window = sd_window_enter_step(open.step.source, open.step.number);
    open.step.thread = sd_cupti_thread();
    open.step.begin = mark_time();
    return own.token = store(open);
}

void sd_step_close(uint64_t token)
{
    struct open_step open = {0}, *slot = &open_steps[token % MOST_OPEN_STEPS];
    pthread_mutex_lock(&lock);
    if (slot->token == token) {
        open = *slot;
        slot->token = 0;
    }
    pthread_mutex_unlock(&lock);
    if (!open.token)
        return;
    emit_step(open.step, open.turns);
    if (open.holds_window)
        sd_window_release();
}

uint64_t sd_step_token(void)
{
    return own.token;
}

void sd_step_end(Sd__Pb__Step__Source source, int64_t number)
{
    struct sd_step_event step = new_step(source, number);
    if (sd_source_is_outranked(step.source))
        return;
    int64_t *end = &own.ends[step.source];
    step.begin = *end ? *end : began;
    step.thread = sd_cupti_thread();
    *end = emit_step(step, sd_own_turns());
    /* An open step of a worse source must not keep the window open against this one. */
    sd_step_close(own.token);
    release_own_hold();
    enum sd_window_phase before = sd_session_phase();
    own.holds_window = sd_window_enter_step(step.source, step.number + 1);
    /* The time that it took to start or stop tracing belongs to no step. */
    if (sd_session_phase() != before)
        *end = mark_time();
}
