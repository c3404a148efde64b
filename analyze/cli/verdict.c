#include "analyze/cli/verdict.h"

#include <strings.h>

#include "analyze/cli/common.h"
#include "analyze/compare/verdict/verdict.h"
#include "analyze/experiment/listing.h"
#include "analyze/report/report.h"
#include "formats/base/files.h"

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

static int take_alpha(void *field, const char *value, struct sd_error *err)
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

static int take_margin(void *field, const char *value, struct sd_error *err)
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

const struct sd_option sd_criteria_options[] = {
    {"alpha", 0, "P", "the chance of any false better or worse in the report (0.05)", take_alpha,
     offsetof(struct sd_criteria, alpha)},
    {"margin", 0, "PERCENT", "a change within this is the same (1)", take_margin,
     offsetof(struct sd_criteria, margin_pct)},
    {"rule", 0, "RULE", "what decides better and worse: interval (default) or spread", take_rule,
     offsetof(struct sd_criteria, rule)},
    {0},
};

static int take_words(void *field, const char *value, struct sd_error *err)
{
    return sd_parse_words(value, field, err);
}

const struct sd_option sd_gate_options[] = {
    {"fail-on", 0, "WORD[,WORD]", "exit with status 1 if any verdict is one of these", take_words,
     0},
    {0},
};

struct request {
    const char *source; /* the directory or table */
    const char *arm;    /* that takes the next paths */
    bool arm_has_run;
    struct sd_experiment experiment;
    struct sd_criteria criteria;
    unsigned gate;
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
    if (request->source)
        return sd_fail(err, "it cannot be mixed with a directory or table (%s)", request->source);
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
    if (request->source)
        return sd_fail(err,
                       "%s: give one directory or table, or name runs as --arm control RUN... "
                       "--arm NAME RUN...",
                       value);
    if (!request->arm) {
        request->source = value;
        return 0;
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
    {0},
};

static int list_runs(struct request *request, struct sd_error *err)
{
    const char *path = request->source;
    if (!path)
        return check_last_arm(request, err);
    if (sd_is_sweep_directory(path))
        return sd_sweep_list(path, &request->experiment, &request->criteria, err);
    if (sd_is_directory(path))
        return sd_experiment_read_directory(&request->experiment, path, err);
    return sd_experiment_read_table(&request->experiment, path, &request->criteria, err);
}

static int judge(const struct request *request, struct sd_error *err)
{
    struct sd_verdict verdict;
    int rc = sd_judge(&request->experiment, &request->criteria, &verdict, err);
    if (rc < 0 && request->source && !strstr(err->message, request->source))
        sd_error_prefix(err, "%s", request->source);
    if (rc == 0) {
        sd_print_warnings(&verdict.warnings);
        rc = sd_report_verdict(&verdict, &request->to, err);
    }
    if (rc == 0)
        rc = sd_verdict_has_word(&verdict, request->gate);
    sd_verdict_free(&verdict);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct request request = {0};
    const struct sd_option_group groups[] = {
        {arm_options, &request},
        {sd_criteria_options, &request.criteria},
        {sd_gate_options, &request.gate},
        {sd_expect_options, &request.criteria.expectations},
        {sd_scoring_options, &request.criteria.scoring},
        {sd_reading_options, &request.criteria.reading},
        {sd_destination_options, &request.to},
        {0},
    };
    struct sd_arguments arguments = {groups, take_path, &request};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && !request.source && !request.arm)
        rc = sd_fail_usage(self, "name the runs to judge", err);
    if (rc == 0)
        rc = sd_destination_check(&request.to, err);
    if (rc == 0)
        rc = list_runs(&request, err);
    if (rc == 0)
        rc = judge(&request, err);
    sd_experiment_free(&request.experiment);
    sd_expectations_free(&request.criteria.expectations);
    sd_strings_free(&request.criteria.reading.counted);
    return rc;
}

const struct sd_command sd_verdict_command = {
    .name = "verdict",
    .about = "judge arms against a control, allowing for the noise between runs",
    .usage = "[OPTION]... DIR\n[OPTION]... TABLE.csv\n[OPTION]... --arm NAME RUN... --arm NAME "
             "RUN...",
    .example = "stepdiff verdict samples/runs --expect all_gather=copy-engine\n"
               "stepdiff verdict --arm control old/*.log --arm ll128 new/*.log --fail-on worse",
    .run = run,
};
