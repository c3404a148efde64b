#include "analyze/experiment/jobs.h"

#include <stdio.h>

#include "analyze/experiment/cause.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/submission.h"
#include "analyze/experiment/supervise.h"

enum {
    MOST_RESUBMISSIONS = 3,
    /* How long an accepted job may stay unlisted. Some sites answer squeue from a cache. */
    FIRST_LISTING_WAIT_S = 300,
    /* How long a result may take to show on a network file system after its job has gone. */
    RESULT_WAIT_S = 30,
    /* How long a launcher may fail to give the output of a job that it calls done. */
    OUTPUT_WAIT_S = 600,
};

struct sd_wave *sd_job_wave(const struct sd_wave_jobs *all, const struct sd_wave_job *job)
{
    return &all->ledger->waves.at[job->wave - 1];
}

struct sd_wave_run *sd_job_due_run(const struct sd_wave_jobs *all, const struct sd_wave_job *job)
{
    for (size_t i = job->first; i < job->end; i++)
        if (!sd_job_wave(all, job)->runs.at[i].finished)
            return &sd_job_wave(all, job)->runs.at[i];
    return NULL;
}

struct sd_run_name sd_job_due_name(const struct sd_wave_jobs *all, const struct sd_wave_job *job)
{
    return (struct sd_run_name){sd_job_due_run(all, job)->arm, job->wave};
}

enum sd_submission sd_job_submit(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                                 struct sd_error *err)
{
    enum sd_submission answer = sd_submit(all, job, err);
    job->since = sd_seconds_now();
    if (answer == SD_SUBMISSION_ACCEPTED) {
        job->phase = SD_PHASE_ACCEPTED;
    } else if (answer == SD_SUBMISSION_UNCONFIRMED) {
        job->phase = SD_PHASE_UNCONFIRMED;
        answer = job->unconfirmed++ < MOST_RESUBMISSIONS ? answer : SD_SUBMISSION_REFUSED;
    }
    return answer;
}

static void stop_following(struct sd_wave_job *job)
{
    free(job->reference.handle);
    free(job->reference.files);
    job->reference.handle = job->reference.files = NULL;
    job->phase = SD_PHASE_UNSENT;
    job->is_inherited = false;
}

/* Finishes the job's current run as a failure, with whatever that run has recorded. */
static int fail_run(const struct sd_wave_jobs *all, struct sd_wave_job *job, const char *how,
                    struct sd_error *err)
{
    struct sd_store store = sd_ledger_store(all->ledger);
    struct sd_run_name run = sd_job_due_name(all, job);
    const char *handle = job->reference.handle ? job->reference.handle : job->reference.name;
    struct sd_text failure = {0};
    sd_text_printf(&failure, "its %s job %s %s", all->launcher.name, handle, how);
    char *attempt = sd_store_last_attempt(store, run);
    if (attempt)
        sd_add_cause(&failure, attempt, NULL);
    else
        attempt = sd_store_begin(store, run, err);
    if (job->reference.files)
        sd_add_launchers_lines(&failure, all, job);
    struct sd_outcome outcome = {sd_text_take(&failure), .job = sd_strdup(handle)};
    int rc = attempt ? sd_store_finish(store, run, attempt, &outcome, err) : -1;
    sd_outcome_free(&outcome);
    /* The run's place may be taken by a result that cannot be read. */
    if (rc == 0)
        rc = sd_store_read(store, run, &outcome, err);
    sd_outcome_free(&outcome);
    free(attempt);
    stop_following(job);
    job->losses = 0;
    return rc;
}

/* Fails if the run's last attempt could not keep its log, which more attempts would not fix. */
static int check_last_attempt(const struct sd_wave_jobs *all, const struct sd_wave_job *job,
                              struct sd_error *err)
{
    char *attempt = sd_job_last_attempt(all, job);
    char *fault = attempt ? sd_store_log_fault(attempt) : NULL;
    int rc = fault ? sd_fail(err,
                             "%s: the run's log was cut short (%s), so it does not count; once "
                             "there is room, the same command resumes",
                             attempt, fault)
                   : 0;
    free(fault);
    free(attempt);
    return rc;
}

/* Handles a job that has ended while one of its runs is still due. */
static int update_ended(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                        const struct sd_job_status *status, struct sd_error *err)
{
    const char *arm = sd_job_due_run(all, job)->arm;
    int rc = check_last_attempt(all, job, err);
    if (rc == 0 && !all->launcher.has_queue)
        return sd_fail(err, "the run of %s %s; the same command resumes", arm,
                       *status->word ? "could not be made" : "was interrupted");
    if (rc < 0 && !job->is_inherited)
        return -1;
    if (status->state == SD_JOB_DONE && sd_seconds_now() - job->since < RESULT_WAIT_S)
        return 0;
    /* A script's job is known by its files, so it cannot be mistaken for its successor. */
    if (!job->reference.files)
        job->ended = *status;
    /* Resuming a sweep asks again for any run whose job has ended meanwhile, unless it failed. */
    bool is_wanted_again = job->is_inherited && (rc < 0 || status->state != SD_JOB_FAILED);
    if (is_wanted_again || (status->state == SD_JOB_LOST && job->losses++ < MOST_RESUBMISSIONS)) {
        sd_tell("wave %lld: %s is submitted again", (long long)job->wave, arm);
        stop_following(job);
        return 0;
    }
    char how[128];
    snprintf(how, sizeof how, "ended as %s%s", status->word,
             status->state == SD_JOB_DONE ? ", but left no result" : "");
    return fail_run(all, job, how, err);
}

