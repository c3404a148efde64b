/*
 * Runs jobs through the user's program, which has the verbs submit, poll, cancel and logs.
 *
 * The program cannot find a job by name, so a lost id could mean a duplicate job. Two things guard
 * against that. The answer to `submit` goes to a file, from a process that outlives the sweep. And
 * where the file system is shared, job.sh claims its run, and is followed by that claim.
 */
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "analyze/launch/launchers/launcher.h"
#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"

/* The handle of a job that has claimed its run, though `submit` gave no id for it. */
#define NO_ID "(no id)"

enum {
    LONGEST_CALL_S = 300,
    /* A running job touches its claim every few seconds, but clocks and caches lag. */
    LONGEST_SILENCE_S = 300,
    LONGEST_ANSWER = 1 << 16,
    MOST_CANDIDATES = 8,
};

static const struct {
    const char *word;
    enum sd_job_state state;
} states[] = {
    {"queued", SD_JOB_ACTIVE}, {"running", SD_JOB_ACTIVE}, {"done", SD_JOB_DONE},
    {"failed", SD_JOB_FAILED}, {"lost", SD_JOB_LOST},
};

static sd_strings command_for(const struct sd_launcher *self, const char *verb, const char *operand)
{
    sd_strings command = {0};
    sd_copy_words(&command, self->program);
    sd_push(&command, sd_strdup(verb));
    sd_push(&command, sd_strdup(operand));
    sd_push(&command, NULL);
    return command;
}

/* Lists the lines that are not blank, last first. It frees the text. */
static sd_strings lines_of(char *text)
{
    sd_strings lines = {0};
    for (char *end = text + strlen(text); end > text;) {
        char *start = memrchr(text, '\n', (size_t)(end - text));
        start = start ? start + 1 : text;
        struct sd_slice line = sd_slice_trim((struct sd_slice){start, (size_t)(end - start)});
        if (line.len)
            sd_push(&lines, sd_slice_dup(line));
        end = start > text ? start - 1 : text;
    }
    free(text);
    return lines;
}

static void explain(const char *verb, const sd_strings *lines, struct sd_error *err)
{
    sd_error_set(err, "the launcher's %s failed: %s", verb,
                 lines->len ? lines->at[0] : "it gave no reason");
}

/* Free the lines whatever the result. */
static int call(const struct sd_launcher *self, const char *verb, const char *id, sd_strings *lines,
                struct sd_error *err)
{
    sd_strings command = command_for(self, verb, id);
    char *output;
    int status = sd_process_run((struct sd_process){command.at, .limit_s = LONGEST_CALL_S}, "",
                                &output, err);
    *lines = lines_of(output);
    if (status > 0)
        explain(verb, lines, err);
    sd_strings_free(&command);
    return status ? -1 : 0;
}

static void set_state(struct sd_job_status *status, const char *word)
{
    for (size_t i = 0; i < SD_COUNT(states); i++) {
        if (strcasecmp(word, states[i].word) == 0) {
            status->state = states[i].state;
            snprintf(status->word, sizeof status->word, "%s", states[i].word);
        }
    }
}

/* Takes the last line that names a state. */
static int ask_state(const struct sd_launcher *self, const char *id, struct sd_job_status *status,
                     struct sd_error *err)
{
    sd_strings lines;
    int rc = call(self, "poll", id, &lines, err);
    for (size_t i = 0; i < lines.len && rc == 0 && !status->state; i++)
        set_state(status, lines.at[i]);
    if (rc == 0 && !status->state)
        rc = sd_fail(err, "the launcher's poll printed none of queued, running, done, failed and "
                          "lost on a line of its own");
    sd_strings_free(&lines);
    return rc;
}

static int open_file(const char *files, const char *suffix, int flags)
{
    char *path = sd_format("%s%s", files, suffix);
    int fd = open(path, flags | O_CLOEXEC, 0666);
    free(path);
    return fd;
}

/* Returns the time of the file's last change, or 0 if there is no such file. */
static time_t changed_at(const char *files, const char *suffix)
{
    char *path = sd_format("%s%s", files, suffix);
    struct stat status;
    time_t when = stat(path, &status) == 0 ? status.st_mtime : 0;
    free(path);
    return when;
}

