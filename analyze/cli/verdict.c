#include "analyze/cli/verdict.h"

#include <strings.h>

#include "analyze/cli/by.h"
#include "analyze/cli/common.h"
#include "analyze/experiment/history.h"
#include "analyze/experiment/listing.h"
#include "analyze/report/report.h"
#include "formats/base/files.h"
#include "formats/base/words.h"

static const double LEAST_ALPHA = 1e-9;

/* A number above 0, which may have a decimal comma and end in a percent sign. */
static int parse_positive(const char *text, double *number, struct sd_error *err)
{
    char *plain = sd_strdup(text), *comma = strchr(plain, ','), *rest;
    if (comma)
        *comma = '.';
    *number = strtod(plain, &rest);
    bool is_whole = !*rest || sd_same(rest, "%");
    free(plain);
    return is_whole && *number > 0 ? 0 : sd_fail(err, "'%s' is not a number above 0", text);
}

int sd_take_alpha(void *field, const char *value, struct sd_error *err)
{
    double *alpha = field;
    if (parse_positive(value, alpha, err) < 0)
        return -1;
    *alpha /= sd_ends_with(value, "%") ? 100 : 1;
    if (*alpha < LEAST_ALPHA || *alpha > 0.5)
        return sd_fail(err, "%s is not from %g to 0.5; for 95%% intervals, give 0.05", value,
                       LEAST_ALPHA);
    return 0;
}

int sd_take_percent(void *field, const char *value, struct sd_error *err)
{
    if (parse_positive(value, field, err) < 0)
        return -1;
    return *(double *)field < 100 ? 0 : sd_fail(err, "%s is not below 100 percent", value);
}

static int take_rule(void *field, const char *value, struct sd_error *err)
{
    bool is_spread = strcasecmp(value, "spread") == 0;
    if (!is_spread && strcasecmp(value, "interval") != 0)
        return sd_fail(err, "'%s' is neither interval nor spread", value);
    *(enum sd_rule *)field = is_spread ? SD_RULE_SPREAD : SD_RULE_INTERVAL;
    return 0;
}

static int take_guard(void *field, const char *value, struct sd_error *err)
{
    struct sd_slice metric;
    struct sd_guard guard;
    return sd_parse_guard(value, &metric, &guard, err) < 0 ? -1 : sd_take_list(field, value, err);
}

const struct sd_option sd_criteria_options[] = {
    {"alpha", 0, "P", "the accepted chance of any false better or worse verdict (0.05)",
     sd_take_alpha, offsetof(struct sd_criteria, policy.alpha)},
    {"margin", 0, "PERCENT", "changes smaller than this count as the same (1)", sd_take_percent,
     offsetof(struct sd_criteria, policy.margin_pct)},
    {"rule", 0, "RULE", "what decides better and worse: interval (default) or spread", take_rule,
     offsetof(struct sd_criteria, policy.rule)},
    {"guard", 0, "METRIC=LIMIT",
     "call an arm invalid if METRIC is worse by more than LIMIT, such as 1% or 2GiB", take_guard,
     offsetof(struct sd_criteria, guards)},
    {"gate", 0, NULL, "exit with status 1 unless every arm is shown no worse than the margin",
     sd_take_flag, offsetof(struct sd_criteria, policy.gate)},
    {0},
};

const struct sd_option sd_noise_options[] = {
    {"noise", 0, "PERCENT", "the standard deviation between runs of the control, if you know it",
     sd_take_percent, offsetof(struct sd_criteria, noise_pct)},
    {"history", 0, "PATH", "estimate that noise from earlier runs: a directory, a sweep or a table",
     sd_take_string, offsetof(struct sd_criteria, history_path)},
    {"steady", 0, NULL, "assume no drift between waves, and compare with all the control's runs",
     sd_take_flag, offsetof(struct sd_criteria, policy.steady)},
    {0},
};

static int take_washout(void *field, const char *value, struct sd_error *err)
{
    struct sd_criteria *criteria = field;
    criteria->has_washout = true;
    return sd_take_count(&criteria->washout, value, err);
}

const struct sd_option sd_washout_options[] = {
    {"washout", 0, "STEPS", "with --in-run, the steps left out at the start of each turn (1)",
     take_washout, 0},
    {0},
};

