#include "analyze/cli/record.h"

#include "analyze/cli/common.h"
#include "analyze/launch/record/job.h"
#include "analyze/launch/record/record.h"
#include "formats/base/text.h"

enum {
    STATUS_OWN_FAILURE = 125
};

const struct sd_option sd_recording_options[] = {
    {"output", 'o', "RUN", "the run's directory, new or empty", sd_take_string,
     offsetof(struct sd_record_options, directory)},
    {"trace-steps", 0, "A-B", "trace only steps A to B, inclusive", sd_take_range,
     offsetof(struct sd_record_options, trace_steps)},
    {"ops", 0, NULL, "add operators and modules for three steps, which are not scored",
     sd_take_flag, offsetof(struct sd_record_options, ops)},
    {"no-memsets", 0, NULL, "leave memsets out, which slows the GPU less", sd_take_flag,
     offsetof(struct sd_record_options, no_memsets)},
    {0},
};

static const struct sd_option job_options[] = {
    {"no-trace", 0, NULL, "keep the log and the settings, but attach nothing", sd_take_flag,
     offsetof(struct sd_record_options, no_trace)},
    {"quiet", 'q', NULL, "keep the job's output without showing it", sd_take_flag,
     offsetof(struct sd_record_options, quiet)},
    {0},
};

static int refuse_operand(void *field, const char *value, struct sd_error *err)
{
    (void)value;
    return sd_fail_usage(field, "the job's command goes after --", err);
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct sd_record_options recording = {.show_warnings = sd_print_warnings};
    char **command = NULL;
    const struct sd_option_group groups[] = {
        {sd_recording_options, &recording}, {job_options, &recording}, {0}};
    const struct sd_arguments arguments = {groups, refuse_operand, (void *)self, &command};
    if (sd_parse_arguments(self, &arguments, argc, argv, err) < 0)
        return -1;
    if (!recording.directory)
        return sd_fail_usage(self, "-o must name the run's directory", err);
    if (!command || !*command)
        return sd_fail_usage(self, "no command to run", err);
    if (recording.no_trace && recording.trace_steps)
        return sd_fail(err, "give either --no-trace or --trace-steps, not both");
    if (recording.no_trace && recording.ops)
        return sd_fail(err, "give either --no-trace or --ops, not both");
    int status = sd_record(&recording, command, err);
    return status < 0 ? -1 : sd_end_like_job(status);
}

const struct sd_command sd_record_command = {
    .name = "record",
    .about = "run a job with the collector attached",
    .usage = "-o RUN [OPTION]... -- COMMAND...",
    .example = "stepdiff record -o runs/control/1 -- torchrun --nproc-per-node 4 train.py\n"
               "srun stepdiff record -o runs/nvls/1 --trace-steps 10-14 -- python train.py",
    .run = run,
    .error_status = STATUS_OWN_FAILURE,
};
