#include "analyze/cli/common.h"
#include "analyze/launch/doctor/report.h"
#include "analyze/launch/record/attach.h"
#include "formats/base/files.h"

struct request {
    sd_strings files;
    const char *nccl;
};

static const struct sd_option options[] = {
    {"env", 0, "FILE", "check the settings in FILE instead; may repeat", sd_take_list,
     offsetof(struct request, files)},
    {"nccl", 0, "LIBRARY", "the job's libnccl, which decides what names exist", sd_take_string,
     offsetof(struct request, nccl)},
    {0},
};

static int diagnose(const struct request *request, const char *output,
                    struct sd_diagnosis *diagnosis, struct sd_error *err)
{
    SD_EACH (file, &request->files)
        if (sd_output_check(output, *file, err) < 0)
            return -1;
    if (sd_output_check(output, request->nccl, err) < 0)
        return -1;
    if (!request->nccl)
        sd_nccl_find(&diagnosis->nccl);
    else if (sd_nccl_read(&diagnosis->nccl, request->nccl, err) < 0)
        return -1;
    sd_assignments settings = {0};
    int rc = 0;
    for (size_t i = 0; i < request->files.len && rc == 0; i++)
        rc = sd_env_file_read(request->files.at[i], &settings, err);
    if (!request->files.len) {
        sd_detach_collector();
        sd_nccl_surroundings_read(&settings);
        sd_check_machine(diagnosis, &settings);
    }
    diagnosis->settings = sd_lint_settings(&settings, &diagnosis->nccl, &diagnosis->findings);
    sd_assignments_free(&settings);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct request request = {0};
    struct sd_destination to = {0};
    struct sd_diagnosis diagnosis = {0};
    const struct sd_option_group groups[] = {
        {options, &request}, {sd_destination_options, &to}, {0}};
    int rc = -1;
    if (sd_parse_arguments(self, &(struct sd_arguments){.groups = groups}, argc, argv, err) == 0 &&
        sd_destination_check(&to, err) == 0 && diagnose(&request, to.path, &diagnosis, err) == 0 &&
        sd_report_diagnosis(&diagnosis, &to, err) == 0)
        rc = sd_findings_count(&diagnosis.findings, SD_ERROR) > 0;
    sd_diagnosis_free(&diagnosis);
    sd_strings_free(&request.files);
    return rc;
}

const struct sd_command sd_doctor_command = {
    .name = "doctor",
    .about = "check this machine and NCCL settings",
    .usage = "[--env FILE]... [OPTION]...",
    .example = "srun --gpus 1 stepdiff doctor\n"
               "stepdiff doctor --env transport.env",
    .run = run,
};
