#include "analyze/experiment/scripted.h"

#include <unistd.h>

#include "analyze/experiment/cause.h"
#include "analyze/experiment/in_run.h"
#include "analyze/experiment/progress.h"
#include "analyze/launch/record/attach.h"
#include "analyze/launch/script/script.h"
#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"
#include "formats/model/server_log.h"
#include "formats/store/manifest/manifest.h"

#define RECORDER_LOG "recorder.log"

bool sd_plan_needs_script(const struct sd_plan *plan)
{
    return sd_plan_is_far(plan) || plan->server.len;
}

static void add_changes(struct sd_script *script, const sd_changes *changes)
{
    SD_EACH (change, changes) {
        if (!change->extends) {
            sd_script_set(script, change->name, change->value);
            continue;
        }
        char *extended = sd_change_apply(change, "x"), *alone = sd_change_apply(change, NULL);
        sd_script_extend(script, change->name, extended + 1, alone);
        free(alone);
        free(extended);
    }
}

static void add_variables(struct sd_script *script, const struct sd_plan *plan,
                          struct sd_run_name run, int64_t slot)
{
    sd_script_begin_function(script, "sd_shared");
    sd_script_set(script, "STEPDIFF_ARM", run.arm);
    sd_text_printf(&script->text, "export STEPDIFF_WAVE=%lld STEPDIFF_SLOT=%lld\n",
                   (long long)run.wave, (long long)slot);
    add_changes(script, &plan->changes);
    sd_changes rotation = {0};
    sd_add_rotation(plan, run.wave, &rotation);
    add_changes(script, &rotation);
    sd_changes_free(&rotation);
    sd_script_end_function(script);
    sd_script_begin_function(script, "sd_own");
    add_changes(script, &sd_plan_arm(plan, run.arm)->changes);
    sd_script_end_function(script);
}

/* Defines the variable as `value`, which it frees. */
static void define(struct sd_script *script, const char *name, char *value)
{
    sd_script_define(script, name, value);
    free(value);
}

static void add_options(struct sd_script *script, const struct sd_plan *plan,
                        const struct sd_planned_arm *arm)
{
    struct sd_text tracing = {0};
    sd_strings options = {0};
    sd_plan_recording(plan, &options);
    SD_EACH (option, &options)
        sd_text_printf(&tracing, " %s", *option);
    sd_strings_free(&options);
    define(script, "sd_tracing", tracing.at);
    define(script, "sd_stepdiff", plan->no_trace ? NULL : sd_own_program());
    define(script, "sd_limit", plan->timeout_s > 0 ? sd_format("%.10g", plan->timeout_s) : NULL);
    define(script, "sd_here", arm->directory ? sd_strdup(arm->directory) : getcwd(NULL, 0));
    sd_script_define(script, "sd_needs_here", arm->directory ? "1" : NULL);
    sd_script_define(script, "sd_queued", plan->launcher.len ? "1" : NULL);
    sd_script_define(script, "sd_serves", plan->server.len ? "1" : NULL);
    struct sd_text names = {0};
    SD_EACH (secret, &script->secrets)
        sd_text_printf(&names, "%s%.*s", names.len ? " " : "", (int)strcspn(*secret, "="), *secret);
    define(script, "sd_secrets", names.at);
}

/* On the far side, the rest of the environment is unknown, and so is a variable that is extended.
 */
static void list_settings(const struct sd_plan *plan, const sd_changes *changes,
                          sd_strings *settings)
{
    sd_facts known = {0};
    if (!sd_plan_is_far(plan))
        sd_changes_settings(changes, &known);
    SD_EACH (change, changes) {
        char *over_one = sd_changed_value(changes, change->name, "1");
        char *over_none = sd_changed_value(changes, change->name, NULL);
        if (sd_same(over_one, over_none))
            sd_fact_add(&known, change->name, over_none);
        free(over_none);
        free(over_one);
    }
    SD_EACH (setting, &known)
        sd_push(settings, sd_format("%s=%s", setting->name, setting->value));
    sd_facts_free(&known);
}

