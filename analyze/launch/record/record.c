#include "analyze/launch/record/record.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/launch/record/attach.h"
#include "analyze/launch/record/job.h"
#include "analyze/launch/record/launch.h"
#include "analyze/launch/record/relay.h"
#include "analyze/launch/record/step_watch.h"
#include "analyze/launch/settings/lint.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

struct session {
    const struct sd_record_options *recording;
    struct sd_manifest manifest;
    struct sd_place place;
    sd_assignments surroundings;
    sd_facts variables; /* that the job's environment gains */
    sd_warnings warnings;
};

static void show_warnings(struct session *session)
{
    session->recording->show_warnings(&session->warnings);
    sd_warnings_free(&session->warnings);
}

static int prepare(struct session *session, struct sd_error *err)
{
    const struct sd_record_options *recording = session->recording;
    struct sd_manifest *manifest = &session->manifest;
    sd_detach_collector();
    sd_manifest_set_settings(manifest, environ);
    sd_nccl_surroundings_read(&session->surroundings);
    if (!recording->no_trace)
        manifest->traced =
            sd_attach_collector(&session->surroundings, &session->variables, &session->warnings);
    manifest->no_memsets = recording->no_memsets;
    int rc = sd_place_take(&session->place, recording->directory, manifest, err);
    if (rc < 0)
        return rc;

    sd_fact_add(&session->variables, "STEPDIFF_DIR", session->place.directory);
    sd_fact_add(&session->variables, "STEPDIFF_RUN_ID", manifest->run_id);
    sd_fact_add(&session->variables, "STEPDIFF_TRACE_STEPS", recording->trace_steps);
    sd_fact_add(&session->variables, "STEPDIFF_NO_MEMSETS", recording->no_memsets ? "1" : NULL);
    sd_fact_add(&session->variables, "STEPDIFF_OPS", recording->ops ? "1" : NULL);
    /* Only the first task warns, since all of them would say the same. */
    if (session->place.is_first) {
        sd_warn_of_surroundings(&session->surroundings, &session->warnings);
        show_warnings(session);
    }
    sd_warnings_free(&session->warnings);
    return 0;
}

static void free_session(struct session *session)
{
    sd_manifest_free(&session->manifest);
    sd_place_release(&session->place);
    sd_assignments_free(&session->surroundings);
    sd_facts_free(&session->variables);
    sd_warnings_free(&session->warnings);
}

static void store_ending(struct session *session, int status)
{
    struct sd_manifest *manifest = &session->manifest;
    if (status < 0)
        return;
    free(manifest->ended);
    manifest->ended = sd_manifest_time(time(NULL));
    manifest->ending = WIFSIGNALED(status) ? SD_SIGNALLED : SD_EXITED;
    manifest->code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    struct sd_error err;
    if (sd_place_update(&session->place, manifest, &err) < 0)
        sd_warn(&session->warnings, SD_WARN_LOG_NOT_KEPT,
                "the job's end could not be noted, so the run will read as killed: %s",
                err.message);
}

static void close_journal(struct session *session, struct sd_journal *journal, int status)
{
    struct sd_error err;
    if (sd_journal_close(journal, &err) == 0)
        return;
    sd_warn(&session->warnings, SD_WARN_LOG_NOT_KEPT,
            "the end of the job's output was not kept: %s", err.message);
    free(session->manifest.log_fault);
    session->manifest.log_fault = sd_strdup(err.message);
    store_ending(session, status);
}

static bool has_recording(const char *directory)
{
    sd_strings paths = {0};
    struct sd_error ignored;
    bool found = false;
    sd_list_directory(directory, &paths, &ignored);
    SD_EACH (path, &paths)
        found |= sd_ends_with(*path, ".stepdiff");
    sd_strings_free(&paths);
    return found;
}

/* Warns if nothing was recorded, except on a machine without a GPU, where that is expected. */
static void check_recording(struct session *session, int status)
{
    if (status == 0 && session->manifest.traced && session->place.is_first &&
        sd_exists("/dev/nvidiactl") && !has_recording(session->place.directory))
        sd_warn(&session->warnings, SD_WARN_NOTHING_RECORDED,
                "no process of the job loaded the collector; see 'stepdiff doctor'");
}

