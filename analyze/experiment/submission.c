#include "analyze/experiment/submission.h"

#include <unistd.h>

#include "analyze/experiment/attempt.h"
#include "analyze/experiment/cause.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/scripted.h"
#include "analyze/launch/script/script.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

/* Frees the path, which may be NULL. */
static char *make_absolute(char *path)
{
    char *absolute = path ? realpath(path, NULL) : NULL;
    if (absolute)
        free(path);
    return absolute ? absolute : path;
}

static enum sd_submission submit_tasks(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                                       struct sd_error *err)
{
    char *logs = make_absolute(sd_store_work_path(sd_ledger_store(all->ledger), ""));
    struct sd_job request = {job->reference.name, .options = &all->plan->sbatch_options,
                             .log_directory = logs};
    for (size_t i = job->first; i < job->end; i++) {
        const struct sd_wave_run *run = &sd_job_wave(all, job)->runs.at[i];
        if (!run->finished)
            sd_push(&request.tasks,
                    sd_attempt_task(all->plan, all->ledger,
                                    (struct sd_run_name){run->arm, job->wave}, run->slot));
    }
    enum sd_submission answer =
        all->launcher.submit(&all->launcher, &request, &job->reference.handle, err);
    SD_EACH (task, &request.tasks) {
        sd_strings_free(&task->command);
        sd_strings_free(&task->variables);
    }
    sd_vec_free(&request.tasks);
    free(logs);
    return answer;
}

char *sd_job_last_attempt(const struct sd_wave_jobs *all, const struct sd_wave_job *job)
{
    return make_absolute(
        sd_store_last_attempt(sd_ledger_store(all->ledger), sd_job_due_name(all, job)));
}

/* An attempt's name is free again if its run was deleted, but the files of its job are not. */
static char *begin_attempt(const struct sd_wave_jobs *all, struct sd_run_name run,
                           struct sd_error *err)
{
    for (;;) {
        char *path = make_absolute(sd_store_begin(sd_ledger_store(all->ledger), run, err));
        char *script = path ? sd_format("%s.sh", path) : NULL;
        bool is_used = script && sd_exists(script);
        free(script);
        if (!is_used)
            return path;
        free(path);
    }
}

/* After an unconfirmed submission the attempt stays the same, so that only one copy can run it. */
static enum sd_submission submit_script(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                                        struct sd_error *err)
{
    struct sd_run_name run = sd_job_due_name(all, job);
    if (!job->reference.files)
        job->reference.files = begin_attempt(all, run, err);
    if (!job->reference.files)
        return SD_SUBMISSION_REFUSED;
    int64_t slot = sd_job_due_run(all, job)->slot;
    struct sd_scripted_run scripted = sd_scripted_run_of(all->plan, run, slot);
    char *run_id = sd_store_run_id(sd_ledger_store(all->ledger), job->reference.files);
    char *script = sd_script_complete(scripted.definitions, run_id, job->reference.files);
    struct sd_job request = {job->reference.name, .script = script, .files = job->reference.files};
    struct sd_text secrets = {0};
    sd_text_puts(&secrets, "STEPDIFF_SECRETS=");
    SD_EACH (secret, &scripted.secrets)
        sd_text_printf(&secrets, "%s%.*s", secret == scripted.secrets.at ? "" : " ",
                       (int)strcspn(*secret, "="), *secret);
    sd_copy_words(&request.variables, &scripted.secrets);
    sd_push(&request.variables, secrets.at);
    sd_push(&request.variables, sd_format("STEPDIFF_JOB_NAME=stepdiff-%s", run_id));
    sd_push(&request.variables, sd_format("STEPDIFF_SLOT=%lld", (long long)slot));
    enum sd_submission answer =
        all->launcher.submit(&all->launcher, &request, &job->reference.handle, err);
    sd_strings_free(&request.variables);
    free(script);
    free(run_id);
    sd_scripted_run_free(&scripted);
    return answer;
}

enum sd_submission sd_submit(const struct sd_wave_jobs *all, struct sd_wave_job *job,
                             struct sd_error *err)
{
    return all->launcher.fetch_output ? submit_script(all, job, err) : submit_tasks(all, job, err);
}

static enum sd_collection finish(const struct sd_wave_jobs *all, const struct sd_wave_job *job,
                                 struct sd_scripted_attempt attempt,
                                 const struct sd_transcript *transcript, struct sd_error *err)
{
    struct sd_run_name run = sd_job_due_name(all, job);
    struct sd_scripted_run scripted = sd_scripted_run_of(all->plan, run, 0);
    attempt.scripted = &scripted;
    struct sd_outcome outcome = {.job = sd_strdup(job->reference.handle),
                                 .start_s = transcript->started_s,
                                 .seconds = transcript->ended_s - transcript->started_s};
    int rc = sd_scripted_conclude(&attempt, transcript, &outcome, err);
    /* If the script was stopped, its log is kept, but the cause must come from the scheduler. */
    bool has_result = transcript->is_whole && transcript->ending != SD_SCRIPT_STOPPED;
    if (rc == 0 && has_result)
        rc = sd_store_finish(sd_ledger_store(all->ledger), run, attempt.directory, &outcome, err);
    if (transcript->has_survivors)
        sd_tell("wave %lld: a process of %s could not be ended on %s", (long long)run.wave, run.arm,
                transcript->host);
    sd_outcome_free(&outcome);
    sd_scripted_run_free(&scripted);
    return rc < 0       ? SD_COLLECTION_FAILED
           : has_result ? SD_COLLECTION_FINISHED
                        : SD_COLLECTION_NO_RESULT;
}

enum sd_collection sd_collect_script(const struct sd_wave_jobs *all, const struct sd_wave_job *job,
                                     struct sd_error *err)
{
    const char *directory = job->reference.files;
    char *run_id = sd_store_run_id(sd_ledger_store(all->ledger), directory);
    char *shared = sd_format("%s.out", directory), *fetched = sd_format("%s.logs", directory);
    struct sd_scripted_attempt attempt = {NULL, run_id, directory, shared};
    struct sd_transcript transcript = sd_transcript_read(shared, run_id);
    enum sd_collection result = SD_COLLECTION_NO_RESULT;
    if (!transcript.is_whole) {
        if (all->launcher.fetch_output(&all->launcher, job->reference, fetched, err) < 0)
            result = SD_COLLECTION_NO_ANSWER;
        struct sd_transcript other = sd_transcript_read(fetched, run_id);
        attempt.output = other.has_started ? fetched : shared;
        transcript = other.has_started ? other : transcript;
    }
    if (transcript.has_started && result == SD_COLLECTION_NO_RESULT)
        result = finish(all, job, attempt, &transcript, err);
    if (result == SD_COLLECTION_FINISHED) {
        unlink(shared);
        unlink(fetched);
    }
    free(fetched);
    free(shared);
    free(run_id);
    return result;
}

void sd_add_launchers_lines(struct sd_text *failure, const struct sd_wave_jobs *all,
                            const struct sd_wave_job *job)
{
    struct sd_scripted_run scripted = sd_scripted_run_of(all->plan, sd_job_due_name(all, job), 0);
    char *run_id = sd_store_run_id(sd_ledger_store(all->ledger), job->reference.files);
    char *fetched = sd_format("%s.logs", job->reference.files);
    if (!sd_transcript_read(fetched, run_id).has_started)
        sd_add_last_lines(failure, fetched, &scripted.words);
    free(fetched);
    free(run_id);
    sd_scripted_run_free(&scripted);
}
