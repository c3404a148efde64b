#include "analyze/cli/common.h"
#include "analyze/run/summary/summary.h"

#include <stdio.h>

#include "analyze/report/report.h"

const struct sd_option sd_reading_options[] = {
    {"metric", 0, "NAME", "the series or column to score", sd_take_string,
     offsetof(struct sd_read_options, metric)},
    {"pattern", 0, "PATTERN", "how to find steps in a log of no known format", sd_take_string,
     offsetof(struct sd_read_options, pattern)},
    {"count", 0, "TEXT", "count the log lines that contain TEXT; may repeat", sd_take_list,
     offsetof(struct sd_read_options, counted)},
    {0},
};

static int refuse_both(const struct sd_scoring *scoring, struct sd_error *err)
{
    if (scoring->has_range && scoring->has_skip)
        return sd_fail(err, "give either --steps or --skip, not both");
    return 0;
}

static int take_steps(void *field, const char *value, struct sd_error *err)
{
    struct sd_scoring *scoring = field;
    scoring->has_range = true;
    if (sd_parse_range(value, &scoring->first, &scoring->last, err) < 0)
        return -1;
    return refuse_both(scoring, err);
}

static int take_skip(void *field, const char *value, struct sd_error *err)
{
    struct sd_scoring *scoring = field;
    scoring->has_skip = true;
    return sd_take_count(&scoring->skip, value, err) < 0 ? -1 : refuse_both(scoring, err);
}

static int take_statistic(void *field, const char *value, struct sd_error *err)
{
    for (enum sd_statistic statistic = SD_MEAN; statistic <= SD_P99; statistic++) {
        if (strcasecmp(value, sd_statistic_name(statistic)) == 0) {
            *(enum sd_statistic *)field = statistic;
            return 0;
        }
    }
    return sd_fail(err, "'%s' is not mean, median, p90 or p99", value);
}

static int set_direction(enum sd_direction *field, enum sd_direction direction,
                         struct sd_error *err)
{
    if (*field != SD_DIRECTION_UNKNOWN && *field != direction)
        return sd_fail(err, "give either --higher-is-better or --lower-is-better, not both");
    *field = direction;
    return 0;
}

static int take_higher(void *field, const char *value, struct sd_error *err)
{
    (void)value;
    return set_direction(field, SD_HIGHER_IS_BETTER, err);
}

static int take_lower(void *field, const char *value, struct sd_error *err)
{
    (void)value;
    return set_direction(field, SD_LOWER_IS_BETTER, err);
}

const struct sd_option sd_scoring_options[] = {
    {"steps", 0, "A-B", "score steps A to B, inclusive", take_steps, 0},
    {"skip", 0, "N", "leave out the first N logged steps as warm-up; 0 keeps all", take_skip, 0},
    {"score", 0, "STATISTIC", "mean, median, p90 or p99: which statistic of its steps scores a run",
     take_statistic, offsetof(struct sd_scoring, statistic)},
    {"higher-is-better", 0, NULL, "a higher metric is better, where its name does not tell",
     take_higher, offsetof(struct sd_scoring, direction)},
    {"lower-is-better", 0, NULL, "a lower metric is better, where its name does not tell",
     take_lower, offsetof(struct sd_scoring, direction)},
    {0},
};

static int take_expectation(void *field, const char *value, struct sd_error *err)
{
    return sd_expectations_add(field, value, err);
}

const struct sd_option sd_expect_options[] = {
    {"expect", 0, "[ARM:]OP=PATH", "what the change should do, as in all_gather=copy-engine",
     take_expectation, 0},
    {0},
};

const struct sd_option sd_destination_options[] = {
    {"format", 0, "FORMAT", "text, json, md, html or csv", sd_take_string,
     offsetof(struct sd_destination, format)},
    {"output", 'o', "FILE", "write to FILE, in the format of its extension", sd_take_string,
     offsetof(struct sd_destination, path)},
    {"brief", 0, NULL, "at most 15 lines of text or Markdown, with the warnings", sd_take_flag,
     offsetof(struct sd_destination, brief)},
    {0},
};

void sd_print_warnings(const sd_warnings *warnings)
{
    SD_EACH (warning, warnings) {
        char *message = sd_printable(warning->message);
        fprintf(stderr, "stepdiff: warning: %s\n", message);
        free(message);
    }
}

void sd_print_report_warnings(const sd_warnings *warnings, const struct sd_destination *to)
{
    if (!sd_destination_shows_warnings(to))
        sd_print_warnings(warnings);
}
