#include "collect/detail.h"

#include <stdlib.h>
#include <string.h>

#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/session.h"

static atomic_bool is_awaited;
static _Atomic int64_t began; /* 0 unless detail is on */
static void (*_Atomic framework)(int is_on);

void sd_detail_begin(void)
{
    const char *setting = getenv("STEPDIFF_OPS");
    is_awaited = setting && strcmp(setting, "1") == 0;
}

bool sd_detail_is_on(void)
{
    return atomic_load_explicit(&began, memory_order_relaxed) != 0;
}

void sd_detail_follow(void (*follower)(int is_on))
{
    framework = follower;
}

static void tell_framework(bool is_on)
{
    void (*follower)(int) = framework;
    if (follower)
        follower(is_on);
}

static bool start(void)
{
    if (!sd_session_record_every_launch(true)) {
        sd_emit_fact(SD_NATIVE_NO_OPS, "no operators were recorded, because GPU work was not being "
                                       "traced in the steps that --ops chose");
        return false;
    }
    int64_t now = sd_now();
    sd_emit_gap(SD__PB__GAP__CAUSE__DETAILED, now, 0, 0);
    began = now;
    tell_framework(true);
    return true;
}

/* False if they were not under way. */
static bool stop(void)
{
    int64_t since = atomic_exchange(&began, 0);
    if (!since)
        return false;
    sd_emit_gap(SD__PB__GAP__CAUSE__DETAILED, since, sd_now(), 0);
    sd_session_record_every_launch(false);
    return true;
}

void sd_detail_interrupt(void)
{
    if (stop())
        sd_emit_fact(SD_NATIVE_NO_OPS, "fewer than three steps have operators, because the job's "
                                       "own profiler began; --trace-steps can choose other steps");
}

void sd_detail_finish(void)
{
    if (is_awaited)
        sd_emit_fact(SD_NATIVE_NO_OPS,
                     "no operators were recorded, because the job marked too few steps, or none");
}

/* The thread that began the detailed steps ends them, since PyTorch's observers are per thread. */
void sd_detail_enter_step(int64_t place)
{
    static _Thread_local int stops_to_tell;
    bool is_detailed = place >= 0 && place < SD_DETAILED_STEPS;
    if (is_detailed && is_awaited && atomic_exchange(&is_awaited, false)) {
        stops_to_tell = start() ? 2 : 0;
    } else if (!is_detailed && stops_to_tell) {
        stops_to_tell--;
        tell_framework(false);
        stop();
    }
}