static void describe_job(const struct sd_plan *plan, const struct sd_planned_arm *arm,
                         struct sd_scripted_run *scripted)
{
    sd_changes changes = {0};
    sd_plan_changes(plan, arm, &changes);
    list_settings(plan, &changes, &scripted->settings);
    sd_plan_command(plan, arm, &scripted->command);
    sd_copy_words(&scripted->words, &scripted->command);
    sd_copy_words(&scripted->words, &plan->command);
    sd_copy_words(&scripted->words, &plan->via);
    sd_changes_resolve(&changes, &scripted->words);
    sd_changes_free(&changes);
    char *collector = sd_collector_path();
    scripted->is_recorded_there = !plan->no_trace && !plan->server.len;
    scripted->is_traced = !plan->no_trace && sd_exists(collector);
    scripted->no_memsets = plan->no_memsets;
    free(collector);
}

struct sd_scripted_run sd_scripted_run_of(const struct sd_plan *plan, struct sd_run_name run,
                                          int64_t slot)
{
    const struct sd_planned_arm *arm = sd_plan_arm(plan, run.arm);
    struct sd_scripted_run scripted = {0};
    describe_job(plan, arm, &scripted);
    struct sd_script script = {.keeps_secrets_out = plan->launcher.len > 0};
    add_variables(&script, plan, run, slot);
    sd_script_add_command(&script, "sd_command",
                          plan->server.len ? &plan->command : &scripted.command);
    if (plan->server.len) {
        sd_script_add_command(&script, "sd_server", &scripted.command);
        sd_script_add_command(&script, "sd_ready", &plan->ready);
    }
    add_options(&script, plan, arm);
    scripted.definitions = sd_text_take(&script.text);
    scripted.secrets = script.secrets;
    char *number = sd_format("%lld", (long long)slot);
    SD_EACH (word, &plan->via)
        sd_push(&scripted.wrapper, sd_fill_in(*word, "{slot}", number));
    free(number);
    return scripted;
}

void sd_scripted_run_free(struct sd_scripted_run *scripted)
{
    free(scripted->definitions);
    sd_strings_free(&scripted->wrapper);
    sd_strings_free(&scripted->secrets);
    sd_strings_free(&scripted->command);
    sd_strings_free(&scripted->settings);
    sd_strings_free(&scripted->words);
}

char *sd_scripted_run_print(const struct sd_scripted_run *scripted)
{
    cJSON *object = cJSON_CreateObject();
    sd_put_string(object, "definitions", scripted->definitions);
    sd_put_strings(object, "wrapper", &scripted->wrapper);
    sd_put_strings(object, "command", &scripted->command);
    sd_put_strings(object, "settings", &scripted->settings);
    sd_put_strings(object, "words", &scripted->words);
    cJSON_AddBoolToObject(object, "recorded_there", scripted->is_recorded_there);
    cJSON_AddBoolToObject(object, "traced", scripted->is_traced);
    cJSON_AddBoolToObject(object, "no_memsets", scripted->no_memsets);
    return sd_stored_print(object);
}

struct sd_scripted_run sd_scripted_run_parse(const char *text)
{
    cJSON *object = cJSON_Parse(text);
    struct sd_scripted_run scripted = {
        sd_strdup(sd_get_string(object, "definitions")),
        .is_recorded_there = sd_get_flag(object, "recorded_there"),
        .is_traced = sd_get_flag(object, "traced"),
        .no_memsets = sd_get_flag(object, "no_memsets"),
    };
    sd_get_strings(object, "wrapper", &scripted.wrapper);
    sd_get_strings(object, "command", &scripted.command);
    sd_get_strings(object, "settings", &scripted.settings);
    sd_get_strings(object, "words", &scripted.words);
    cJSON_Delete(object);
    return scripted;
}

