#include "analyze/launch/record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/wire/launchers.h"

enum {
    /* Blanks after a new manifest, which its ending later replaces. */
    ROOM_FOR_ENDING = 256,
    /* How long to wait for another host to fill the file that it has just created. */
    CLAIM_PATIENCE_MS = 5000,
    CLAIM_RETRY_MS = 20,
    TAKEN = 1,
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The id that a launcher gives all its tasks, or NULL if this process is the only one. */
static char *launcher_id(void)
{
    /* Under Slurm, mpirun starts only its remote ranks in a step, so its own id comes first. */
    if (variable("OMPI_COMM_WORLD_RANK") && variable("PMIX_NAMESPACE"))
        return sd_format("mpi-%s", variable("PMIX_NAMESPACE"));
    const char *torch = variable("TORCHELASTIC_RUN_ID");
    const char *restart = variable("SLURM_RESTART_COUNT");
    /* A batch script has no step, and an interactive shell is a step of one task. */
    if (variable("SLURM_JOB_ID") && variable("SLURM_STEP_ID") &&
        (torch || !sd_same(variable("SLURM_STEP_NUM_TASKS"), "1")))
        return sd_format("slurm-%s.%s.%s", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"),
                         restart ? restart : "0");
    return torch && !sd_same(torch, "none") ? sd_format("torchrun-%s", torch) : NULL;
}

static char *fresh_id(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    unsigned long long tag;
    if (getrandom(&tag, sizeof tag, GRND_NONBLOCK) != sizeof tag)
        tag = (unsigned long long)getpid() << 32 | (unsigned long long)now.tv_nsec;
    return sd_format("%llx-%016llx", (long long)now.tv_sec, tag);
}

/* Returns the user's run id. One left by `stepdiff env` is valid only for its own directory. */
static const char *given_id(const char *directory, bool has_job)
{
    const char *earlier = variable("STEPDIFF_DIR");
    return !earlier || (has_job && sd_same(earlier, directory)) ? variable("STEPDIFF_RUN_ID")
                                                                : NULL;
}

static char *task_name(void)
{
    const char *rank = sd_launcher_rank().rank;
    return rank ? sd_format("task%s", rank) : NULL;
}

static char *host_name(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    for (char *slash; (slash = strchr(name, '/'));)
        *slash = '_';
    return sd_printable(name);
}

static bool is_out_of_room(void)
{
    return errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
}

static int write_manifest(int fd, const struct sd_manifest *manifest, size_t spare)
{
    char *json = sd_manifest_print(manifest);
    struct stat status;
    size_t size = strlen(json) + spare;
    if (fstat(fd, &status) == 0)
        size = SD_MAX(size, (size_t)status.st_size);
    char *padded = sd_format("%-*s", (int)size, json);
    ssize_t written = pwrite(fd, padded, size, 0);
    if (written >= 0 && (size_t)written < size)
        errno = ENOSPC;
    int rc = (size_t)written == size ? 0 : -1;
    if (rc == 0 && spare == 0)
        rc = ftruncate(fd, (off_t)strlen(json));
    free(padded);
    free(json);
    return rc;
}

/* Creates the place's manifest, unless the name is TAKEN. O_EXCL is atomic between hosts too. */
static int create_manifest(struct sd_place *place, const struct sd_manifest *manifest,
                           struct sd_error *err)
{
    char *path = sd_place_file(place, "run", "json");
    bool has_job = manifest->command.len > 0;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int rc = 0;
    if (fd < 0 && errno == EEXIST) {
        rc = TAKEN;
    } else if (fd < 0 || write_manifest(fd, manifest, has_job ? ROOM_FOR_ENDING : 0) < 0) {
        rc = is_out_of_room() ? SD_NO_ROOM : -1;
        sd_error_set_errno(err, path);
        if (fd >= 0)
            unlink(path);
    } else {
        /* On a network file system, closing is what shows the bytes to other hosts. */
        place->manifest_fd = has_job ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    }
    if (fd >= 0)
        close(fd);
    free(path);
    return rc;
}

/* An empty file does not count: the shell makes one for `> RUN/stdout` before stepdiff starts. */
static int holds_data(const char *directory, struct sd_error *err)
{
    sd_strings entries = {0};
    int rc = sd_list_directory(directory, &entries, err);
    for (size_t i = 0; i < entries.len && rc == 0; i++) {
        struct stat status;
        rc = stat(entries.at[i], &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > 0);
    }
    sd_strings_free(&entries);
    return rc;
}

static bool holds_run(const char *claim, const char *run_id)
{
    for (int waited = 0; waited < CLAIM_PATIENCE_MS && sd_exists(claim); waited += CLAIM_RETRY_MS) {
        struct sd_manifest found = {0};
        struct sd_error unread;
        bool is_whole = sd_manifest_load(claim, &found, &unread) == 0;
        bool is_ours = sd_same(found.run_id, run_id);
        sd_manifest_free(&found);
        if (is_whole)
            return is_ours;
        usleep(CLAIM_RETRY_MS * 1000);
    }
    return false;
}

/* run.json comes before every other file of a run, so whoever creates it owns the directory. */
static int claim(struct sd_place *place, const struct sd_manifest *manifest, bool is_shared,
                 struct sd_error *err)
{
    int rc = holds_data(place->directory, err);
    if (rc == 0)
        rc = create_manifest(place, manifest, err);
    place->is_first = rc == 0;
    if (rc <= 0)
        return rc;
    char *path = sd_place_file(place, "run", "json");
    if (!sd_exists(path))
        rc = sd_fail(err, "%s is not empty; give each run a new directory", place->directory);
    else if (is_shared && holds_run(path, manifest->run_id))
        rc = 0;
    else
        rc = sd_fail(err,
                     "%s already holds another run; give each run a new directory, and the tasks "
                     "of one launch the same STEPDIFF_RUN_ID",
                     place->directory);
    free(path);
    return rc;
}

/* A launcher's id may be the same for several runs of a script, so a repeated task is refused. */
static int add_task(struct sd_place *place, const struct sd_manifest *manifest, bool may_repeat,
                    struct sd_error *err)
{
    const char *name = manifest->task ? manifest->task : manifest->host;
    int rc = TAKEN;
    for (int copy = 1; rc == TAKEN && (copy == 1 || may_repeat); copy++) {
        free(place->suffix);
        place->suffix = copy == 1 ? sd_format("-%s", name) : sd_format("-%s-%d", name, copy);
        rc = create_manifest(place, manifest, err);
    }
    if (rc != TAKEN)
        return rc;
    return sd_fail(err, "%s already holds a run of %s; give each run a new directory",
                   place->directory, name);
}

int sd_place_take(struct sd_place *place, const char *directory, struct sd_manifest *manifest,
                  struct sd_error *err)
{
    *place = (struct sd_place){.suffix = sd_strdup(""), .manifest_fd = -1};
    errno = 0;
    if (sd_make_directory(directory, err) < 0)
        return is_out_of_room() ? SD_NO_ROOM : -1;
    place->directory = realpath(directory, NULL);
    if (!place->directory)
        return sd_fail_errno(err, directory);

