#include "analyze/cli/by.h"
#include "analyze/cli/common.h"
#include "analyze/report/report.h"
#include "analyze/run/summary/summary.h"
#include "formats/base/files.h"
#include "formats/base/parallel.h"

struct request {
    sd_strings runs;
    struct sd_read_options reading;
    struct sd_scoring scoring;
    sd_expectations expectations;
    struct sd_destination to;
    struct sd_summary summaries[2];
};

static int summarize_side(void *context, size_t side, struct sd_error *err)
{
    struct request *request = context;
    return sd_summarize_path(request->runs.at[side], &request->reading, &request->scoring,
                             &request->summaries[side], err);
}

static int compare(struct request *request, struct sd_error *err)
{
    if (sd_parallel(2, summarize_side, request, err) < 0)
        return -1;
    const struct sd_summary *base = &request->summaries[0], *new = &request->summaries[1];
    struct sd_diff diff;
    sd_diff_sides((struct sd_side){&base, 1}, (struct sd_side){&new, 1}, NULL,
                  &request->expectations, &diff);
    sd_warnings warnings = {0};
    sd_warn_all(&warnings, base->path, &base->warnings);
    sd_warn_all(&warnings, new->path, &new->warnings);
    sd_warn_all(&warnings, NULL, &diff.warnings);
    sd_warnings_free(&diff.warnings);
    diff.warnings = warnings;
    sd_print_report_warnings(&diff.warnings, &request->to);
    int rc = sd_report_diff(&diff, &request->to, err);
    sd_diff_free(&diff);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct request request = {0};
    const struct sd_option_group groups[] = {
        {sd_expect_options, &request.expectations}, {sd_scoring_options, &request.scoring},
        {sd_reading_options, &request.reading},     {sd_by_options, &request.reading},
        {sd_destination_options, &request.to},      {0},
    };
    struct sd_arguments arguments = {groups, sd_take_list, &request.runs};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && request.runs.len != 2)
        rc = sd_fail_usage(self,
                           request.runs.len > 2 ? "name two runs; 'stepdiff verdict' compares more"
                                                : "name two runs",
                           err);
    if (rc == 0)
        rc = sd_destination_check(&request.to, err);
    for (size_t i = 0; i < request.runs.len && rc == 0; i++)
        rc = sd_output_check(request.to.path, request.runs.at[i], err);
    if (rc == 0)
        rc = compare(&request, err);
    sd_summary_free(&request.summaries[0]);
    sd_summary_free(&request.summaries[1]);
    sd_expectations_free(&request.expectations);
    sd_strings_free(&request.runs);
    sd_strings_free(&request.reading.counted);
    return rc;
}

const struct sd_command sd_diff_command = {
    .name = "diff",
    .about = "show what changed between two runs, and where",
    .usage = "[OPTION]... BASE NEW",
    .example = "stepdiff diff runs/control/1 runs/zero/1 --expect all_gather=copy-engine",
    .run = run,
};
