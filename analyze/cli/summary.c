#include "analyze/run/summary/summary.h"
#include "analyze/cli/by.h"
#include "analyze/cli/common.h"
#include "analyze/report/report.h"
#include "formats/base/files.h"

struct request {
    sd_strings runs;
    struct sd_read_options reading;
    struct sd_scoring scoring;
    struct sd_destination to;
};

static int summarize(const struct request *request, struct sd_error *err)
{
    struct sd_summary summary;
    int rc =
        sd_summarize_path(request->runs.at[0], &request->reading, &request->scoring, &summary, err);
    if (rc == 0) {
        sd_print_report_warnings(&summary.warnings, &request->to);
        rc = sd_report_summary(&summary, &request->to, err);
    }
    sd_summary_free(&summary);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct request request = {0};
    const struct sd_option_group groups[] = {
        {sd_scoring_options, &request.scoring},
        {sd_reading_options, &request.reading},
        {sd_by_options, &request.reading},
        {sd_destination_options, &request.to},
        {0},
    };
    struct sd_arguments arguments = {groups, sd_take_list, &request.runs};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && request.runs.len != 1)
        rc =
            sd_fail_usage(self,
                          request.runs.len ? "name one run; for several ranks, name their directory"
                                           : "name a run",
                          err);
    if (rc == 0)
        rc = sd_destination_check(&request.to, err);
    if (rc == 0)
        rc = sd_output_check(request.to.path, request.runs.at[0], err);
    if (rc == 0)
        rc = summarize(&request, err);
    sd_strings_free(&request.runs);
    sd_strings_free(&request.reading.counted);
    return rc;
}

const struct sd_command sd_summary_command = {
    .name = "summary",
    .about = "show a run's steps, GPU time, collectives and memory",
    .usage = "[OPTION]... RUN",
    .example = "stepdiff summary runs/control/1 --steps 5-19",
    .run = run,
};
