/* A .nsys-rep is a closed format, so nsys itself is asked to export it. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/store/manifest/manifest.h"
#include "formats/traces/nsys.h"

#define LARGEST_PIPED_BYTES (INT64_C(64) << 30)

/* Returns 0, ENOENT without nsys, or any other number if it failed. */
static int run_export(char *report, char *database)
{
    char *const command[] = {"nsys", "export", "--type", "sqlite", "-o", database, report, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    pid_t pid;
    int status = 0, fault = posix_spawnp(&pid, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (fault)
        return fault;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0 && sd_exists(database) ? 0 : EIO;
}

static int refuse(const char *path, int fault, struct sd_error *err)
{
    struct sd_text command = {0};
    sd_text_puts(&command, "nsys export --type sqlite ");
    sd_text_add_word(&command, path);
    sd_error_set(err, "%s; with an nsys as new as the one that recorded it, run: %s",
                 fault == ENOENT ? "only nsys reads this format, and it is not on PATH"
                                 : "nsys could not export it",
                 command.at);
    free(command.at);
    return -1;
}

static int read_report(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    (void)options;
    const char *path = sd_input_as_file(input, LARGEST_PIPED_BYTES, err);
    char *folder = path ? sd_scratch_directory(err) : NULL;
    if (!folder)
        return -1;
    char *database = sd_path_join(folder, "export.sqlite");
    char *report = sd_format("%s%s", *path == '-' ? "./" : "", path);
    int fault = run_export(report, database);
    int rc = fault ? refuse(sd_input_path(input), fault, err)
                   : sd_nsys_read(database, sd_input_path(input), source, err);
    unlink(database);
    rmdir(folder);
    free(report);
    free(database);
    free(folder);
    return rc;
}

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, "NVIDIA Tegra Profiler Report") ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_nsys_report_reader = {"nsys", probe, read_report};