    bool has_job = manifest->command.len > 0;
    const char *given = given_id(place->directory, has_job);
    char *shared_id = given ? sd_printable(given) : launcher_id();
    manifest->run_id = shared_id ? shared_id : fresh_id();
    manifest->task = shared_id ? task_name() : NULL;
    manifest->host = host_name();

    const struct sd_manifest name_only = {.run_id = manifest->run_id};
    int rc = claim(place, manifest->task ? &name_only : manifest, shared_id != NULL, err);
    if (rc < 0 || !has_job || place->manifest_fd >= 0)
        return rc;
    const char *restarts = variable("TORCHELASTIC_RESTART_COUNT");
    return add_task(place, manifest, given || (restarts && !sd_same(restarts, "0")), err);
}

char *sd_place_file(const struct sd_place *place, const char *stem, const char *extension)
{
    return sd_format("%s/%s%s.%s", place->directory, stem, place->suffix, extension);
}

int sd_place_update(const struct sd_place *place, const struct sd_manifest *manifest,
                    struct sd_error *err)
{
    return write_manifest(place->manifest_fd, manifest, 0) < 0 ? sd_fail_errno(err, NULL) : 0;
}

void sd_place_release(struct sd_place *place)
{
    if (place->manifest_fd >= 0)
        close(place->manifest_fd);
    free(place->directory);
    free(place->suffix);
}
