/* A .nsys-rep is a closed format, so nsys itself is asked to export it. */
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/shell.h"
#include "formats/traces/nsys.h"

#define LARGEST_PIPED_BYTES (INT64_C(64) << 30)

static int refuse(const char *path, int status, struct sd_error *err)
{
    struct sd_text command = {0};
    sd_text_puts(&command, "nsys export --type sqlite ");
    sd_quote_word(&command, path);
    sd_error_set(err, "%s; with an nsys as new as the one that recorded it, run: %s",
                 status == SD_STATUS_NOT_FOUND
                     ? "only nsys reads this format, and it is not on PATH"
                     : "nsys could not export it",
                 command.at);
    free(command.at);
    return -1;
}

static int read_report(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    (void)options;
    const char *path = sd_input_as_file(input, LARGEST_PIPED_BYTES, err);
    char *folder = path ? sd_scratch_directory(err) : NULL;
    if (!folder)
        return -1;
    char *database = sd_path_join(folder, "export.sqlite");
    char *report = sd_format("%s%s", *path == '-' ? "./" : "", path);
    char *const command[] = {"nsys", "export", "--type", "sqlite", "-o", database, report, NULL};
    char *output;
    int status = sd_process_run((struct sd_process){command}, "", &output, err);
    int rc = status || !sd_exists(database)
                 ? refuse(sd_input_path(input), status, err)
                 : sd_nsys_read(database, sd_input_path(input), source, err);
    unlink(database);
    rmdir(folder);
    free(output);
    free(report);
    free(database);
    free(folder);
    return rc;
}

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, "NVIDIA Tegra Profiler Report") ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_nsys_report_reader = {"nsys", probe, read_report};
