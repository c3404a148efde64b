/* Lists the runs of DIR/ARM/RUN. */
#include "analyze/run/arms/arms.h"
#include "formats/base/files.h"
#include "formats/store/manifest/manifest.h"

/* A recorded run that stands in the place of an arm is that arm's only run. */
static int list_runs(const char *directory, sd_strings *paths, struct sd_error *err)
{
    struct sd_manifest manifest = {0};
    char *path = sd_path_join(directory, "run.json");
    bool is_recording = sd_exists(path) && sd_manifest_load(path, &manifest, err) == 0;
    sd_manifest_free(&manifest);
    free(path);
    if (!is_recording)
        return sd_list_directory(directory, paths, err);
    sd_push(paths, sd_strdup(directory));
    return 0;
}

int sd_experiment_read_arm(struct sd_experiment *experiment, const char *directory, const char *arm,
                           struct sd_error *err)
{
    sd_strings paths = {0};
    int rc = list_runs(directory, &paths, err);
    if (paths.len == 0)
        sd_experiment_add(experiment, arm)->failure = sd_strdup("its directory is empty");
    SD_EACH (path, &paths) {
        struct sd_entry *entry = sd_experiment_add(experiment, arm);
        entry->path = sd_strdup(*path);
        entry->origin = SD_PATH_ORIGIN_FOUND;
    }
    sd_strings_free(&paths);
    return rc;
}

int sd_experiment_read_directory(struct sd_experiment *experiment, const char *path,
                                 struct sd_error *err)
{
    sd_strings paths = {0};
    int rc = sd_list_directory(path, &paths, err);
    for (size_t i = 0; rc == 0 && i < paths.len; i++) {
        char *arm = sd_path_name(paths.at[i]);
        if (sd_is_directory(paths.at[i]))
            rc = sd_experiment_read_arm(experiment, paths.at[i], arm, err);
        free(arm);
    }
    sd_strings_free(&paths);
    if (rc == 0 && experiment->entries.len == 0)
        return sd_fail(err,
                       "%s: it holds no directory for an arm; lay runs out as DIR/ARM/RUN, or "
                       "name them with --arm NAME RUN...",
                       path);
    return rc;
}
