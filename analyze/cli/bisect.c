#include "analyze/experiment/bisect.h"

#include "analyze/cli/common.h"
#include "analyze/cli/sweep.h"
#include "analyze/experiment/progress.h"
#include "formats/base/files.h"

static int write_reports(const struct sd_bisect *bisect, const struct sd_destination *to,
                         struct sd_error *err)
{
    int rc = 0;
    for (const char *const *name = sd_report_names; *name && rc == 0; name++) {
        char *path = sd_path_join(bisect->plan->directory, *name);
        rc = sd_report_bisection(&bisect->result, &(struct sd_destination){.path = path}, err);
        free(path);
    }
    sd_print_report_warnings(&bisect->result.warnings, to);
    sd_tell("%s", "");
    return rc < 0 ? -1 : sd_report_bisection(&bisect->result, to, err);
}

static int carry_out(struct sd_sweep_request *request, const sd_strings *ends, struct sd_error *err)
{
    struct sd_ledger ledger = {0};
    struct sd_bisect bisect = {&request->plan, &ledger};
    bool has_failed = sd_bisect_plan(&bisect, ends->at[0], ends->at[1], err) < 0 ||
                      sd_begin_request(request, &ledger, err) < 0 ||
                      sd_bisect_run(&bisect, err) < 0 ||
                      write_reports(&bisect, &request->to, err) < 0;
    sd_bisect_free(&bisect);
    sd_ledger_free(&ledger);
    return has_failed ? -1 : 0;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct sd_sweep_request request = {.arm = SIZE_MAX, .command = self};
    struct sd_plan *plan = &request.plan;
    sd_plan_init(plan);
    const struct sd_option_group groups[] = {
        {sd_running_options, &request},
        {sd_scoring_options, &plan->criteria.scoring},
        {sd_reading_options, &plan->criteria.reading},
        {0},
    };
    sd_strings ends = {0};
    char **command = NULL;
    struct sd_arguments arguments = {groups, sd_take_list, &ends, &command};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    for (; command && *command; command++)
        sd_push(&plan->command, sd_strdup(*command));
    const char *lack = !plan->directory     ? "-o must name a directory for the runs"
                       : ends.len != 2      ? "name a good commit and a bad one"
                       : !plan->command.len ? "no command to run"
                                            : NULL;
    if (rc == 0)
        rc = lack ? sd_fail_usage(self, lack, err) : carry_out(&request, &ends, err);
    sd_strings_free(&ends);
    sd_plan_free(plan);
    return rc;
}

const struct sd_command sd_bisect_command = {
    .name = "bisect",
    .about = "find the commit that made a job slower, despite the noise between runs",
    .usage = "-o DIR GOOD BAD [--build WORDS] [OPTION]... -- COMMAND...",
    .example = "stepdiff bisect -o slow v1.4 main --build 'make -j8' -- ./train --steps 20",
    .run = run,
};
