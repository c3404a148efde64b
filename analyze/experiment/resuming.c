#include "analyze/experiment/resuming.h"

#include "analyze/experiment/progress.h"

static bool is_finished(const struct sd_wave *wave)
{
    SD_EACH (entry, &wave->runs)
        if (!entry->finished)
            return false;
    return true;
}

static int discard_damaged(const struct sd_plan *plan, struct sd_ledger *ledger, int64_t number,
                           struct sd_error *err)
{
    struct sd_store store = sd_ledger_store(ledger);
    SD_EACH (run, &ledger->waves.at[number - 1].runs) {
        struct sd_run_name name = {run->arm, number};
        char *path = sd_store_run_path(store, name);
        char *fault = sd_plan_arm(plan, run->arm) ? sd_store_log_fault(path) : NULL;
        bool is_spoiled = run->is_damaged || fault;
        free(fault);
        free(path);
        if (!is_spoiled)
            continue;
        sd_tell("wave %lld: %s is run again, since its %s", (long long)number, run->arm,
                run->is_damaged ? "outcome is damaged" : "log was cut short");
        if (sd_store_discard(store, name, err) < 0)
            return -1;
        sd_outcome_free(&run->outcome);
        run->finished = run->is_damaged = false;
    }
    return 0;
}

int sd_discard_damaged_runs(const struct sd_plan *plan, struct sd_ledger *ledger,
                            struct sd_error *err)
{
    for (size_t i = 0; i < ledger->waves.len; i++) {
        ledger->waves.at[i].in_queue &= !is_finished(&ledger->waves.at[i]);
        if (discard_damaged(plan, ledger, (int64_t)i + 1, err) < 0)
            return -1;
    }
    return sd_ledger_save(ledger, err);
}

/* Queued waves come first, so that no error in another wave can leave their jobs behind. */
int64_t sd_next_unfinished_wave(const struct sd_ledger *ledger)
{
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < ledger->waves.len; i++)
            if ((pass || ledger->waves.at[i].in_queue) && !is_finished(&ledger->waves.at[i]))
                return (int64_t)i + 1;
    return 0;
}

int64_t sd_last_of_batch(const struct sd_plan *plan, const struct sd_ledger *ledger, int64_t first)
{
    const struct sd_wave *wave = &ledger->waves.at[first - 1];
    int64_t last = first;
    for (; plan->parallel > 1 && last < (int64_t)ledger->waves.len; last++) {
        const struct sd_wave *next = &ledger->waves.at[last];
        if (is_finished(next) || next->in_queue != wave->in_queue || next->mode != wave->mode)
            break;
    }
    return last;
}