static int write_manifest(const struct sd_scripted_attempt *attempt,
                          const struct sd_transcript *transcript, struct sd_error *err)
{
    const struct sd_scripted_run *scripted = attempt->scripted;
    struct sd_manifest manifest = {
        sd_strdup(attempt->run_id), .host = sd_printable(transcript->host),
        .traced = scripted->is_traced, .no_memsets = scripted->no_memsets};
    sd_strings command = sd_terminated_words(&scripted->command),
               settings = sd_terminated_words(&scripted->settings);
    sd_manifest_set_command(&manifest, command.at);
    sd_manifest_set_settings(&manifest, settings.at);
    sd_strings_free(&settings);
    sd_strings_free(&command);
    if (transcript->began_s > 0) {
        manifest.started = sd_manifest_time((time_t)transcript->began_s);
        manifest.ended = sd_manifest_time((time_t)transcript->ended_s);
        manifest.seconds = transcript->ended_s - transcript->began_s;
    }
    manifest.ending = transcript->ending == SD_SCRIPT_EXITED ? SD_EXITED : SD_UNFINISHED;
    manifest.code = (int)strtol(transcript->detail, NULL, 10);
    char *path = sd_path_join(attempt->directory, "run.json"), *text = sd_manifest_print(&manifest);
    int rc = sd_write_file(path, text, strlen(text), err);
    free(text);
    free(path);
    sd_manifest_free(&manifest);
    return rc;
}

static char *failure_of(const struct sd_scripted_attempt *attempt,
                        const struct sd_transcript *transcript)
{
    static const struct {
        const char *before, *after; /* the transcript's detail */
        bool blames_server;
    } phrases[] = {
        [SD_SCRIPT_RUNNING] = {"its output ends before the run did", ""},
        [SD_SCRIPT_EXITED] = {"it exited with status ", ""},
        [SD_SCRIPT_TIMED_OUT] = {"it timed out after ", " s"},
        [SD_SCRIPT_UNREADY] = {"the server was not ready after ", " s", true},
        [SD_SCRIPT_DIED] = {"the server exited with status ", " before it was ready", true},
        [SD_SCRIPT_DIED_LOADED] = {"the server exited with status ", " under load", true},
        [SD_SCRIPT_STOPPED] = {"it was stopped", ""},
    };
    enum sd_script_ending ending = transcript->ending;
    bool ended_well = ending == SD_SCRIPT_EXITED && sd_same(transcript->detail, "0");
    if (ended_well)
        return transcript->is_whole ? NULL : sd_strdup("its output ends before its files do");
    struct sd_text failure = {0};
    sd_text_printf(&failure, "%s%s%s", phrases[ending].before, transcript->detail,
                   phrases[ending].after);
    sd_strings words = sd_terminated_words(&attempt->scripted->words);
    char *server_log = sd_path_join(attempt->directory, SD_SERVER_LOG);
    if (phrases[ending].blames_server)
        sd_add_last_lines(&failure, server_log, &attempt->scripted->words);
    else
        sd_add_cause(&failure, attempt->directory, words.at);
    free(server_log);
    sd_strings_free(&words);
    return failure.at;
}

/* Beside a recording, the script's output holds only the recorder's warnings. */
static void pass_on_warnings(const char *directory)
{
    char *path = sd_path_join(directory, RECORDER_LOG), line[1024];
    FILE *file = fopen(path, "re");
    while (file && fgets(line, sizeof line, file))
        sd_tell("%.*s", (int)strcspn(line, "\r\n"), line);
    if (file)
        fclose(file);
    unlink(path);
    free(path);
}

int sd_scripted_conclude(const struct sd_scripted_attempt *attempt,
                         const struct sd_transcript *transcript, struct sd_outcome *outcome,
                         struct sd_error *err)
{
    if (transcript->ending == SD_SCRIPT_UNFIT)
        return sd_fail(err, "no run can be made on %s: %s", transcript->host, transcript->detail);
    double recorded_s = sd_store_command_seconds(attempt->directory);
    char *manifest = sd_path_join(attempt->directory, "run.json");
    bool is_recorded = attempt->scripted->is_recorded_there && sd_exists(manifest);
    free(manifest);
    int rc = sd_transcript_unpack(attempt->output, attempt->run_id, attempt->directory,
                                  is_recorded ? RECORDER_LOG : "output.log", err);
    if (rc < 0 || (!is_recorded && write_manifest(attempt, transcript, err) < 0))
        return -1;
    if (is_recorded)
        pass_on_warnings(attempt->directory);
    free(outcome->node);
    outcome->node = sd_printable(transcript->host);
    outcome->command_s = is_recorded ? recorded_s : transcript->ended_s - transcript->began_s;
    outcome->failure = failure_of(attempt, transcript);
    return 0;
}