/* Waits for any submission that is still writing the file. */
static sd_strings read_answer(const char *files, const char *suffix)
{
    char *text = sd_alloc(LONGEST_ANSWER + 1, 1);
    int fd = open_file(files, suffix, O_RDONLY);
    if (fd >= 0) {
        fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_RDLCK});
        off_t size = lseek(fd, 0, SEEK_END);
        if (pread(fd, text, LONGEST_ANSWER, SD_MAX(size - LONGEST_ANSWER, 0)) < 0)
            *text = '\0';
        close(fd);
    }
    return lines_of(text);
}

/* An id is a word on a line of its own. Later lines come first, and those with a digit before all.
 */
static void list_candidates(const sd_strings *lines, bool needs_digit, sd_strings *ids)
{
    for (int wants_digit = 1; wants_digit >= needs_digit; wants_digit--)
        SD_EACH (line, lines)
            if (!strpbrk(*line, " \t") && strlen(*line) < SD_HANDLE_SIZE &&
                (strpbrk(*line, "0123456789") != NULL) == wants_digit &&
                ids->len < MOST_CANDIDATES && !sd_has_word(ids, *line))
                sd_push(ids, sd_strdup(*line));
}

/* Returns the id that `submit` printed, or NULL. Where there is any doubt, `poll` must know it. */
static char *find_id(const struct sd_launcher *self, const char *files)
{
    sd_strings lines = read_answer(files, ".id"), ids = {0};
    bool is_accepted = changed_at(files, ".accepted");
    list_candidates(&lines, !is_accepted, &ids);
    char *id = is_accepted && ids.len == 1 ? sd_strdup(ids.at[0]) : NULL;
    for (size_t i = 0; i < ids.len && !id; i++) {
        struct sd_job_status status = {0};
        struct sd_error is_no_id;
        if (ask_state(self, ids.at[i], &status, &is_no_id) == 0 && status.state != SD_JOB_LOST)
            id = sd_strdup(ids.at[i]);
    }
    sd_strings_free(&ids);
    sd_strings_free(&lines);
    return id;
}

