/* Runs a job as a child of this process. The handle is the child's process id. */
#include <sys/wait.h>

#include "analyze/launch/launchers/launcher.h"
#include "formats/base/process.h"
#include "formats/base/text.h"

static enum sd_submission submit(const struct sd_launcher *self, const struct sd_job *job,
                                 char **handle, struct sd_error *err)
{
    (void)self;
    sd_strings command = sd_terminated_words(&job->tasks.at[0].command);
    /* In a session of its own, it can still clean up when our process group is killed. */
    struct sd_process process = {command.at, job->tasks.at[0].variables, .own_session = true,
                                 .death_signal = SIGTERM, .directory = job->tasks.at[0].directory};
    pid_t pid = sd_process_start(&process, err);
    sd_strings_free(&command);
    if (pid < 0)
        return SD_SUBMISSION_REFUSED;
    *handle = sd_format("%d", pid);
    return SD_SUBMISSION_ACCEPTED;
}

static pid_t process_of(struct sd_job_reference job)
{
    return job.handle ? (pid_t)strtol(job.handle, NULL, 10) : 0;
}

static int poll_jobs(const struct sd_launcher *self, const struct sd_job_reference *jobs,
                     size_t count, struct sd_job_status *statuses, struct sd_error *err)
{
    (void)self;
    (void)err;
    int active = 0;
    for (size_t i = 0; i < count; i++) {
        if (process_of(jobs[i]) <= 0)
            continue;
        int status = 1;
        bool is_active = waitpid(process_of(jobs[i]), &status, WNOHANG) == 0;
        statuses[i].state = is_active ? SD_JOB_ACTIVE : status ? SD_JOB_FAILED : SD_JOB_DONE;
        /* With this status stepdiff has printed an error of its own. */
        if (WIFEXITED(status) && WEXITSTATUS(status) == 2)
            strcpy(statuses[i].word, "refused");
        strncat(statuses[i].handle, jobs[i].handle, sizeof statuses[i].handle - 1);
        active += is_active;
    }
    return active;
}

static int cancel(const struct sd_launcher *self, struct sd_job_reference job, struct sd_error *err)
{
    (void)self;
    (void)err;
    pid_t pid = process_of(job);
    /* The id is ours to signal only as long as the child has not been waited for. */
    if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGTERM) == 0)
        waitpid(pid, NULL, 0);
    return 0;
}

const struct sd_launcher sd_local_launcher = {
    .name = "local", .submit = submit, .poll = poll_jobs, .cancel = cancel};
