#include "analyze/launch/checkout.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"

/* A git hook sets these, and they would make git in a checkout act on the user's repository. */
static void unset_repository(sd_strings *variables)
{
    static const char *const names[] = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                                        "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"};
    for (size_t i = 0; i < SD_COUNT(names); i++)
        sd_push(variables, sd_strdup(names[i]));
}

/* Runs the program in a checkout's directory, or with NULL in the user's repository. */
static char *run(const char *program, const char *const *words, const char *directory,
                 struct sd_error *err)
{
    sd_strings command = {0};
    sd_push(&command, sd_strdup(program));
    for (; *words; words++)
        sd_push(&command, sd_strdup(*words));
    sd_push(&command, NULL);
    struct sd_process process = {command.at, .directory = directory, .death_signal = SIGTERM};
    if (directory)
        unset_repository(&process.variables);
    char *output;
    int status = sd_process_run(process, "", &output, err);
    sd_strings_free(&process.variables);
    sd_strings_free(&command);
    if (sd_ends_with(output, "\n"))
        output[strlen(output) - 1] = '\0';
    if (status == 0)
        return output;
    if (status > 0)
        sd_error_set(err, "%s failed: %.*s", program, (int)strcspn(output, "\n"), output);
    free(output);
    return NULL;
}

static int run_quietly(const char *program, const char *const *words, const char *directory,
                       struct sd_error *err)
{
    char *output = run(program, words, directory, err);
    int rc = output ? 0 : -1;
    free(output);
    return rc;
}

char *sd_git(const char *const *words, struct sd_error *err)
{
    return run("git", words, NULL, err);
}

char *sd_resolve_commit(const char *revision, struct sd_error *err)
{
    if (run_quietly("git", (const char *[]){"rev-parse", "--git-dir", NULL}, NULL, err) < 0)
        return NULL;
    char *name = sd_format("%s^{commit}", revision);
    char *hash = *revision == '-' || *revision == '^'
                     ? NULL
                     : sd_git((const char *[]){"rev-parse", "--verify", name, NULL}, err);
    if (!hash)
        sd_error_set(err, "'%s' names no commit of this repository", revision);
    free(name);
    return hash;
}

/* The mark names the build's command, so a checkout that was built otherwise is built again. */
static char *built_mark(const struct sd_checkout *checkout)
{
    struct sd_text words = {0};
    sd_quote_words(&words, checkout->build);
    unsigned long check = crc32(0, (const Bytef *)words.at, (uInt)words.len) & 0xffff;
    free(words.at);
    return sd_format("%s/.git/stepdiff-built-%04lx", checkout->path, check);
}

bool sd_checkout_is_built(const struct sd_checkout *checkout)
{
    char *mark = built_mark(checkout);
    bool exists = sd_exists(mark);
    free(mark);
    return exists;
}

char *sd_checkout_directory(const struct sd_checkout *checkout, struct sd_error *err)
{
    char *below = sd_git((const char *[]){"rev-parse", "--show-prefix", NULL}, err);
    char *path = below ? sd_path_join(checkout->path, below) : NULL;
    if (path && sd_ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    free(below);
    return path;
}

static int clone_into(const char *path, const char *commit, struct sd_error *err)
{
    char *relative = sd_git((const char *[]){"rev-parse", "--git-common-dir", NULL}, err);
    char *source = relative ? realpath(relative, NULL) : NULL;
    int rc = source ? 0 : relative ? sd_fail_errno(err, relative) : -1;
    const char *const *const steps[] = {
        (const char *[]){"clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", source,
                         ".", NULL},
        /* A clone of a shallow repository has only the commits of its branches. */
        (const char *[]){"fetch", "--quiet", "--update-shallow", "origin", commit, NULL},
        (const char *[]){"checkout", "--quiet", "--detach", commit, NULL},
    };
    if (rc == 0 && (run_quietly("rm", (const char *[]){"-rf", "--", path, NULL}, NULL, err) < 0 ||
                    sd_make_directory(path, err) < 0))
        rc = -1;
    for (size_t i = 0; i < SD_COUNT(steps) && rc == 0; i++)
        rc = run_quietly("git", steps[i], path, err);
    free(source);
    free(relative);
    return rc;
}

static int build_in(const struct sd_checkout *checkout, const char *directory, struct sd_error *err)
{
    int log = open(checkout->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (log < 0)
        return sd_fail_errno(err, checkout->log);
    sd_strings command = sd_terminated_words(checkout->build);
    int streams[] = {open("/dev/null", O_RDONLY | O_CLOEXEC), log, log};
    struct sd_process process = {command.at, .streams = streams, .death_signal = SIGTERM,
                                 .directory = directory};
    sd_copy_words(&process.variables, &checkout->variables);
    unset_repository(&process.variables);
    int status = sd_process_wait(sd_process_start(&process, err));
    sd_strings_free(&process.variables);
    sd_strings_free(&command);
    close(streams[0]);
    close(log);
    return status;
}

int sd_checkout_build(const struct sd_checkout *checkout, struct sd_error *err)
{
    char *directory = sd_checkout_directory(checkout, err), *mark = built_mark(checkout);
    int status = directory ? clone_into(checkout->path, checkout->commit, err) : -1;
    /* The working directory may be one that git does not track, such as an empty build folder. */
    if (status == 0)
        status = sd_make_directory(directory, err);
    if (status == 0 && checkout->build->len)
        status = build_in(checkout, directory, err);
    if (status == 0)
        status = sd_write_file(mark, "", 0, err);
    free(mark);
    free(directory);
    return status;
}