static int add_result(unsigned *results, const char *typed, struct sd_error *err)
{
    struct sd_suggestion suggestion = {.typed = typed};
    for (enum sd_result result = 0; result < SD_RESULTS; result++) {
        if (sd_same_name(sd_slice_of(typed), sd_result_name(result))) {
            *results |= 1U << result;
            return 0;
        }
        sd_suggest(&suggestion, sd_result_name(result));
    }
    if (suggestion.best)
        return sd_fail(err, "'%s' is not a verdict; did you mean '%s'?", typed, suggestion.best);
    return sd_fail(
        err, "'%s' is none of better, worse, same, inconclusive, not_engaged, invalid and failed",
        typed);
}

static int take_results(void *field, const char *value, struct sd_error *err)
{
    char *list = sd_strdup(value);
    int rc = 0;
    for (char *rest = list; rest && rc == 0;)
        rc = add_result(field, strsep(&rest, ","), err);
    free(list);
    return rc;
}

const struct sd_option sd_gate_options[] = {
    {"fail-on", 0, "VERDICT[,...]", "exit with status 1 if any verdict is one of these",
     take_results, 0},
    {0},
};

int sd_verdict_status(const struct sd_verdict *verdict, unsigned fail_on)
{
    for (size_t arm = SD_CONTROL_ARM + 1; verdict->gate && arm < verdict->arms.len; arm++)
        if (!verdict->arms.at[arm].passes_gate)
            return 1;
    return sd_verdict_has_result(verdict, fail_on);
}

struct request {
    const char *arm; /* that takes the next paths */
    bool arm_has_run;
    struct sd_experiment experiment;
    struct sd_criteria criteria;
    sd_strings paths; /* that follow no --arm */
    bool sequential, in_run;
    unsigned fail_on;
    struct sd_destination to;
};

static int check_last_arm(const struct request *request, struct sd_error *err)
{
    if (request->arm && !request->arm_has_run)
        return sd_fail(err, "the arm '%s' has no run; give --arm NAME RUN...", request->arm);
    return 0;
}

static int take_arm(void *field, const char *value, struct sd_error *err)
{
    struct request *request = field;
    if (request->experiment.source)
        return sd_fail(err, "it cannot be mixed with a directory or table (%s)",
                       request->experiment.source);
    if (check_last_arm(request, err) < 0)
        return -1;
    if (!request->arm)
        request->experiment.default_control = sd_strdup(value);
    request->arm_has_run = false;
    return sd_take_string(&request->arm, value, err);
}

static int take_path(void *field, const char *value, struct sd_error *err)
{
    struct request *request = field;
    if (!*value)
        return sd_fail(err, "a path is empty");
    if (!request->arm) {
        request->experiment.source = request->paths.len ? request->experiment.source : value;
        return sd_take_list(&request->paths, value, err);
    }
    struct sd_entry *entry = sd_experiment_add(&request->experiment, request->arm);
    entry->path = sd_strdup(value);
    entry->origin = SD_PATH_ORIGIN_NAMED;
    request->arm_has_run = true;
    return 0;
}

static const struct sd_option arm_options[] = {
    {"arm", 0, "NAME", "the runs that follow are this arm's; may repeat", take_arm, 0},
    {"control", 0, "NAME", "the unchanged arm (control or baseline, else the first --arm)",
     sd_take_string, offsetof(struct request, criteria.control)},
    {"in-run", 0, NULL, "each table is one run, in which the arms took turns", sd_take_flag,
     offsetof(struct request, in_run)},
    {"sequential", 0, NULL, "widen the intervals, so that you may judge again after every wave",
     sd_take_flag, offsetof(struct request, sequential)},
    {0},
};

static int list_round_tables(struct request *request, struct sd_error *err)
{
    if (request->arm)
        return sd_fail(err, "--arm cannot go with --in-run: a table names the arm of each step");
    request->experiment.design.in_run = true;
    SD_EACH (path, &request->paths) {
        if (sd_is_directory(*path))
            return sd_fail(err, "%s: --in-run takes tables, or the directory of one in-run sweep",
                           *path);
        struct sd_entry *entry = sd_experiment_add(&request->experiment, NULL);
        entry->path = sd_strdup(*path);
        entry->origin = SD_PATH_ORIGIN_NAMED;
    }
    return 0;
}

