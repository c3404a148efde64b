#pragma GCC visibility push(default)
#include "collect/stepdiff.h"
#pragma GCC visibility pop

#include "collect/devices.h"
#include "collect/guest.h"
#include "collect/queue.h"
#include "collect/session.h"
#include "collect/steps.h"
#include "collect/turns.h"

void stepdiff_step(int64_t number)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_step_end(SD__PB__STEP__SOURCE__JOB, number);
}

void stepdiff_optimizer_step(void)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_step_end(SD__PB__STEP__SOURCE__OPTIMIZER, SD_COUNTED);
}

void stepdiff_step_begin(int64_t number)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_step_open(SD__PB__STEP__SOURCE__ANNOTATION, number);
}

void stepdiff_step_end(void)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_step_close(sd_step_token());
}

const char *stepdiff_arm(void)
{
    SD_KEEP_ERRNO;
    /* The rotation outlasts the recording, since other ranks go on switching. */
    sd_session_is_live();
    return sd_rotation() ? sd_turn_arm() : "control";
}

void stepdiff_allocator_peak(int device, int64_t in_use, int64_t reserved)
{
    SD_KEEP_ERRNO;
    if (device < 0 || !sd_session_is_live())
        return;
    sd_device_is_used((uint32_t)device);
    if (in_use >= 0)
        sd_emit_memory(SD__PB__MEMORY__KIND__ALLOCATOR, (uint32_t)device, in_use);
    if (reserved >= 0)
        sd_emit_memory(SD__PB__MEMORY__KIND__RESERVED, (uint32_t)device, reserved);
}

void stepdiff_rank(int rank, int processes)
{
    SD_KEEP_ERRNO;
    if (!sd_session_is_live())
        return;
    sd_emit_number(SD_NATIVE_FRAMEWORK_RANK, rank);
    sd_emit_number(SD_NATIVE_FRAMEWORK_WORLD, processes);
}

void stepdiff_yield(void)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_session_yield();
}

void stepdiff_resume(void)
{
    SD_KEEP_ERRNO;
    if (sd_session_is_live())
        sd_session_resume();
}

int stepdiff_is_recording(void)
{
    return sd_session_has_begun();
}

void stepdiff_finish(void)
{
    if (sd_session_has_begun())
        sd_session_finish();
}
