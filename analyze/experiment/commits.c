#include "analyze/experiment/commits.h"

#include "analyze/experiment/cause.h"
#include "analyze/experiment/progress.h"
#include "analyze/launch/checkout.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

int sd_resolve_commits(struct sd_plan *plan, struct sd_error *err)
{
    SD_EACH (arm, &plan->arms) {
        if (!arm->commit)
            continue;
        char *hash = sd_resolve_commit(arm->commit, err);
        if (!hash)
            return -1;
        free(arm->commit);
        arm->commit = hash;
    }
    return 0;
}

static char *describe_failed_build(const struct sd_checkout *checkout, int status)
{
    struct sd_text failure = {0};
    sd_text_printf(&failure, "%.*s does not build: the build exited with status %d", SD_SHORT_HASH,
                   checkout->commit, status);
    sd_strings words = {0};
    sd_copy_words(&words, checkout->build);
    sd_copy_words(&words, &checkout->variables);
    sd_add_last_lines(&failure, checkout->log, &words);
    sd_strings_free(&words);
    return failure.at;
}

static int build(const struct sd_checkout *checkout, struct sd_planned_arm *arm,
                 struct sd_error *err)
{
    int status = 0;
    if (!sd_checkout_is_built(checkout)) {
        sd_tell("%s %.*s", checkout->build->len ? "building" : "checking out", SD_SHORT_HASH,
                checkout->commit);
        status = sd_checkout_build(checkout, err);
    }
    if (status > 0)
        arm->build_failure = describe_failed_build(checkout, status);
    else if (status == 0)
        arm->directory = sd_checkout_directory(checkout, err);
    return arm->build_failure || arm->directory ? 0 : -1;
}

int sd_prepare_arm(const struct sd_plan *plan, struct sd_planned_arm *arm, struct sd_error *err)
{
    const char *commit = sd_plan_commit(plan, arm);
    if (!commit || arm->directory || arm->build_failure)
        return 0;
    char *top = realpath(plan->directory, NULL);
    if (!top)
        return sd_fail_errno(err, plan->directory);
    char *path = sd_format("%s/checkouts/%.*s", top, SD_SHORT_HASH, commit);
    char *log = sd_format("%s.log", path);
    struct sd_checkout checkout = {path, commit, &plan->build, .log = log};
    sd_changes_resolve(&plan->changes, &checkout.variables);
    int rc = build(&checkout, arm, err);
    if (arm->build_failure && sd_same(commit, plan->arms.at[0].commit))
        rc = sd_fail(err, "%s; see %s", arm->build_failure, log);
    sd_strings_free(&checkout.variables);
    free(log);
    free(path);
    free(top);
    return rc;
}

static bool is_tracked_file(const char *path)
{
    struct sd_error untracked;
    char *listed =
        *path == '/' && sd_is_regular(path)
            ? sd_git((const char *[]){"ls-files", "--error-unmatch", "--", path, NULL}, &untracked)
            : NULL;
    bool is_tracked = listed != NULL;
    free(listed);
    return is_tracked;
}

void sd_warn_of_bypassed_commits(const struct sd_plan *plan, sd_warnings *warnings)
{
    if (!sd_plan_has_commits(plan))
        return;
    SD_EACH (word, sd_plan_subject(plan))
        if (is_tracked_file(*word))
            sd_warn(warnings, SD_WARN_COMMIT_BYPASSED,
                    "%s is in your own checkout, so every commit runs that same file; give a "
                    "relative path",
                    *word);
}
