#include "formats/store/sweep/store.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/text.h"
#include "formats/store/manifest/manifest.h"
#include "formats/store/stored.h"

/* Hidden, so that it is not taken for a part of the recording. */
#define OUTCOME_FILE ".outcome.json"
#define OUTCOME_FORMAT "stepdiff-outcome"

void sd_outcome_free(struct sd_outcome *outcome)
{
    free(outcome->failure);
    free(outcome->node);
    free(outcome->job);
    *outcome = (struct sd_outcome){0};
}

/* Frees `relative`. */
static char *below(struct sd_store store, char *relative)
{
    char *path = sd_path_join(store.directory, relative);
    free(relative);
    return path;
}

char *sd_store_run_path(struct sd_store store, struct sd_run_name run)
{
    return below(store, sd_format("runs/%s/%lld", run.arm, (long long)run.wave));
}

char *sd_store_work_path(struct sd_store store, const char *name)
{
    return below(store, sd_format("unfinished/%s/%s", store.id, name));
}

static char *attempt_path(struct sd_store store, struct sd_run_name run, int attempt)
{
    char *name = sd_format("%s.%lld.%d", run.arm, (long long)run.wave, attempt);
    char *path = sd_store_work_path(store, name);
    free(name);
    return path;
}

bool sd_store_has(struct sd_store store, struct sd_run_name run)
{
    char *path = sd_store_run_path(store, run);
    bool exists = sd_exists(path);
    free(path);
    return exists;
}

int sd_store_read(struct sd_store store, struct sd_run_name run, struct sd_outcome *outcome,
                  struct sd_error *err)
{
    char *directory = sd_store_run_path(store, run);
    char *path = sd_path_join(directory, OUTCOME_FILE);
    cJSON *document = sd_stored_read(path, OUTCOME_FORMAT, err);
    if (!document && access(path, F_OK) < 0 && errno == ENOENT)
        err->kind = SD_ERROR_DAMAGED;
    free(path);
    free(directory);
    if (!document)
        return -1;
    *outcome = (struct sd_outcome){
        .failure = sd_strdup(sd_get_string(document, "failure")),
        .node = sd_strdup(sd_get_string(document, "node")),
        .job = sd_strdup(sd_get_string(document, "job")),
        .start_s = sd_get_number(document, "start_s"),
        .seconds = sd_get_number(document, "seconds"),
        .command_s = sd_get_number(document, "command_s"),
        .is_unbuilt = sd_get_flag(document, "unbuilt"),
    };
    cJSON_Delete(document);
    return 0;
}

char *sd_store_begin(struct sd_store store, struct sd_run_name run, struct sd_error *err)
{
    for (int attempt = 1;; attempt++) {
        char *path = attempt_path(store, run, attempt);
        if (mkdir(path, 0777) == 0)
            return path;
        bool taken = errno == EEXIST;
        sd_error_set_errno(err, path);
        free(path);
        if (!taken)
            return NULL;
    }
}

char *sd_store_run_id(struct sd_store store, const char *attempt)
{
    return sd_format("%s-%s", store.id, basename(attempt));
}

char *sd_store_last_attempt(struct sd_store store, struct sd_run_name run)
{
    char *last = NULL;
    for (int attempt = 1;; attempt++) {
        char *path = attempt_path(store, run, attempt);
        if (!sd_exists(path)) {
            free(path);
            return last;
        }
        free(last);
        last = path;
    }
}

static int write_outcome(const char *attempt, const struct sd_outcome *outcome,
                         struct sd_error *err)
{
    cJSON *document = sd_stored_new(OUTCOME_FORMAT);
    sd_put_string(document, "failure", outcome->failure);
    sd_put_string(document, "node", outcome->node);
    sd_put_string(document, "job", outcome->job);
    cJSON_AddNumberToObject(document, "start_s", outcome->start_s);
    cJSON_AddNumberToObject(document, "seconds", outcome->seconds);
    if (outcome->command_s > 0)
        cJSON_AddNumberToObject(document, "command_s", outcome->command_s);
    if (outcome->is_unbuilt)
        cJSON_AddTrueToObject(document, "unbuilt");
    char *path = sd_path_join(attempt, OUTCOME_FILE);
    int rc = sd_stored_write(document, path, err);
    free(path);
    return rc;
}

int sd_store_finish(struct sd_store store, struct sd_run_name run, const char *attempt,
                    const struct sd_outcome *outcome, struct sd_error *err)
{
    char *path = sd_store_run_path(store, run);
    char *parent = sd_path_parent(path);
    /* Otherwise a power cut could leave a finished run with empty files. */
    sd_strings files = {0};
    sd_list_files(attempt, &files, err);
    SD_EACH (file, &files)
        sd_sync_file(*file);
    sd_strings_free(&files);
    int rc = write_outcome(attempt, outcome, err) < 0 ? -1 : sd_make_directory(parent, err);
    if (rc == 0 && rename(attempt, path) < 0 && errno != ENOTEMPTY && errno != EEXIST)
        rc = sd_fail_errno(err, path);
    free(parent);
    free(path);
    return rc;
}

int sd_store_discard(struct sd_store store, struct sd_run_name run, struct sd_error *err)
{
    char *path = sd_store_run_path(store, run), *folder = sd_store_work_path(store, "");
    char *attempt = sd_make_directory(folder, err) < 0 ? NULL : sd_store_begin(store, run, err);
    int rc = !attempt ? -1 : rename(path, attempt) < 0 ? sd_fail_errno(err, path) : 0;
    free(attempt);
    free(folder);
    free(path);
    return rc;
}

char *sd_store_log_fault(const char *directory)
{
    sd_strings paths = {0};
    struct sd_error unreadable;
    char *fault = NULL;
    sd_list_directory(directory, &paths, &unreadable);
    SD_EACH (path, &paths) {
        struct sd_manifest manifest = {0};
        if (!fault && sd_starts_with(strrchr(*path, '/'), "/run") && sd_ends_with(*path, ".json") &&
            sd_manifest_load(*path, &manifest, &unreadable) == 0)
            fault = sd_strdup(manifest.log_fault);
        sd_manifest_free(&manifest);
    }
    sd_strings_free(&paths);
    return fault;
}

double sd_store_command_seconds(const char *directory)
{
    struct sd_manifest manifest = {0};
    struct sd_error unreadable;
    char *path = sd_path_join(directory, "run.json");
    double seconds = sd_manifest_load(path, &manifest, &unreadable) == 0 ? manifest.seconds : 0;
    sd_manifest_free(&manifest);
    free(path);
    return seconds;
}
