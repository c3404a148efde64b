#include "formats/store/sweep/ledger.h"

#include <ctype.h>
#include <math.h>

#include "formats/base/files.h"
#include "formats/base/text.h"

#define LEDGER_FORMAT "stepdiff-sweep"

const char *const sd_wave_mode_names[SD_WAVE_MODES] = {"local", "jobs", "allocation", "program"};
const char *const sd_report_names[] = {"report.md", "report.html", "report.json", NULL};

/* A name becomes a directory, a part of a Slurm job's name and the ARM of ARM:OP=PATH. */
int sd_check_arm_name(const char *name, struct sd_error *err)
{
    if (strchr(name, '=') || *name == '@')
        return sd_fail(err, "an arm needs a name before its variables");
    bool fits = isalnum((unsigned char)*name) && strlen(name) <= SD_LONGEST_ARM_NAME;
    for (const char *at = name; *at; at++)
        fits &= isalnum((unsigned char)*at) || strchr("._+-", *at);
    if (!fits)
        return sd_fail(err,
                       "'%.60s' cannot name an arm: use up to %d letters, digits and ._+-, with "
                       "a letter or digit first",
                       name, SD_LONGEST_ARM_NAME);
    return 0;
}

static void put_fingerprint(cJSON *object, const struct sd_fingerprint *fingerprint)
{
    sd_put_string(object, "text", fingerprint->text);
    cJSON_AddNumberToObject(object, "check", (double)fingerprint->check);
}

static struct sd_fingerprint get_fingerprint(const cJSON *object)
{
    const char *text = sd_get_string(object, "text");
    return (struct sd_fingerprint){sd_strdup(text ? text : ""), sd_get_count(object, "check")};
}

static void put_wave(cJSON *object, const struct sd_wave *wave)
{
    cJSON *order = cJSON_AddArrayToObject(object, "order");
    SD_EACH (entry, &wave->runs)
        cJSON_AddItemToArray(order, cJSON_CreateString(entry->arm));
    sd_put_string(object, "launcher", sd_wave_mode_names[wave->mode]);
    if (wave->parallel) {
        cJSON_AddNumberToObject(object, "parallel", (double)wave->parallel);
        cJSON *slots = cJSON_AddObjectToObject(object, "slots");
        SD_EACH (entry, &wave->runs)
            cJSON_AddNumberToObject(slots, entry->arm, (double)entry->slot);
    }
    if (wave->purpose != SD_WAVE_COMPARES)
        cJSON_AddTrueToObject(object, wave->purpose == SD_WAVE_SCREENS ? "screen" : "rerun");
    if (wave->in_queue)
        cJSON_AddTrueToObject(object, "in_queue");
    cJSON *handles = wave->handles.len ? cJSON_AddObjectToObject(object, "jobs") : NULL;
    SD_EACH (handle, &wave->handles)
        sd_put_string(handles, handle->name, handle->value);
}

