#include "formats/store/manifest/manifest.h"

#include <signal.h>

#include "formats/io/shell.h"
#include "formats/reader.h"
#include "formats/store/stored.h"
#include "formats/wire/kept_settings.h"

#define VERSION_KEY "stepdiff_run"

enum {
    VERSION = 1,
    MOST_SETTINGS = 4096,
};

char *sd_manifest_time(time_t when)
{
    char text[32] = "";
    struct tm parts;
    if (gmtime_r(&when, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return sd_strdup(text);
}

void sd_manifest_set_command(struct sd_manifest *manifest, char *const *command)
{
    for (size_t i = 0; command[i]; i++) {
        bool secret = sd_argument_is_secret(i ? command[i - 1] : NULL, command[i]);
        sd_push(&manifest->command, sd_printable(secret ? SD_WITHHELD : command[i]));
    }
}

static void keep_setting(sd_facts *settings, const char *entry)
{
    if (settings->len == MOST_SETTINGS || !sd_setting_is_kept(entry))
        return;
    char *name = sd_printable(entry);
    char *equals = name + strcspn(name, "=");
    *equals = '\0';
    sd_fact_add(settings, name, equals + 1);
    free(name);
}

void sd_manifest_set_settings(struct sd_manifest *manifest, char *const *environment)
{
    for (char *const *entry = environment; *entry; entry++)
        keep_setting(&manifest->settings, *entry);
}

static void add_job(cJSON *root, const struct sd_manifest *manifest)
{
    sd_put_string(root, "host", manifest->host);
    sd_put_string(root, "task", manifest->task);
    sd_put_strings(root, "command", &manifest->command);
    cJSON *settings = cJSON_AddObjectToObject(root, "settings");
    SD_EACH (setting, &manifest->settings)
        sd_put_string(settings, setting->name, setting->value);
    cJSON_AddBoolToObject(root, "traced", manifest->traced);
    if (manifest->no_memsets)
        cJSON_AddTrueToObject(root, "no_memsets");
    sd_put_string(root, "started", manifest->started);
    sd_put_string(root, "ended", manifest->ended);
    if (manifest->seconds > 0)
        cJSON_AddNumberToObject(root, "seconds", manifest->seconds);
    if (manifest->ending != SD_UNFINISHED)
        cJSON_AddNumberToObject(root, manifest->ending == SD_EXITED ? "exit_status" : "signal",
                                manifest->code);
    sd_put_string(root, "log_fault", manifest->log_fault);
}

char *sd_manifest_print(const struct sd_manifest *manifest)
{
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, VERSION_KEY, VERSION);
    sd_put_string(root, "written_by", "stepdiff " SD_VERSION);
    sd_put_string(root, "run_id", manifest->run_id);
    if (manifest->command.len)
        add_job(root, manifest);
    return sd_stored_print(root);
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

static int take_job(const cJSON *root, struct sd_manifest *manifest, struct sd_error *err)
{
    sd_get_strings(root, "command", &manifest->command);
    if (manifest->command.len == 0)
        return sd_fail(err, "the manifest's command is not a list of words");
    for (const cJSON *item = cJSON_GetArrayItem(member(root, "settings"), 0); item;
         item = item->next) {
        if (!item->string || !cJSON_IsString(item))
            return sd_fail(err, "a setting of the manifest is not a named string");
        char *entry = sd_format("%s=%s", item->string, item->valuestring);
        keep_setting(&manifest->settings, entry);
        free(entry);
    }
    manifest->host = sd_strdup(sd_get_string(root, "host"));
    manifest->task = sd_strdup(sd_get_string(root, "task"));
    manifest->traced = sd_get_flag(root, "traced");
    manifest->no_memsets = sd_get_flag(root, "no_memsets");
    manifest->started = sd_strdup(sd_get_string(root, "started"));
    manifest->ended = sd_strdup(sd_get_string(root, "ended"));
    manifest->seconds = sd_get_number(root, "seconds");
    manifest->log_fault = sd_strdup(sd_get_string(root, "log_fault"));

    const cJSON *killer = member(root, "signal");
    const cJSON *code = killer ? killer : member(root, "exit_status");
    if (!code)
        return 0;
    if (!cJSON_IsNumber(code))
        return sd_fail(err, "the manifest's %s is not a number", code->string);
    manifest->ending = killer ? SD_SIGNALLED : SD_EXITED;
    manifest->code = code->valueint;
    return 0;
}

static int take_manifest(const cJSON *root, struct sd_manifest *manifest, struct sd_error *err)
{
    const cJSON *version = member(root, VERSION_KEY);
    if (!version || !cJSON_IsNumber(version) || version->valueint < 1)
        return sd_fail(err, "not the manifest of a run");
    if (version->valueint > VERSION)
        return sd_fail(err, "the manifest has version %d and this stepdiff reads up to %d; upgrade",
                       version->valueint, VERSION);
    manifest->run_id = sd_strdup(sd_get_string(root, "run_id"));
    if (!manifest->run_id)
        return sd_fail(err, "the manifest has no run_id");
    return member(root, "command") ? take_job(root, manifest, err) : 0;
}

static int parse(struct sd_input *input, struct sd_manifest *manifest, struct sd_error *err)
{
    cJSON *root = sd_stored_parse(input, "manifest", err);
    int rc = root ? take_manifest(root, manifest, err) : -1;
    cJSON_Delete(root);
    return rc;
}

int sd_manifest_load(const char *path, struct sd_manifest *manifest, struct sd_error *err)
{
    struct sd_input *input = sd_input_open(path, err);
    if (!input)
        return sd_fail_within(err, "%s", path);
    int rc = parse(input, manifest, err);
    sd_input_close(input);
    return rc < 0 ? sd_fail_within(err, "%s", path) : 0;
}

void sd_manifest_free(struct sd_manifest *manifest)
{
    free(manifest->run_id);
    sd_strings_free(&manifest->command);
    free(manifest->host);
    free(manifest->task);
    sd_facts_free(&manifest->settings);
    free(manifest->started);
    free(manifest->ended);
    free(manifest->log_fault);
    *manifest = (struct sd_manifest){0};
}

static const char *signal_name(int number)
{
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGKILL] = "SIGKILL",
        [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2", [SIGPIPE] = "SIGPIPE",
        [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM"};
    return (size_t)number < SD_COUNT(names) ? names[number] : NULL;
}

static void add_failure(const struct sd_manifest *manifest, sd_facts *facts)
{
    bool ended_well = manifest->ending == SD_EXITED && manifest->code == 0;
    if (ended_well && !manifest->log_fault)
        return;
    struct sd_text reason = {0};
    sd_text_puts(&reason, manifest->task ? manifest->task : "the job");
    if (ended_well)
        sd_text_printf(&reason, "'s log was cut short (%s)", manifest->log_fault);
    else if (manifest->ending == SD_UNFINISHED)
        sd_text_puts(&reason, " was killed or is still running");
    else if (manifest->ending == SD_EXITED)
        sd_text_printf(&reason, " exited with status %d", manifest->code);
    else if (signal_name(manifest->code))
        sd_text_printf(&reason, " was killed by %s", signal_name(manifest->code));
    else
        sd_text_printf(&reason, " was killed by signal %d", manifest->code);
    sd_fact_add(facts, SD_FACT_FAILURE, reason.at);
    free(reason.at);
}

static void describe_job(const struct sd_manifest *manifest, struct sd_source *source)
{
    struct sd_text command = {0};
    sd_quote_words(&command, &manifest->command);
    sd_fact_add(&source->facts, SD_FACT_COMMAND, command.at);
    free(command.at);
    sd_fact_add(&source->facts, SD_FACT_HOST, manifest->host);
    sd_fact_add(&source->facts, SD_FACT_STARTED, manifest->started);
    if (manifest->traced)
        sd_fact_add(&source->facts, SD_FACT_PROFILER,
                    manifest->no_memsets ? SD_PROFILER_NO_MEMSETS : SD_PROFILER_OURS);
    sd_fact_add(&source->facts, SD_FACT_ALL_SETTINGS, "yes");
    sd_facts_add_all(&source->facts, &manifest->settings);
    add_failure(manifest, &source->facts);
    if (manifest->log_fault)
        sd_warn(&source->warnings, SD_WARN_LOG_NOT_KEPT,
                "the end of the job's output was not kept: %s", manifest->log_fault);
}

static int probe(struct sd_slice head)
{
    head = sd_slice_trim(head);
    if (sd_slice_starts(head, "\xef\xbb\xbf"))
        head = (struct sd_slice){head.at + 3, head.len - 3};
    /* A log may quote a manifest, but a manifest is an object with this key. */
    const char *key = sd_slice_find(head, "\"" VERSION_KEY "\"");
    return key && sd_slice_starts(head, "{") && key[-1] != '\\' ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_manifest(struct sd_input *input, const struct sd_read_options *options,
                         struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct sd_manifest manifest = {0};
    int rc = parse(input, &manifest, err);
    if (rc == 0)
        sd_fact_add(&source->facts, SD_FACT_RUN_ID, manifest.run_id);
    if (rc == 0 && manifest.command.len)
        describe_job(&manifest, source);
    sd_manifest_free(&manifest);
    return rc;
}

const struct sd_reader sd_manifest_reader = {"manifest", probe, read_manifest};
