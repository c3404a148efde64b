#include "analyze/experiment/wave.h"

#include <math.h>
#include <signal.h>

#include "analyze/experiment/commits.h"
#include "analyze/experiment/jobs.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/submission.h"
#include "analyze/experiment/supervise.h"
#include "formats/base/files.h"

enum {
    /* Results are looked for this often. A queue is polled less and less often, to spare it. */
    LOOK_EVERY_NS = 200000000,
    LONGEST_POLL_INTERVAL_S = 30,
    /* A controller may restart, but one that has never answered is more likely a mistake. */
    LONGEST_OUTAGE_S = 600,
    FIRST_POLL_TRIES = 3,
    /* A queue that is full although the user has no job in it will stay full. */
    LONGEST_IDLE_LIMIT_S = 15,
    CANCEL_TRIES = 3,
};

struct loop {
    struct sd_wave_jobs all;
    const struct sd_verdict *verdict;
    double began, next_poll;
    double answered;  /* when the launcher last answered a poll */
    double busy;      /* when the user last had a job in the queue */
    int failed_polls; /* in a row */
    bool has_told_of_limit;
};

static void plan_jobs(struct sd_wave_jobs *all, int64_t number)
{
    const struct sd_wave *wave = &all->ledger->waves.at[number - 1];
    size_t width = wave->mode == SD_WAVE_ALLOCATION ? wave->runs.len : 1;
    for (size_t first = 0; first < wave->runs.len; first += width) {
        char *name = sd_format("stepdiff-%s-%lld%s%s", all->ledger->id, (long long)number,
                               width == 1 ? "-" : "", width == 1 ? wave->runs.at[first].arm : "");
        struct sd_wave_job job = {
            .reference = {name, sd_strdup(sd_fact(&wave->handles, name))},
            .wave = number,
            .slot = wave->runs.at[first].slot,
            .first = first,
            .end = first + width,
            .since = sd_seconds_now(),
            .is_inherited = wave->in_queue,
        };
        /* A script's attempt is begun before it is submitted, so without one there is no job. */
        if (all->launcher.fetch_output) {
            if (wave->in_queue && sd_job_due_run(all, &job))
                job.reference.files = sd_job_last_attempt(all, &job);
            job.is_inherited = job.reference.files != NULL;
            /* The ledger may still hold the handle of an earlier attempt. */
            free(job.reference.handle);
            job.reference.handle = NULL;
        }
        job.phase = job.is_inherited ? SD_PHASE_UNCONFIRMED : SD_PHASE_UNSENT;
        sd_push(&all->jobs, job);
    }
}

/* Notes in the ledger whether the queue may hold jobs of the waves, and their handles. */
static int save(const struct sd_wave_jobs *all, bool in_queue, struct sd_error *err)
{
    SD_EACH (job, &all->jobs) {
        struct sd_wave *wave = sd_job_wave(all, job);
        wave->in_queue = in_queue;
        if (job->first == 0)
            sd_facts_free(&wave->handles);
        sd_fact_add(&wave->handles, job->reference.name, in_queue ? job->reference.handle : NULL);
    }
    return sd_ledger_save(all->ledger, err);
}

/* Reports the runs that have finished. Returns how many are still to finish, or -1. */
static int collect_results(const struct loop *loop, struct sd_error *err)
{
    const struct sd_wave_jobs *all = &loop->all;
    int due = 0;
    for (int64_t number = all->first_wave; number <= all->last_wave; number++) {
        for (size_t i = 0; i < all->ledger->waves.at[number - 1].runs.len; i++) {
            struct sd_wave_run *run = &all->ledger->waves.at[number - 1].runs.at[i];
            int rc = sd_ledger_refresh(all->ledger, number, run, err);
            if (rc < 0)
                return -1;
            if (rc > 0)
                sd_tell_of_run(all->plan, all->ledger, loop->verdict, number, run);
            due += !run->finished;
        }
    }
    return due;
}

/* Without --parallel, a queue is given every job at once, and this machine has one slot. */
static bool has_room_for(const struct sd_wave_jobs *all, const struct sd_wave_job *job)
{
    if (all->launcher.has_queue && !sd_job_wave(all, job)->parallel)
        return true;
    SD_EACH (other, &all->jobs)
        if (other->phase != SD_PHASE_UNSENT && other->slot == job->slot)
            return false;
    return true;
}

static bool has_sent_job(const struct sd_wave_jobs *all)
{
    SD_EACH (job, &all->jobs)
        if (job->phase != SD_PHASE_UNSENT)
            return true;
    return false;
}