/* The job keeps this process's own output when there is no thread to relay it. */
static void go_without_log(struct session *session, int outputs[2])
{
    const char *cause = "no thread could be started";
    sd_warn(&session->warnings, SD_WARN_LOG_NOT_KEPT, "the job's output is not kept: %s", cause);
    show_warnings(session);
    session->manifest.log_fault = sd_strdup(cause);
    outputs[0] = STDOUT_FILENO;
    outputs[1] = STDERR_FILENO;
}

static int run_job(struct session *session, char *const *command, struct sd_error *err)
{
    const struct sd_record_options *recording = session->recording;
    SD_EACH (variable, &session->variables)
        setenv(variable->name, variable->value, true);
    /* Python holds back what it writes to a pipe, which would make its steps arrive late. */
    setenv("PYTHONUNBUFFERED", "1", false);

    int outputs[2];
    struct sd_relay *relay = sd_relay_open(recording->quiet, outputs, err);
    if (!relay)
        return -1;
    char *log = sd_place_file(&session->place, "output", "log");
    struct sd_step_watch *watch = NULL;
    if (!recording->no_trace)
        watch = sd_step_watch_open(&session->place, session->manifest.host, recording->trace_steps);
    struct sd_journal *journal = sd_journal_open(log, watch ? sd_step_watch_line : NULL, watch);
    if (!sd_relay_start(relay, journal))
        go_without_log(session, outputs);

    int64_t began_ns = sd_clock_ns(CLOCK_MONOTONIC);
    int status = sd_job_start(command, outputs, err) < 0 ? -1 : sd_job_wait();
    session->manifest.seconds = (double)(sd_clock_ns(CLOCK_MONOTONIC) - began_ns) / 1e9;
    store_ending(session, status);
    sd_relay_drain(relay);
    close_journal(session, journal, status);
    sd_relay_close(relay, session->manifest.log_fault ? NULL : log);
    free(log);
    sd_step_watch_close(watch);
    check_recording(session, status);
    show_warnings(session);
    return status;
}

static int run_unrecorded(struct session *session, char *const *command, struct sd_error *err)
{
    sd_warn(&session->warnings, SD_WARN_NOTHING_RECORDED, "the job runs unrecorded: %s",
            err->message);
    show_warnings(session);
    return sd_job_start(command, (int[]){STDOUT_FILENO, STDERR_FILENO}, err) < 0 ? -1
                                                                                 : sd_job_wait();
}

/* Otherwise a file of the run could become the job's standard input or output. */
static void fill_closed_streams(void)
{
    int fd;
    do
        fd = open("/dev/null", O_RDWR);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

int sd_record(const struct sd_record_options *recording, char *const *command, struct sd_error *err)
{
    fill_closed_streams();
    sd_survive_failed_writes();
    struct session session = {.recording = recording,
                              .manifest.started = sd_manifest_time(time(NULL))};
    sd_manifest_set_command(&session.manifest, command);
    int rc = prepare(&session, err);
    if (rc == 0)
        rc = run_job(&session, command, err);
    else if (rc == SD_NO_ROOM)
        rc = run_unrecorded(&session, command, err);
    free_session(&session);
    return rc;
}

char *sd_record_exports(const struct sd_record_options *recording, struct sd_error *err)
{
    struct session session = {.recording = recording};
    struct sd_text script = {0};
    if (getenv("STEPDIFF_TRACE_STEPS") && !recording->trace_steps)
        sd_text_puts(&script, "unset STEPDIFF_TRACE_STEPS\n");
    if (getenv("STEPDIFF_NO_MEMSETS") && !recording->no_memsets)
        sd_text_puts(&script, "unset STEPDIFF_NO_MEMSETS\n");
    if (getenv("STEPDIFF_OPS") && !recording->ops)
        sd_text_puts(&script, "unset STEPDIFF_OPS\n");
    int rc = prepare(&session, err);
    SD_EACH (variable, &session.variables) {
        sd_text_printf(&script, "export %s=", variable->name);
        sd_quote_word(&script, variable->value);
        sd_text_puts(&script, "\n");
    }
    free_session(&session);
    if (rc == 0)
        return sd_text_take(&script);
    free(script.at);
    return NULL;
}
