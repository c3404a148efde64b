#include "analyze/report/trend.h"

#include "analyze/cli/by.h"
#include "analyze/cli/common.h"
#include "analyze/cli/verdict.h"
#include "analyze/experiment/history.h"
#include "formats/base/files.h"

struct request {
    const char *path;
    struct sd_criteria criteria;
    struct sd_destination to;
};

static int take_path(void *field, const char *value, struct sd_error *err)
{
    const char **path = field;
    if (*path || !*value)
        return sd_fail(err, "'%s': give one directory of runs, or one table", value);
    *path = value;
    return 0;
}

static const struct sd_option options[] = {
    {"gate", 0, NULL, "exit with status 1 if the latest level is worse by more than the margin",
     sd_take_flag, offsetof(struct sd_policy, gate)},
    {"margin", 0, "PERCENT", "the loss that --gate tolerates (1)", sd_take_percent,
     offsetof(struct sd_policy, margin_pct)},
    {"alpha", 0, "P", "the chance of any false change in the report (0.05)", sd_take_alpha,
     offsetof(struct sd_policy, alpha)},
    {0},
};

static int protect_inputs(const struct request *request, const struct sd_measurements *all,
                          struct sd_error *err)
{
    if (!sd_is_directory(request->path) &&
        sd_output_check(request->to.path, request->path, err) < 0)
        return -1;
    SD_EACH (run, &all->runs)
        if (run->summary && sd_output_check(request->to.path, run->summary->path, err) < 0)
            return -1;
    return 0;
}

static int find_trend(const struct request *request, struct sd_error *err)
{
    struct sd_measurements all;
    struct sd_job_trend trend = {0};
    int rc = sd_read_history(request->path, &request->criteria, &all, err);
    if (rc == 0)
        rc = protect_inputs(request, &all, err);
    if (rc == 0 && sd_find_trend(&all, &request->criteria.policy, &trend, err) < 0)
        rc = sd_fail_within(err, "%s", request->path);
    if (rc == 0) {
        sd_print_report_warnings(&trend.warnings, &request->to);
        rc = sd_report_trend(&trend, &request->to, err);
    }
    if (rc == 0)
        rc = request->criteria.policy.gate && !trend.passes_gate;
    sd_job_trend_free(&trend);
    sd_measurements_free(&all);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct request request = {0};
    const struct sd_option_group groups[] = {
        {options, &request.criteria.policy},
        {sd_scoring_options, &request.criteria.scoring},
        {sd_reading_options, &request.criteria.reading},
        {sd_by_options, &request.criteria.reading},
        {sd_destination_options, &request.to},
        {0},
    };
    struct sd_arguments arguments = {groups, take_path, &request.path};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && !request.path)
        rc = sd_fail_usage(self, "name a directory of runs, or a table", err);
    if (rc == 0)
        rc = sd_destination_check(&request.to, err);
    if (rc == 0)
        rc = find_trend(&request, err);
    sd_criteria_free(&request.criteria);
    return rc;
}

const struct sd_command sd_trend_command = {
    .name = "trend",
    .about = "find when a job's speed changed, among its runs over time",
    .usage = "[OPTION]... DIR\n[OPTION]... TABLE.csv",
    .example = "stepdiff trend nightly --gate -o trend.html",
    .run = run,
};
