#include "analyze/cli/common.h"
#include "analyze/cli/record.h"
#include "analyze/launch/record/record.h"
#include "formats/base/files.h"

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct sd_record_options recording = {.show_warnings = sd_print_warnings};
    const struct sd_option_group groups[] = {{sd_recording_options, &recording}, {0}};
    if (sd_parse_arguments(self, &(struct sd_arguments){.groups = groups}, argc, argv, err) < 0)
        return -1;
    if (!recording.directory)
        return sd_fail_usage(self, "-o must name the run's directory", err);
    char *exports = sd_record_exports(&recording, err);
    int rc = exports ? sd_write_file(NULL, exports, strlen(exports), err) : -1;
    free(exports);
    return rc;
}

const struct sd_command sd_env_command = {
    .name = "env",
    .about = "print the exports that attach the collector under any launcher",
    .usage = "-o RUN [--trace-steps A-B] [--ops] [--no-memsets]",
    .example = "exports=$(stepdiff env -o runs/control/1) && eval \"$exports\"\n"
               "srun python train.py | tee runs/control/1/output.log",
    .run = run,
};
