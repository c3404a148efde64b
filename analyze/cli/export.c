#include "formats/traces/export.h"

#include "analyze/cli/common.h"
#include "analyze/run/run.h"
#include "formats/base/files.h"

static void write_trace(void *export, const struct sd_source *source, const struct sd_batch *work)
{
    sd_export_source(export, source, work);
}

static int write_export(const char *run, const char *path, struct sd_error *err)
{
    struct sd_output output;
    if (sd_output_check(path, run, err) < 0 || sd_output_open(&output, path, err) < 0)
        return -1;
    struct sd_export export;
    sd_warnings warnings = {0};
    int rc = sd_export_begin(&export, fileno(output.stream), sd_ends_with(path, ".gz"), err);
    if (rc == 0) {
        rc = sd_run_visit(run, &(struct sd_read_options){.keys = SD_ALL_KEYS}, write_trace, &export,
                          &warnings, err);
        if (!sd_export_end(&export, rc == 0) && rc == 0)
            rc = sd_fail_errno(err, path);
    }
    sd_print_warnings(&warnings);
    sd_warnings_free(&warnings);
    if (rc == 0)
        return sd_output_commit(&output, err);
    sd_output_discard(&output);
    return -1;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    static const struct sd_option options[] = {
        {"output", 'o', "FILE", "the trace to write: FILE.json, or FILE.json.gz", sd_take_string},
        {0},
    };
    const char *path = NULL;
    sd_strings runs = {0};
    const struct sd_option_group groups[] = {{options, &path}, {0}};
    struct sd_arguments arguments = {groups, sd_take_list, &runs};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && (runs.len != 1 || !path))
        rc = sd_fail_usage(self, path ? "name one run" : "name a file with -o", err);
    else if (rc == 0)
        rc = write_export(runs.at[0], path, err);
    sd_strings_free(&runs);
    return rc;
}

const struct sd_command sd_export_command = {
    .name = "export",
    .about = "write a run's timeline for Perfetto",
    .usage = "RUN -o FILE",
    .example = "stepdiff export runs/zero/1 -o zero.json.gz",
    .run = run,
};