static int wait_for_room(struct loop *loop, struct sd_error *err)
{
    if (!has_sent_job(&loop->all) && sd_seconds_now() - loop->busy > LONGEST_IDLE_LIMIT_S)
        return -1;
    if (!loop->has_told_of_limit)
        sd_tell("wave %lld: the other jobs are submitted when there is room; %s",
                (long long)loop->all.first_wave, err->message);
    loop->has_told_of_limit = true;
    return 0;
}

static int submit_due_jobs(struct loop *loop, struct sd_error *err)
{
    const struct sd_wave_jobs *all = &loop->all;
    bool has_queue = all->launcher.has_queue;
    SD_EACH (job, &all->jobs) {
        if (job->phase != SD_PHASE_UNSENT || !sd_job_due_run(all, job) || !has_room_for(all, job))
            continue;
        if (has_queue && !sd_job_wave(all, job)->in_queue && save(all, true, err) < 0)
            return -1;
        switch (sd_job_submit(all, job, err)) {
        case SD_SUBMISSION_ACCEPTED:
            if (has_queue && save(all, true, err) < 0)
                return -1;
            break;
        case SD_SUBMISSION_UNCONFIRMED:
            sd_tell("wave %lld: looking for the job in the queue, since %s", (long long)job->wave,
                    err->message);
            return 0;
        case SD_SUBMISSION_QUEUE_FULL:
            return wait_for_room(loop, err);
        case SD_SUBMISSION_REFUSED:
            return -1;
        }
    }
    return 0;
}

static int survive_failed_poll(struct loop *loop, const struct sd_error *err)
{
    const struct sd_wave_jobs *all = &loop->all;
    loop->failed_polls++;
    if (!all->ledger->has_reached_queue && !has_sent_job(all))
        return loop->failed_polls < FIRST_POLL_TRIES ? 0 : -1;
    if (loop->failed_polls == 1)
        sd_tell("wave %lld: trying again for up to %d minutes, since %s",
                (long long)all->first_wave, LONGEST_OUTAGE_S / 60, err->message);
    /* The time of an outage does not count against a job that is not listed. */
    SD_EACH (job, &all->jobs)
        job->since = sd_seconds_now();
    return sd_seconds_now() - loop->answered < LONGEST_OUTAGE_S ? 0 : -1;
}

/* Results are collected after the poll, so that a job which ended well is known to have one. */
static int update_jobs(struct loop *loop, const struct sd_job_status *statuses,
                       struct sd_error *err)
{
    const struct sd_wave_jobs *all = &loop->all;
    int rc = collect_results(loop, err);
    for (size_t i = 0; i < all->jobs.len && rc >= 0; i++)
        rc = sd_job_update(all, &all->jobs.at[i], statuses[i], err);
    return rc < 0 || collect_results(loop, err) < 0 ? -1 : submit_due_jobs(loop, err);
}

static int poll_launcher(struct loop *loop, struct sd_error *err)
{
    const struct sd_wave_jobs *all = &loop->all;
    struct sd_job_reference *references = sd_alloc(all->jobs.len, sizeof *references);
    struct sd_job_status *statuses = sd_alloc(all->jobs.len, sizeof *statuses);
    for (size_t i = 0; i < all->jobs.len; i++)
        references[i] = all->jobs.at[i].reference;
    int rc = all->launcher.poll(&all->launcher, references, all->jobs.len, statuses, err);
    if (rc < 0) {
        rc = survive_failed_poll(loop, err);
    } else {
        all->ledger->has_reached_queue |= all->launcher.has_queue;
        loop->failed_polls = 0;
        loop->answered = sd_seconds_now();
        loop->busy = rc > 0 ? loop->answered : loop->busy;
        rc = update_jobs(loop, statuses, err);
    }
    double now = sd_seconds_now();
    if (all->launcher.has_queue)
        loop->next_poll = now + fmin(all->launcher.shortest_poll_s + (now - loop->began) / 10,
                                     LONGEST_POLL_INTERVAL_S);
    free(statuses);
    free(references);
    return rc;
}

/* Sleeps between looks, and wakes at once when a local job ends. */
static int run_loop(struct loop *loop, struct sd_error *err)
{
    sigset_t child_ended, before;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, &before);
    int due;
    for (;;) {
        bool is_time = sd_seconds_now() >= loop->next_poll;
        due = is_time && poll_launcher(loop, err) < 0 ? -1 : collect_results(loop, err);
        if (due < 0 || (due == 0 && (loop->all.launcher.has_queue || !has_sent_job(&loop->all))))
            break;
        sigtimedwait(&child_ended, NULL, &(struct timespec){0, LOOK_EVERY_NS});
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return due;
}