static int get_wave(const cJSON *object, struct sd_ledger *ledger, struct sd_error *err)
{
    struct sd_wave *wave = sd_append(&ledger->waves);
    wave->in_queue = sd_get_flag(object, "in_queue");
    wave->purpose = sd_get_flag(object, "screen")  ? SD_WAVE_SCREENS
                    : sd_get_flag(object, "rerun") ? SD_WAVE_RERUNS
                                                   : SD_WAVE_COMPARES;
    for (enum sd_wave_mode mode = 0; mode < SD_WAVE_MODES; mode++)
        if (sd_same(sd_get_string(object, "launcher"), sd_wave_mode_names[mode]))
            wave->mode = mode;
    wave->in_queue &= wave->mode != SD_WAVE_LOCAL;
    wave->parallel = SD_MIN(sd_get_count(object, "parallel"), SD_MOST_SLOTS);
    const cJSON *handle = cJSON_GetArrayItem(cJSON_GetObjectItem(object, "jobs"), 0);
    for (; wave->in_queue && handle && handle->string && wave->handles.len <= SD_MOST_ARMS;
         handle = handle->next)
        sd_fact_add(&wave->handles, handle->string, cJSON_GetStringValue(handle));
    const char *control = ledger->block ? SD_ALL_ARMS_NAME : SD_CONTROL_NAME;
    for (const cJSON *item = sd_get_items(object, "order"); item; item = item->next) {
        const char *arm = cJSON_GetStringValue(item);
        if ((!sd_same(arm, control) && !sd_ledger_arm(ledger, arm)) || sd_wave_find(wave, arm))
            return sd_fail(err, "wave %zu has an unknown or repeated arm", ledger->waves.len);
        int64_t slot = sd_get_count(cJSON_GetObjectItem(object, "slots"), arm);
        sd_push(&wave->runs, (struct sd_wave_run){sd_strdup(arm), slot % SD_MOST_SLOTS});
    }
    if (!ledger->is_bisection && wave->purpose != SD_WAVE_SCREENS && !sd_wave_find(wave, control))
        return sd_fail(err, "wave %zu has no control", ledger->waves.len);
    return ledger->waves.len <= SD_MOST_WAVES ? 0 : sd_fail(err, "there are too many waves");
}

static int get_arm(const cJSON *object, struct sd_ledger *ledger, struct sd_error *err)
{
    const char *name = sd_get_string(object, "name");
    if (sd_check_arm_name(name ? name : "", err) < 0)
        return -1;
    struct sd_known_arm *arm = sd_append(&ledger->arms);
    *arm = (struct sd_known_arm){.name = sd_strdup(name), .fingerprint = get_fingerprint(object)};
    sd_get_strings(object, "stack_of", &arm->parts);
    return ledger->arms.len <= SD_MOST_ARMS ? 0 : sd_fail(err, "there are too many arms");
}

static void put_screen(cJSON *document, const struct sd_ledger *ledger)
{
    if (!ledger->screen.len)
        return;
    cJSON_AddBoolToObject(document, "screened", ledger->is_screened);
    cJSON *list = cJSON_AddArrayToObject(document, "screen");
    SD_EACH (setting, &ledger->screen) {
        cJSON *object = sd_put_item(list);
        sd_put_string(object, "name", setting->name);
        if (isfinite(setting->effect_pct))
            cJSON_AddNumberToObject(object, "effect_pct", setting->effect_pct);
        cJSON_AddBoolToObject(object, "kept", setting->kept);
        cJSON_AddBoolToObject(object, "crashed", setting->crashed);
        sd_put_string(object, "note", setting->note);
    }
}

static void get_screen(const cJSON *document, struct sd_ledger *ledger)
{
    ledger->is_screened = sd_get_flag(document, "screened");
    for (const cJSON *item = sd_get_items(document, "screen"); item; item = item->next) {
        const char *name = sd_get_string(item, "name");
        sd_push(&ledger->screen,
                (struct sd_screened){sd_strdup(name ? name : ""),
                                     cJSON_GetNumberValue(cJSON_GetObjectItem(item, "effect_pct")),
                                     sd_get_flag(item, "kept"), sd_get_flag(item, "crashed"),
                                     sd_strdup(sd_get_string(item, "note"))});
    }
}

static void put_description(cJSON *document, const struct sd_ledger *ledger)
{
    cJSON *setups = cJSON_AddArrayToObject(document, "setups");
    SD_EACH (setup, &ledger->setups) {
        cJSON *object = sd_put_item(setups);
        sd_put_string(object, "name", setup->arm);
        sd_put_strings(object, "settings", &setup->settings);
        sd_put_strings(object, "arguments", &setup->arguments);
        sd_put_string(object, "commit", setup->commit);
    }
    cJSON *warnings = cJSON_AddArrayToObject(document, "warnings");
    SD_EACH (warning, &ledger->warnings) {
        cJSON *object = sd_put_item(warnings);
        sd_put_string(object, "code", warning->code);
        sd_put_string(object, "message", warning->message);
    }
}

