#include "analyze/experiment/via.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "analyze/experiment/cause.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/supervise.h"
#include "analyze/launch/script/script.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"

enum {
    /* A connection may fail now and then, and that says nothing of the arm. */
    START_TRIES = 3,
    /* How long the script may take to answer. */
    ANSWER_S = 2,
    /* How long it may take to end a job that ignores SIGTERM, and one that is slow to die. */
    STOPPING_S = 2 * SD_GRACE_S + 5,
};

struct wrapping {
    const struct sd_scripted_attempt *attempt;
    char *errors; /* the file of the wrapper's own messages */
    pid_t pid;
    int status;
    int input[2]; /* the pipe through which the script is told to stop */
    enum sd_waited waited;
    struct sd_transcript transcript;
};

static void describe_process(const struct sd_scripted_attempt *attempt, sd_strings *command,
                             sd_strings *variables)
{
    const struct sd_scripted_run *scripted = attempt->scripted;
    char *script = sd_script_complete(scripted->definitions, attempt->run_id, attempt->directory);
    struct sd_text far = {0};
    sd_text_puts(&far, "/bin/sh -c ");
    sd_quote_word(&far, script);
    SD_EACH (word, &scripted->wrapper)
        sd_push(command, sd_fill_in(*word, "{}", far.at));
    if (!scripted->wrapper.len) {
        /* Here the script may hold secrets, so it stays off the command line. */
        sd_push(variables, sd_format("STEPDIFF_SCRIPT=unset STEPDIFF_SCRIPT\n%s", script));
        sd_push(command, sd_strdup("/bin/sh"));
        sd_push(command, sd_strdup("-c"));
        sd_push(command, sd_strdup("eval \"$STEPDIFF_SCRIPT\""));
    }
    sd_push(command, NULL);
    free(far.at);
    free(script);
}

static int start(struct wrapping *wrapping, struct sd_error *err)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC;
    if (pipe2(wrapping->input, O_CLOEXEC) < 0 || write(wrapping->input[1], "\n", 1) < 0)
        return sd_fail_errno(err, "cannot make a pipe");
    int streams[] = {wrapping->input[0], open(wrapping->attempt->output, flags, 0666),
                     open(wrapping->errors, flags, 0666)};
    if (streams[1] < 0 || streams[2] < 0)
        return sd_fail_errno(err, wrapping->attempt->output);
    sd_strings command = {0};
    struct sd_process process = {.streams = streams, .own_session = true, .death_signal = SIGTERM};
    describe_process(wrapping->attempt, &command, &process.variables);
    process.command = command.at;
    wrapping->pid = sd_process_start(&process, err);
    sd_strings_free(&process.variables);
    sd_strings_free(&command);
    close(streams[1]);
    close(streams[2]);
    return wrapping->pid < 0 ? -1 : 0;
}

static const struct sd_transcript *read_transcript(struct wrapping *wrapping)
{
    wrapping->transcript = sd_transcript_read(wrapping->attempt->output, wrapping->attempt->run_id);
    return &wrapping->transcript;
}

/* Returns whether the wrapper has ended. */
static bool await_end(struct wrapping *wrapping, double seconds)
{
    enum sd_waited waited = sd_wait_for(wrapping->pid, seconds, &wrapping->status);
    if (waited == SD_WAITED_STOPPED)
        wrapping->waited = waited;
    return waited == SD_WAITED_ENDED;
}

/* ssh passes on input but no signal, and `docker run` without -i does the opposite. */
static void stop(struct wrapping *wrapping)
{
    if (write(wrapping->input[1], "\n", 1) > 0 && await_end(wrapping, ANSWER_S))
        return;
    bool is_stopping = read_transcript(wrapping)->ending != SD_SCRIPT_RUNNING;
    if (!is_stopping)
        sd_ask_to_end(wrapping->pid);
    await_end(wrapping, wrapping->transcript.has_started ? STOPPING_S : SD_GRACE_S);
}