static int list_sweep(struct request *request, struct sd_error *err)
{
    const char *path = request->experiment.source;
    if (sd_sweep_list(path, &request->experiment, &request->criteria, err) < 0)
        return -1;
    if (request->in_run && !request->experiment.design.in_run)
        return sd_fail(err, "%s is an ordinary sweep; leave out --in-run", path);
    return 0;
}

static int list_runs(struct request *request, struct sd_error *err)
{
    const char *path = request->experiment.source;
    if (request->paths.len == 1 && sd_is_sweep_directory(path))
        return list_sweep(request, err);
    if (request->in_run)
        return list_round_tables(request, err);
    if (!path)
        return check_last_arm(request, err);
    if (request->paths.len > 1)
        return sd_fail(err,
                       "%s: give one directory or table, or name runs as --arm control RUN... "
                       "--arm NAME RUN...",
                       request->paths.at[1]);
    if (sd_is_directory(path))
        return sd_experiment_read_directory(&request->experiment, path, err);
    return sd_experiment_read_table(&request->experiment, path, &request->criteria, err);
}

static int protect_inputs(const struct request *request, struct sd_error *err)
{
    const char *source = request->experiment.source;
    if (source && (!sd_is_directory(source) || sd_is_sweep_directory(source)) &&
        sd_output_check(request->to.path, source, err) < 0)
        return -1;
    const char *history = request->criteria.history_path;
    if (history && !sd_is_directory(history) && sd_output_check(request->to.path, history, err) < 0)
        return -1;
    SD_EACH (entry, &request->experiment.entries)
        if (sd_output_check(request->to.path, entry->path, err) < 0)
            return -1;
    return 0;
}

static int judge(const struct request *request, struct sd_error *err)
{
    struct sd_evaluation evaluation;
    const struct sd_verdict *verdict = &evaluation.verdict;
    int rc = sd_evaluate(&request->experiment, &request->criteria, &evaluation, err);
    if (rc == 0) {
        sd_print_report_warnings(&verdict->warnings, &request->to);
        rc = sd_report_verdict(verdict, &request->to, err);
    }
    if (rc == 0)
        rc = sd_verdict_status(verdict, request->fail_on);
    sd_evaluation_free(&evaluation);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct request request = {0};
    const struct sd_option_group groups[] = {
        {arm_options, &request},
        {sd_criteria_options, &request.criteria},
        {sd_washout_options, &request.criteria},
        {sd_noise_options, &request.criteria},
        {sd_gate_options, &request.fail_on},
        {sd_expect_options, &request.criteria.policy.expectations},
        {sd_scoring_options, &request.criteria.scoring},
        {sd_reading_options, &request.criteria.reading},
        {sd_by_options, &request.criteria.reading},
        {sd_destination_options, &request.to},
        {0},
    };
    struct sd_arguments arguments = {groups, take_path, &request};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && !request.experiment.source && !request.arm)
        rc = sd_fail_usage(self, "name the runs to judge", err);
    if (rc == 0)
        rc = sd_destination_check(&request.to, err);
    if (rc == 0)
        rc = list_runs(&request, err);
    if (rc == 0 && request.experiment.design.in_run)
        rc = request.sequential
                 ? sd_fail(err, "--sequential cannot go with --in-run: judge a run once it is over")
                 : sd_check_in_run_criteria(&request.criteria, err);
    if (rc == 0)
        rc = protect_inputs(&request, err);
    if (rc == 0)
        rc = sd_learn_noise(&request.criteria, err);
    request.experiment.design.sequential |= request.sequential;
    if (rc == 0)
        rc = judge(&request, err);
    sd_experiment_free(&request.experiment);
    sd_criteria_free(&request.criteria);
    sd_strings_free(&request.paths);
    return rc;
}

const struct sd_command sd_verdict_command = {
    .name = "verdict",
    .about = "judge arms against a control, allowing for the noise between runs",
    .usage = "[OPTION]... DIR\n[OPTION]... TABLE.csv\n[OPTION]... --arm NAME RUN... --arm NAME "
             "RUN...\n[OPTION]... --in-run TABLE.csv...",
    .example = "stepdiff verdict samples/runs --expect all_gather=copy-engine\n"
               "stepdiff verdict --arm control old/*.log --arm ll128 new/*.log --fail-on worse",
    .run = run,
};
