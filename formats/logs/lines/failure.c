/* Signs that a job crashed or was stopped. Healthy logs say "error" and "timeout" all the time. */
#include "formats/logs/scan.h"

#define SIGNS(ROW)                                                                                 \
    ROW("CUDA out of memory", "ran out of GPU memory", CAUSE)                                      \
    ROW("HIP out of memory", "ran out of GPU memory", CAUSE)                                       \
    ROW("RESOURCE_EXHAUSTED", "ran out of GPU memory", CAUSE)                                      \
    ROW("oom-kill", "ran out of host memory", CAUSE)                                               \
    ROW("oom_kill", "ran out of host memory", CAUSE)                                               \
    ROW("caught collective operation timeout", "hung in a collective", CAUSE)                      \
    ROW("DistBackendError", "crashed with an NCCL error", CAUSE)                                   \
    ROW("Test NCCL failure", "failed with an NCCL error", CAUSE)                                   \
    ROW("Test CUDA failure", "failed with a CUDA error", CAUSE)                                    \
    ROW("Loss is NaN", "diverged", CAUSE)                                                          \
    ROW("Loss is Inf", "diverged", CAUSE)                                                          \
    ROW("Traceback (most recent call last)", "crashed with a Python traceback", CRASH)             \
    ROW("failed (exitcode: ", "lost a worker", CRASH)                                              \
    ROW("CANCELLED AT", "was cancelled", STOP)

/* Python prints a traceback after these, and carries on. */
#define HARMLESS "Exception ignored", "--- Logging error ---", "Error in atexit._run_exitfuncs"
#define CHAINED "the above exception"

enum {
    /*
     * How many lines after such a message its traceback may come, since other ranks log in between.
     */
    HARMLESS_REACH = 200
};

enum gravity {
    NONE,
    STOP, /* its steps are still good */
    CRASH,
    CAUSE,
};

#define SIGN(marker, what, gravity) {marker, what, gravity},
#define MARKER(marker, what, gravity) marker,

static const struct sign {
    const char *marker, *what;
    enum gravity gravity;
} signs[] = {SIGNS(SIGN)};

struct state {
    const struct sign *worst; /* since the latest step */
    int64_t line;
    int64_t harmless, harmless_line; /* tracebacks that were announced and have not come yet */
    bool was_harmless;               /* the latest traceback */
};

static bool is_harmless(const struct sd_scan *scan, struct state *state, struct sd_slice line)
{
    static const char *const announcements[] = {HARMLESS};
    if (scan->line - state->harmless_line > HARMLESS_REACH)
        state->harmless = 0;
    bool announces = state->was_harmless && sd_slice_find(line, CHAINED);
    for (size_t i = 0; i < SD_COUNT(announcements); i++)
        announces |= sd_slice_find(line, announcements[i]) != NULL;
    if (announces) {
        state->harmless++;
        state->harmless_line = scan->line;
    } else if (sd_slice_find(line, "Traceback (")) {
        state->was_harmless = state->harmless > 0;
        state->harmless -= state->was_harmless;
        return state->was_harmless;
    }
    return false;
}

static void take(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    if (state->line < scan->step_line)
        state->worst = NULL;
    if (is_harmless(scan, state, line))
        return;
    for (const struct sign *sign = signs; sign < signs + SD_COUNT(signs); sign++) {
        /* Workers crash when a scheduler stops them, but that is no fault of theirs. */
        bool outranks = !state->worst ||
                        (sign->gravity > state->worst->gravity && state->worst->gravity != STOP);
        if (outranks && sd_slice_find(line, sign->marker)) {
            state->worst = sign;
            state->line = scan->line;
        }
    }
}

static void finish(struct sd_scan *scan, void *context)
{
    const struct state *state = context;
    struct sd_source *source = scan->book.source;
    if (!state->worst || state->line < scan->step_line)
        return;
    scan->has_content = true;
    char *reason = sd_format("the job %s (line %lld)", state->worst->what, (long long)state->line);
    if (scan->has_finished || (state->worst->gravity == STOP && scan->book.records))
        sd_warn(&source->warnings, SD_WARN_ENDED_BADLY, "%s, after the steps that are used",
                reason);
    else
        sd_fact_add(&source->facts, SD_FACT_FAILURE, reason);
    free(reason);
}

const struct sd_line_format sd_failure_lines = {
    {SIGNS(MARKER) HARMLESS, CHAINED}, sizeof(struct state), take, finish};
