#include "formats/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/names.h"

char *sd_path_join(const char *directory, const char *name)
{
    return sd_format("%s%s%s", directory, sd_ends_with(directory, "/") ? "" : "/", name);
}

static char *part_of(const char *path, char *(*pick)(char *))
{
    char *scratch = sd_strdup(path);
    char *part = sd_strdup(pick(scratch));
    free(scratch);
    return part;
}

char *sd_path_name(const char *path)
{
    return part_of(path, basename);
}

char *sd_path_parent(const char *path)
{
    return part_of(path, dirname);
}

char *sd_own_program(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    return path ? path : sd_strdup("stepdiff");
}

char *sd_path_installed(const char *relative)
{
    char *program = sd_own_program();
    char *path = sd_path_join(dirname(dirname(program)), relative);
    free(program);
    return path;
}

bool sd_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool sd_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool sd_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int sd_make_directory(const char *path, struct sd_error *err)
{
    char *partial = sd_format("%s/", path);
    int rc = 0;
    for (char *slash = strchr(partial + 1, '/'); slash && rc == 0; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!sd_is_directory(partial) && mkdir(partial, 0777) < 0 && errno != EEXIST)
            rc = sd_fail_errno(err, partial);
        *slash = '/';
    }
    free(partial);
    return rc == 0 && !sd_is_directory(path) ? sd_fail(err, "%s: not a directory", path) : rc;
}

int sd_list_directory(const char *path, sd_strings *paths, struct sd_error *err)
{
    DIR *directory = opendir(path);
    if (!directory)
        return sd_fail_errno(err, path);
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            sd_push(paths, sd_path_join(path, entry->d_name));
    closedir(directory);
    sd_strings_sort(paths);
    return 0;
}

/* A file or directory counts once, however many links lead to it. */
static bool first_visit(struct sd_names *seen, const struct stat *status)
{
    uint64_t identity[] = {status->st_dev, status->st_ino};
    size_t before = sd_names_count(seen);
    return sd_names_add(seen, identity, sizeof identity) == before;
}

static int list_below(const char *path, struct sd_names *seen, sd_strings *paths,
                      struct sd_error *err)
{
    struct stat status;
    if (stat(path, &status) < 0 || !first_visit(seen, &status))
        return 0;
    if (S_ISREG(status.st_mode))
        sd_push(paths, sd_strdup(path));
    if (!S_ISDIR(status.st_mode))
        return 0;
    sd_strings entries = {0};
    int rc = sd_list_directory(path, &entries, err);
    for (size_t i = 0; i < entries.len && rc == 0; i++)
        rc = list_below(entries.at[i], seen, paths, err);
    sd_strings_free(&entries);
    return rc;
}

int sd_list_files(const char *path, sd_strings *paths, struct sd_error *err)
{
    struct sd_names seen = {0};
    int rc = list_below(path, &seen, paths, err);
    sd_names_free(&seen);
    return rc;
}

void sd_sync_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}