static void get_description(const cJSON *document, struct sd_ledger *ledger)
{
    for (const cJSON *item = sd_get_items(document, "setups"); item; item = item->next) {
        struct sd_setup *setup = sd_append(&ledger->setups);
        setup->arm = sd_strdup(sd_get_string(item, "name"));
        sd_get_strings(item, "settings", &setup->settings);
        sd_get_strings(item, "arguments", &setup->arguments);
        setup->commit = sd_strdup(sd_get_string(item, "commit"));
    }
    for (const cJSON *item = sd_get_items(document, "warnings"); item; item = item->next) {
        const char *code = sd_get_string(item, "code"), *message = sd_get_string(item, "message");
        if (code && message)
            sd_warn(&ledger->warnings, code, "%s", message);
    }
}

int sd_ledger_save(const struct sd_ledger *ledger, struct sd_error *err)
{
    cJSON *document = sd_stored_new(LEDGER_FORMAT);
    sd_put_string(document, "id", ledger->id);
    cJSON_AddNumberToObject(document, "seed", (double)ledger->seed);
    put_fingerprint(cJSON_AddObjectToObject(document, "command"), &ledger->command);
    sd_put_string(document, "recording", ledger->recording);
    sd_put_string(document, "working_directory", ledger->working_directory);
    sd_put_strings(document, "inherited", &ledger->inherited);
    cJSON_AddBoolToObject(document, "sequential", ledger->sequential);
    cJSON_AddBoolToObject(document, "will_stack", ledger->will_stack);
    cJSON_AddBoolToObject(document, "extended", ledger->extended);
    cJSON_AddNumberToObject(document, "fixed_waves", (double)ledger->fixed_waves);
    cJSON_AddItemReferenceToObject(document, "criteria", ledger->criteria);
    if (ledger->is_bisection)
        cJSON_AddTrueToObject(document, "bisection");
    if (ledger->block)
        cJSON_AddNumberToObject(document, "in_run_block", (double)ledger->block);
    put_description(document, ledger);
    put_screen(document, ledger);
    cJSON *arms = cJSON_AddArrayToObject(document, "arms");
    SD_EACH (arm, &ledger->arms) {
        cJSON *object = sd_put_item(arms);
        sd_put_string(object, "name", arm->name);
        put_fingerprint(object, &arm->fingerprint);
        sd_put_strings(object, "stack_of", &arm->parts);
    }
    cJSON *waves = cJSON_AddArrayToObject(document, "waves");
    SD_EACH (wave, &ledger->waves)
        put_wave(sd_put_item(waves), wave);
    char *path = sd_path_join(ledger->directory, SD_LEDGER_FILE);
    int rc = sd_stored_write(document, path, err);
    free(path);
    return rc;
}

static int get_ledger(const cJSON *document, struct sd_ledger *ledger, struct sd_error *err)
{
    ledger->id = sd_strdup(sd_get_string(document, "id"));
    if (!ledger->id || !*ledger->id || ledger->id[strspn(ledger->id, "0123456789abcdef")])
        return sd_fail(err, "the sweep's id is damaged");
    ledger->seed = sd_get_count(document, "seed");
    ledger->command = get_fingerprint(cJSON_GetObjectItem(document, "command"));
    const char *recording = sd_get_string(document, "recording");
    ledger->recording = sd_strdup(recording ? recording : "");
    ledger->working_directory = sd_strdup(sd_get_string(document, "working_directory"));
    sd_get_strings(document, "inherited", &ledger->inherited);
    ledger->sequential = sd_get_flag(document, "sequential");
    ledger->will_stack = sd_get_flag(document, "will_stack");
    ledger->extended = sd_get_flag(document, "extended");
    ledger->fixed_waves = sd_get_count(document, "fixed_waves");
    ledger->is_bisection = sd_get_flag(document, "bisection");
    ledger->block = SD_MIN(sd_get_count(document, "in_run_block"), SD_LONGEST_BLOCK);
    get_description(document, ledger);
    get_screen(document, ledger);
    for (const cJSON *item = sd_get_items(document, "arms"); item; item = item->next)
        if (get_arm(item, ledger, err) < 0)
            return -1;
    for (const cJSON *item = sd_get_items(document, "waves"); item; item = item->next)
        if (get_wave(item, ledger, err) < 0)
            return -1;
    ledger->criteria = cJSON_Duplicate(cJSON_GetObjectItem(document, "criteria"), true);
    return 0;
}