/* The script keeps the time-out itself. The limits here are for a wrapper that hangs. */
static void supervise(struct wrapping *wrapping, double timeout_s)
{
    double limit = timeout_s > 0 ? timeout_s + ANSWER_S : INFINITY;
    wrapping->waited = sd_wait_for(wrapping->pid, limit, &wrapping->status);
    if (wrapping->waited == SD_WAITED_TIMED_OUT && read_transcript(wrapping)->has_started)
        wrapping->waited = sd_wait_for(wrapping->pid, timeout_s + STOPPING_S, &wrapping->status);
    if (wrapping->waited != SD_WAITED_ENDED)
        stop(wrapping);
    close(wrapping->input[0]);
    close(wrapping->input[1]);
    wrapping->waited = sd_end_supervision(wrapping->pid, wrapping->waited, wrapping->status);
    read_transcript(wrapping);
}

static void add_wrappers_lines(struct sd_text *text, const struct wrapping *wrapping)
{
    const sd_strings *words = &wrapping->attempt->scripted->words;
    size_t before = text->len;
    sd_add_last_lines(text, wrapping->errors, words);
    if (text->len == before && !wrapping->transcript.has_started)
        sd_add_last_lines(text, wrapping->attempt->output, words);
}

static int fail_to_start(const struct wrapping *wrapping, struct sd_error *err)
{
    struct sd_text message = {0};
    sd_text_printf(&message, "the wrapper exited with status %d before the job started",
                   sd_shell_status(wrapping->status));
    add_wrappers_lines(&message, wrapping);
    if (!wrapping->status)
        sd_text_puts(&message, "; it must give {} to a shell as one word, wait for it, and pass on "
                               "its output");
    sd_error_set(err, "--via: %s", message.at);
    free(message.at);
    return -1;
}

/* Returns whether the far side may still be running, after saying so. */
static bool tell_of_survivors(const struct wrapping *wrapping)
{
    const struct sd_transcript *transcript = &wrapping->transcript;
    if (!wrapping->attempt->scripted->wrapper.len ||
        (transcript->is_whole && !transcript->has_survivors))
        return false;
    sd_tell("stepdiff: could not make sure that the job has ended on %s, so it may still be "
            "running; its processes have STEPDIFF_RUN_ID=%s in their environment",
            transcript->has_started ? transcript->host : "the far side", wrapping->attempt->run_id);
    return true;
}

static int conclude(const struct wrapping *wrapping, double timeout_s, struct sd_outcome *outcome,
                    struct sd_error *err)
{
    if (wrapping->waited == SD_WAITED_ENDED && !wrapping->transcript.has_started)
        return fail_to_start(wrapping, err);
    bool may_survive = tell_of_survivors(wrapping);
    if (wrapping->waited == SD_WAITED_STOPPED)
        return 1;
    struct sd_transcript transcript = wrapping->transcript;
    if (wrapping->waited == SD_WAITED_TIMED_OUT &&
        (transcript.ending == SD_SCRIPT_RUNNING || transcript.ending == SD_SCRIPT_STOPPED)) {
        transcript.ending = SD_SCRIPT_TIMED_OUT;
        snprintf(transcript.detail, sizeof transcript.detail, "%g", timeout_s);
    }
    if (sd_scripted_conclude(wrapping->attempt, &transcript, outcome, err) < 0)
        return -1;
    if (may_survive && outcome->failure) {
        struct sd_text failure = {0};
        sd_text_printf(&failure, "%s, and it may still be running on the remote host",
                       outcome->failure);
        add_wrappers_lines(&failure, wrapping);
        free(outcome->failure);
        outcome->failure = failure.at;
    }
    unlink(wrapping->attempt->output);
    unlink(wrapping->errors);
    return 0;
}

int sd_run_script(const struct sd_scripted_attempt *attempt, double timeout_s,
                  struct sd_outcome *outcome, struct sd_error *err)
{
    struct wrapping wrapping = {attempt, sd_format("%s.err", attempt->directory)};
    int rc = 0;
    for (int tries = 1; (rc = start(&wrapping, err)) == 0; tries++) {
        supervise(&wrapping, timeout_s);
        if (wrapping.waited != SD_WAITED_ENDED || wrapping.transcript.has_started ||
            !wrapping.status || tries == START_TRIES)
            break;
        if (sd_wait_for(0, tries, &(int){0}) == SD_WAITED_STOPPED) {
            rc = 1;
            break;
        }
    }
    if (rc == 0)
        rc = conclude(&wrapping, timeout_s, outcome, err);
    free(wrapping.errors);
    return rc;
}
