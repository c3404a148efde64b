#include "analyze/run/digest/digest.h"

#include <stdio.h>

#include "analyze/cli/common.h"
#include "analyze/run/digest/slurm.h"

static int take_shard(void *field, const char *value, struct sd_error *err)
{
    if (!sd_parse_shard(value, field))
        return sd_fail(err, "'%s' is not I/N with I from 0 to N-1, such as 0/8", value);
    return 0;
}

static const struct sd_option options[] = {
    {"output", 'o', "DIR", "the directory to write, which all shards share", sd_take_string,
     offsetof(struct sd_digest_request, directory)},
    {"shard", 0, "I/N", "take every Nth file, from file I on; by default from Slurm, else 0/1",
     take_shard, offsetof(struct sd_digest_request, shard)},
    {0},
};

static void tell(const struct sd_digest_request *request, const struct sd_digest_result *result)
{
    char *directory = sd_printable(request->directory);
    printf("%s: %lld trace%s reduced, %lld other file%s copied", directory, result->digests,
           sd_plural(result->digests), result->copies, sd_plural(result->copies));
    if (request->shard.count > 1)
        printf(" by shard %lld/%lld", (long long)request->shard.index,
               (long long)request->shard.count);
    putchar('\n');
    free(directory);
}

static int digest(struct sd_digest_request *request, struct sd_error *err)
{
    if (!request->shard.count && sd_shard_of_slurm_task(&request->shard, err) < 0)
        return -1;
    struct sd_digest_result result;
    int rc = sd_digest_run(request, &result, err);
    if (rc == 0) {
        sd_print_warnings(&result.warnings);
        tell(request, &result);
    }
    sd_warnings_free(&result.warnings);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct sd_digest_request request = {0};
    sd_strings runs = {0};
    const struct sd_option_group groups[] = {
        {options, &request},
        {sd_reading_options, &request.reading},
        {0},
    };
    struct sd_arguments arguments = {groups, sd_take_list, &runs};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (rc == 0 && runs.len != 1)
        rc = sd_fail_usage(self, "name one run", err);
    if (rc == 0 && (!request.directory || !*request.directory))
        rc = sd_fail_usage(self, "name a directory with -o", err);
    if (rc == 0) {
        request.run = runs.at[0];
        rc = digest(&request, err);
    }
    sd_strings_free(&runs);
    sd_strings_free(&request.reading.counted);
    return rc;
}

const struct sd_command sd_digest_command = {
    .name = "digest",
    .about = "reduce a run's traces where they lie, to small files that give the same reports",
    .usage = "[OPTION]... RUN -o DIR",
    .example = "srun stepdiff digest runs/control/1 -o digests/control/1",
    .run = run,
};