int sd_ledger_load(struct sd_ledger *ledger, const char *directory, struct sd_error *err)
{
    *ledger = (struct sd_ledger){.directory = sd_strdup(directory)};
    char *path = sd_path_join(directory, SD_LEDGER_FILE);
    cJSON *document = sd_stored_read(path, LEDGER_FORMAT, err);
    int rc = document ? 0 : -1;
    if (document && get_ledger(document, ledger, err) < 0)
        rc = sd_fail_within(err, "%s", path);
    cJSON_Delete(document);
    free(path);
    for (size_t i = 0; i < ledger->waves.len && rc == 0; i++)
        SD_EACH (entry, &ledger->waves.at[i].runs)
            if (sd_ledger_refresh(ledger, (int64_t)i + 1, entry, err) < 0)
                return -1;
    return rc;
}

int sd_ledger_refresh(const struct sd_ledger *ledger, int64_t wave, struct sd_wave_run *entry,
                      struct sd_error *err)
{
    struct sd_run_name run = {entry->arm, wave};
    if (entry->finished || !sd_store_has(sd_ledger_store(ledger), run))
        return 0;
    if (sd_store_read(sd_ledger_store(ledger), run, &entry->outcome, err) < 0) {
        entry->is_damaged = err->kind == SD_ERROR_DAMAGED;
        return entry->is_damaged ? 0 : -1;
    }
    entry->is_damaged = false;
    entry->finished = true;
    return 1;
}

struct sd_store sd_ledger_store(const struct sd_ledger *ledger)
{
    return (struct sd_store){ledger->directory, ledger->id};
}

struct sd_known_arm *sd_ledger_arm(const struct sd_ledger *ledger, const char *name)
{
    SD_EACH (arm, &ledger->arms)
        if (sd_same(arm->name, name))
            return arm;
    return NULL;
}

struct sd_wave_run *sd_wave_find(const struct sd_wave *wave, const char *arm)
{
    SD_EACH (entry, &wave->runs)
        if (sd_same(entry->arm, arm))
            return entry;
    return NULL;
}

bool sd_wave_is_concurrent(const struct sd_wave *wave)
{
    return wave->parallel ? wave->parallel > 1
                          : wave->mode == SD_WAVE_JOBS || wave->mode == SD_WAVE_LAUNCHER;
}

void sd_wave_free(struct sd_wave *wave)
{
    SD_EACH (entry, &wave->runs) {
        free(entry->arm);
        sd_outcome_free(&entry->outcome);
    }
    sd_vec_free(&wave->runs);
    sd_facts_free(&wave->handles);
}

void sd_known_arm_free(struct sd_known_arm *arm)
{
    free(arm->name);
    free(arm->fingerprint.text);
    sd_strings_free(&arm->parts);
}

void sd_ledger_free(struct sd_ledger *ledger)
{
    free(ledger->directory);
    free(ledger->id);
    free(ledger->command.text);
    free(ledger->recording);
    free(ledger->working_directory);
    sd_strings_free(&ledger->inherited);
    SD_EACH (arm, &ledger->arms)
        sd_known_arm_free(arm);
    sd_vec_free(&ledger->arms);
    SD_EACH (wave, &ledger->waves)
        sd_wave_free(wave);
    sd_vec_free(&ledger->waves);
    sd_screen_free(&ledger->screen);
    sd_setups_free(&ledger->setups);
    sd_warnings_free(&ledger->warnings);
    cJSON_Delete(ledger->criteria);
}