/*
 * Cancels the jobs that still owe a run. A submission that got no answer may have left a second
 * job, which is cancelled by its name. Returns how many jobs owed a run, or -1.
 */
static int cancel_jobs(const struct sd_wave_jobs *all, struct sd_error *err)
{
    int owing = 0, failures = 0;
    SD_EACH (job, &all->jobs) {
        bool owes = job->phase != SD_PHASE_UNSENT && sd_job_due_run(all, job);
        struct sd_job_reference target = {job->reference.name,
                                          job->unconfirmed ? NULL : job->reference.handle,
                                          job->reference.files};
        while ((owes || job->unconfirmed) && all->launcher.cancel(&all->launcher, target, err) < 0)
            if (++failures == CANCEL_TRIES)
                return -1;
        owing += owes;
    }
    return owing;
}

static int end_waves(const struct sd_wave_jobs *all, int rc, struct sd_error *err)
{
    struct sd_error later, first;
    int cancelled = cancel_jobs(all, &later);
    if (cancelled < 0)
        sd_tell("jobs named stepdiff-%s-* may still be queued, since %s", all->ledger->id,
                later.message);
    if (rc < 0 && cancelled > 0 && all->launcher.has_queue) {
        first = *err;
        sd_error_set(err, "%s; the sweep has cancelled its %d unfinished job%s", first.message,
                     cancelled, sd_plural(cancelled));
    }
    bool in_queue = rc < 0 && cancelled < 0;
    if (all->ledger->waves.at[all->first_wave - 1].in_queue &&
        save(all, in_queue, rc < 0 ? &later : err) < 0)
        return -1;
    return rc;
}

/* Fails a run whose commit does not build, without starting it. */
static int fail_unbuilt(const struct sd_ledger *ledger, struct sd_run_name run, char *failure,
                        struct sd_error *err)
{
    struct sd_outcome outcome = {.failure = failure, .is_unbuilt = true};
    char *attempt = sd_store_begin(sd_ledger_store(ledger), run, err);
    int rc = attempt ? sd_store_finish(sd_ledger_store(ledger), run, attempt, &outcome, err) : -1;
    free(attempt);
    return rc;
}

/* Every commit is built before any run starts, so that no build competes with a run. */
static int build_arms(struct sd_plan *plan, const struct sd_wave_jobs *all, struct sd_error *err)
{
    for (int64_t number = all->first_wave; number <= all->last_wave; number++) {
        SD_EACH (run, &all->ledger->waves.at[number - 1].runs) {
            struct sd_planned_arm *arm = run->finished ? NULL : sd_plan_arm(plan, run->arm);
            if (arm && sd_prepare_arm(plan, arm, err) < 0)
                return -1;
            if (arm && arm->build_failure &&
                fail_unbuilt(all->ledger, (struct sd_run_name){run->arm, number},
                             arm->build_failure, err) < 0)
                return -1;
        }
    }
    return 0;
}

static struct sd_launcher launcher_for(const struct sd_plan *plan, enum sd_wave_mode mode)
{
    struct sd_launcher launcher = mode == SD_WAVE_LOCAL      ? sd_local_launcher
                                  : mode == SD_WAVE_LAUNCHER ? sd_program_launcher
                                                             : sd_slurm_launcher;
    launcher.program = &plan->launcher;
    return launcher;
}

int sd_waves_make(struct sd_plan *plan, struct sd_ledger *ledger, int64_t first, int64_t last,
                  const struct sd_verdict *verdict, struct sd_error *err)
{
    for (int64_t number = first; number <= last; number++)
        if (!ledger->waves.at[number - 1].in_queue)
            sd_place_wave(plan, ledger, number);
    struct loop loop = {
        {plan, ledger, first, last, launcher_for(plan, ledger->waves.at[first - 1].mode)}, verdict};
    char *folder = sd_store_work_path(sd_ledger_store(ledger), "");
    bool is_ready = sd_ledger_save(ledger, err) == 0 && sd_make_directory(folder, err) == 0 &&
                    build_arms(plan, &loop.all, err) == 0;
    free(folder);
    for (int64_t number = first; number <= last; number++)
        plan_jobs(&loop.all, number);
    loop.began = loop.answered = loop.busy = sd_seconds_now();
    int rc = end_waves(&loop.all, is_ready ? run_loop(&loop, err) : -1, err);
    SD_EACH (job, &loop.all.jobs) {
        free(job->reference.name);
        free(job->reference.handle);
        free(job->reference.files);
    }
    sd_vec_free(&loop.all.jobs);
    return rc;
}
