/* The output files of files.h. Each is written as a hidden draft, which one rename puts in place.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/text.h"

enum {
    MOST_OPEN_DRAFTS = 256,
    MOST_LINKS = 40,
};

/* Whoever takes a path out of this table owns it, so a signal handler never reads a freed one. */
static _Atomic(char *) open_drafts[MOST_OPEN_DRAFTS];

static bool swap_draft(char *from, char *to)
{
    for (size_t i = 0; i < MOST_OPEN_DRAFTS; i++) {
        char *expected = from;
        if (atomic_compare_exchange_strong(&open_drafts[i], &expected, to))
            return true;
    }
    return false;
}

static void remove_drafts(void)
{
    for (size_t i = 0; i < MOST_OPEN_DRAFTS; i++) {
        const char *draft = atomic_exchange(&open_drafts[i], NULL);
        if (draft)
            unlink(draft);
    }
}

void sd_die_without_drafts(int number)
{
    remove_drafts();
    signal(number, SIG_DFL);
    raise(number);
}

static void fail_the_write(int number)
{
    (void)number;
}

static void guard_drafts(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < SD_COUNT(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            signal(numbers[i], numbers[i] == SIGXFSZ ? fail_the_write : sd_die_without_drafts);
    }
    atexit(remove_drafts);
}

/* The name is random rather than numbered by process, since hosts may share the directory. */
static FILE *open_draft(struct sd_output *output, const struct stat *replaced)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_drafts);
    unsigned long long tag = (unsigned long long)getpid();
    if (getrandom(&tag, sizeof tag, 0) < 0)
        tag ^= (unsigned long long)gethostid() << 32;
    char *directory = sd_path_parent(output->path);
    output->draft = sd_format("%s/" SD_DRAFT_PREFIX "%016llx", directory, tag);
    free(directory);
    swap_draft(NULL, output->draft);
    int fd = open(output->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaced ? 0600 : 0666);
    if (fd >= 0 && replaced) {
        /* If the file's group cannot be kept, the new group gets only the permissions of others. */
        bool same_group = fchown(fd, replaced->st_uid, replaced->st_gid) == 0 ||
                          fchown(fd, (uid_t)-1, replaced->st_gid) == 0;
        fchmod(fd, replaced->st_mode & (same_group ? 0777 : 0707 | (replaced->st_mode & 07) << 3));
    }
    return fd < 0 ? NULL : fdopen(fd, "w");
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

/* Follows links. Returns the descriptor for a path such as /dev/stdout or /dev/fd/3, else -1. */
static int follow_links(char **path)
{
    char target[PATH_MAX];
    int fd = -1;
    ssize_t len;
    for (int links = 0;
         fd < 0 && links < MOST_LINKS && (len = readlink(*path, target, sizeof target - 1)) > 0;
         links++) {
        target[len] = '\0';
        char *parent = sd_path_parent(*path);
        struct stat status;
        if (stat(parent, &status) == 0 && is_same_file("/proc/self/fd", &status)) {
            fd = (int)strtol(*path + strlen(parent) + 1, NULL, 10);
        } else {
            free(*path);
            *path = *target == '/' ? sd_strdup(target) : sd_path_join(parent, target);
        }
        free(parent);
    }
    return fd;
}

int sd_output_open(struct sd_output *output, const char *path, struct sd_error *err)
{
    if (!path || sd_same(path, "-")) {
        *output = (struct sd_output){stdout, sd_strdup("standard output"), NULL};
        return 0;
    }
    *output = (struct sd_output){.path = sd_strdup(path)};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int fd = follow_links(&output->path);
    if (fd >= 0)
        output->stream = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
    else if (exists && !S_ISREG(status.st_mode))
        output->stream = fopen(path, "we");
    else
        output->stream = open_draft(output, exists ? &status : NULL);
    if (output->stream)
        return 0;
    sd_error_set_errno(err, path);
    sd_output_discard(output);
    return -1;
}

static int finish(struct sd_output *output)
{
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return -1;
    if (output->stream == stdout)
        return 0;
    FILE *stream = output->stream;
    output->stream = NULL;
    if (fclose(stream) != 0)
        return -1;
    if (output->draft && output->is_durable)
        sd_sync_file(output->draft);
    return output->draft ? rename(output->draft, output->path) : 0;
}

int sd_output_commit(struct sd_output *output, struct sd_error *err)
{
    int rc = finish(output) < 0 ? sd_fail_errno(err, output->path) : 0;
    sd_output_discard(output);
    return rc;
}

void sd_output_discard(struct sd_output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft)
        unlink(output->draft);
    if (output->draft && swap_draft(output->draft, NULL))
        free(output->draft);
    free(output->path);
    *output = (struct sd_output){0};
}

int sd_write_file(const char *path, const void *bytes, size_t len, struct sd_error *err)
{
    struct sd_output output;
    if (sd_output_open(&output, path, err) < 0)
        return -1;
    if (len)
        fwrite(bytes, 1, len, output.stream);
    return sd_output_commit(&output, err);
}

/* A report that was saved inside its run may be overwritten, since it is never an input. */
static bool is_earlier_report(const char *path, const char *input)
{
    static const char *const openings[] = {"{\n  \"schema\": 1,\n  \"command\"", "<!DOCTYPE html>",
                                           "section,index,name,", "name,cell,metric,"};
    char head[PATH_MAX] = "";
    FILE *file = fopen(path, "re");
    bool is_report = file && fread(head, 1, sizeof head - 1, file) == 0;
    if (file)
        fclose(file);
    for (size_t i = 0; i < SD_COUNT(openings); i++)
        is_report |= sd_starts_with(head, openings[i]);
    bool is_summary = sd_starts_with(head, input) && sd_starts_with(head + strlen(input), ": ");
    return is_report || is_summary || sd_ends_with(path, ".md");
}

static bool holds_file(const char *directory, const struct stat *file)
{
    sd_strings paths = {0};
    struct sd_error left_to_the_reader;
    bool found = false;
    sd_list_files(directory, &paths, &left_to_the_reader);
    SD_EACH (path, &paths)
        found = found || is_same_file(*path, file);
    sd_strings_free(&paths);
    return found;
}

int sd_output_check(const char *output, const char *input, struct sd_error *err)
{
    struct stat file;
    if (!output || !input || sd_same(output, "-") || stat(output, &file) < 0 ||
        !S_ISREG(file.st_mode))
        return 0;
    char *path = sd_strdup(sd_same(input, "-") ? "/dev/stdin" : input);
    for (char *mark; !sd_exists(path) && (mark = strrchr(path, '#'));)
        *mark = '\0';
    int rc = 0;
    if (is_same_file(path, &file))
        rc = sd_fail(err, "%s: this is an input, so -o will not overwrite it", output);
    else if (sd_is_directory(path) && holds_file(path, &file) && !is_earlier_report(output, input))
        rc = sd_fail(err, "%s: this is a file of the input %s, so -o will not overwrite it", output,
                     path);
    free(path);
    return rc;
}