/* Runs in a process of its own, whose lock on the answer tells a later sweep to wait for it. */
static _Noreturn void run_submission(struct sd_process process, const char *files)
{
    setsid();
    const int flags = O_WRONLY | O_CREAT | O_TRUNC;
    int streams[] = {open("/dev/null", O_RDONLY), open_file(files, ".id", flags),
                     open_file(files, ".err", flags)};
    if (streams[1] < 0 || streams[2] < 0)
        _exit(SD_STATUS_CANNOT_RUN);
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    fcntl(STDOUT_FILENO, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    struct sd_error err;
    int status = sd_process_wait(sd_process_start(&process, &err));
    if (status == 0)
        open_file(files, ".accepted", flags);
    _exit(status);
}

static enum sd_submission submit(const struct sd_launcher *self, const struct sd_job *job,
                                 char **handle, struct sd_error *err)
{
    /* An earlier sweep's submission succeeded, so only its id is in doubt. */
    if (changed_at(job->files, ".accepted"))
        return SD_SUBMISSION_ACCEPTED;
    char *path = sd_format("%s.sh", job->files), *text = sd_format("#!/bin/sh\n%s", job->script);
    sd_strings command = command_for(self, "submit", path);
    int status = sd_write_file(path, text, strlen(text), err);
    if (status == 0 && chmod(path, 0755) < 0)
        status = sd_fail_errno(err, path);
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = status < 0 ? -1 : fork();
    if (pid == 0)
        run_submission((struct sd_process){command.at, job->variables}, job->files);
    if (status == 0)
        status = pid < 0 ? sd_fail_errno(err, "cannot start a process") : sd_process_wait(pid);
    sd_strings_free(&command);
    free(text);
    free(path);
    if (status < 0)
        return SD_SUBMISSION_REFUSED;
    *handle = find_id(self, job->files);
    if (status == 0 || *handle)
        return SD_SUBMISSION_ACCEPTED;
    sd_strings errors = read_answer(job->files, ".err");
    explain("submit", &errors, err);
    sd_strings_free(&errors);
    return status == SD_STATUS_CANNOT_RUN || status == SD_STATUS_NOT_FOUND
               ? SD_SUBMISSION_REFUSED
               : SD_SUBMISSION_UNCONFIRMED;
}

static char *id_of(const struct sd_launcher *self, struct sd_job_reference job)
{
    return !job.handle                  ? find_id(self, job.files)
           : sd_same(job.handle, NO_ID) ? NULL
                                        : sd_strdup(job.handle);
}

static int poll_job(const struct sd_launcher *self, struct sd_job_reference job,
                    struct sd_job_status *status, struct sd_error *err)
{
    char *id = id_of(self, job);
    time_t alive_at = changed_at(job.files, ".claim");
    /* If a second copy of the script has run, the id may be that of the copy which did nothing. */
    bool has_only_claim = alive_at && (!id || changed_at(job.files, ".claim/repeated"));
    int rc = 0;
    if (changed_at(job.files, ".claim/ended"))
        set_state(status, "done");
    else if (has_only_claim)
        set_state(status, time(NULL) - alive_at < LONGEST_SILENCE_S ? "running" : "lost");
    else if (id)
        rc = ask_state(self, id, status, err);
    if (rc < 0)
        status->state = SD_JOB_ACTIVE;
    if (status->state)
        snprintf(status->handle, sizeof status->handle, "%s", id ? id : NO_ID);
    free(id);
    return rc;
}

/* A job whose poll fails is taken to be active. Only if all polls fail is that an outage. */
static int poll_jobs(const struct sd_launcher *self, const struct sd_job_reference *jobs,
                     size_t count, struct sd_job_status *statuses, struct sd_error *err)
{
    int asked = 0, failed = 0, active = 0;
    for (size_t i = 0; i < count; i++) {
        if (!jobs[i].files)
            continue;
        asked++;
        failed += poll_job(self, jobs[i], &statuses[i], err) < 0;
        active += statuses[i].state == SD_JOB_ACTIVE;
    }
    return failed && failed == asked ? -1 : active;
}

static int cancel(const struct sd_launcher *self, struct sd_job_reference job, struct sd_error *err)
{
    if (!job.files || changed_at(job.files, ".claim/ended"))
        return 0;
    close(open_file(job.files, ".cancelled", O_WRONLY | O_CREAT));
    char *id = id_of(self, job);
    sd_strings lines = {0};
    int rc = id ? call(self, "cancel", id, &lines, err) : 0;
    sd_strings_free(&lines);
    free(id);
    return rc;
}

static int fetch_output(const struct sd_launcher *self, struct sd_job_reference job,
                        const char *path, struct sd_error *err)
{
    if (!job.handle || sd_same(job.handle, NO_ID))
        return 0;
    int fd = open_file(path, "", O_WRONLY | O_CREAT | O_TRUNC);
    if (fd < 0)
        return sd_fail_errno(err, path);
    sd_strings command = command_for(self, "logs", job.handle);
    int streams[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), fd,
                     open_file(job.files, ".err", O_WRONLY | O_CREAT | O_TRUNC)};
    struct sd_process process = {command.at, .streams = streams, .limit_s = LONGEST_CALL_S};
    int status = sd_process_wait(sd_process_start(&process, err));
    for (size_t i = 0; i < SD_COUNT(streams); i++)
        close(streams[i]);
    sd_strings errors = read_answer(job.files, ".err");
    if (status > 0)
        explain("logs", &errors, err);
    sd_strings_free(&errors);
    sd_strings_free(&command);
    return status ? -1 : 0;
}

const struct sd_launcher sd_program_launcher = {
    .name = "launcher",
    .has_queue = true,
    .shortest_poll_s = 0.2,
    .unconfirmed_s = 5,
    .submit = submit,
    .poll = poll_jobs,
    .cancel = cancel,
    .fetch_output = fetch_output,
};