/* Handles a script that has ended. Its result, if it has one, is in its output. */
static int update_ended_script(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                               const struct sd_job_status *status, struct sd_error *err)
{
    enum sd_collection result = check_last_attempt(all, job, err) < 0
                                    ? SD_COLLECTION_NO_RESULT
                                    : sd_collect_script(all, job, err);
    if (result == SD_COLLECTION_FAILED)
        return -1;
    if (result == SD_COLLECTION_FINISHED) {
        stop_following(job);
        return 0;
    }
    double waited = sd_seconds_now() - job->since;
    if (result == SD_COLLECTION_NO_ANSWER && status->state == SD_JOB_DONE)
        return waited < OUTPUT_WAIT_S ? 0 : -1;
    if (result == SD_COLLECTION_NO_ANSWER && waited < all->launcher.unconfirmed_s)
        return 0;
    /* The launcher may only have lost sight of the job, which must not run beside its successor. */
    struct sd_error probably_gone;
    if (status->state == SD_JOB_LOST)
        all->launcher.cancel(&all->launcher, job->reference, &probably_gone);
    return update_ended(all, job, status, err);
}

/* Handles a job that the scheduler does not list. That does not prove it lost, so an accepted job
 * is never resubmitted here. */
static int update_unlisted(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                           struct sd_error *err)
{
    double waited = sd_seconds_now() - job->since;
    if (job->phase == SD_PHASE_ACCEPTED && waited >= FIRST_LISTING_WAIT_S)
        return sd_fail(err, "%s accepted the job %s, but has not listed it for %d minutes",
                       all->launcher.name, job->reference.name, FIRST_LISTING_WAIT_S / 60);
    bool has_vanished = job->phase == SD_PHASE_LISTED && waited >= RESULT_WAIT_S;
    if (!has_vanished &&
        !(job->phase == SD_PHASE_UNCONFIRMED && waited >= all->launcher.unconfirmed_s))
        return 0;
    if (job->reference.files && !has_vanished) {
        sd_tell("wave %lld: no job has shown up for %s, so its script is submitted again",
                (long long)job->wave, sd_job_due_run(all, job)->arm);
        job->phase = SD_PHASE_UNSENT;
        job->is_inherited = false;
        return 0;
    }
    /* If the job is only hidden from us, it must not run on unobserved. */
    struct sd_error probably_gone;
    all->launcher.cancel(&all->launcher, job->reference, &probably_gone);
    if (job->reference.handle)
        snprintf(job->ended.handle, sizeof job->ended.handle, "%s", job->reference.handle);
    if (has_vanished)
        return fail_run(all, job, "left the queue without a result", err);
    sd_tell("wave %lld: %s has no job for %s, so one is submitted", (long long)job->wave,
            all->launcher.name, sd_job_due_run(all, job)->arm);
    stop_following(job);
    return 0;
}

static void follow(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                   const struct sd_job_status *status)
{
    const struct sd_wave_run *due = sd_job_due_run(all, job);
    if (due && all->launcher.has_queue && status->state != SD_JOB_ENDING && *status->word &&
        !sd_same(status->word, job->last.word))
        sd_tell("wave %lld: job %s (%s) is %s", (long long)job->wave, status->handle, due->arm,
                status->word);
    if (*status->word)
        job->last = *status;
    free(job->reference.handle);
    job->reference.handle = sd_strdup(status->handle);
    job->phase = SD_PHASE_LISTED;
    job->is_inherited &= status->state != SD_JOB_ACTIVE;
    if (status->state < SD_JOB_DONE)
        job->since = sd_seconds_now();
}

int sd_job_update(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                  struct sd_job_status status, struct sd_error *err)
{
    /* A job that is found by its name alone, and is not active, may be left from an earlier try. */
    bool expects_none =
        job->phase == SD_PHASE_UNSENT || (job->is_inherited && !job->reference.handle);
    if (expects_none && !job->reference.files && status.state > SD_JOB_ACTIVE)
        job->ended = status;
    if (status.state != SD_JOB_UNLISTED &&
        (status.state == SD_JOB_ACTIVE || !sd_same(status.handle, job->ended.handle)))
        follow(all, job, &status);
    else
        status.state = SD_JOB_UNLISTED;
    if (status.state == SD_JOB_ACTIVE || status.state == SD_JOB_ENDING)
        return 0;
    if (!sd_job_due_run(all, job)) {
        stop_following(job);
        return 0;
    }
    if (status.state == SD_JOB_UNLISTED)
        return update_unlisted(all, job, err);
    return job->reference.files ? update_ended_script(all, job, &status, err)
                                : update_ended(all, job, &status, err);
}
