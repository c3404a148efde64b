/* Runs jobs through Slurm's commands. A handle is ID or ID;CLUSTER, as sbatch prints it. */
#include <regex.h>
#include <stdio.h>
#include <unistd.h>

#include "analyze/launch/launchers/launcher.h"
#include "formats/base/process.h"
#include "formats/base/text.h"
#include "formats/io/shell.h"

/* Parts of Slurm's error messages, as its source spells them. */
static const char *const no_answer[] = {"timed out",    "Unable to contact",   "Zero Bytes",
                                        "standby mode", "Rate limit exceeded", "connection failure",
                                        "send failure", "receive failure",     NULL};
static const char *const queue_full[] = {"MaxSubmitJob", "GrpSubmitJob", "MaxJobCount",
                                         "queue full",   "temporarily",  NULL};
static const char *const already_ended[] = {"Invalid job id", "already complet", "already finished",
                                            NULL};

/* The user's defaults in these variables would hide our jobs, or change what a submission is. */
static const char *const cleared[] = {"SQUEUE_", "SCANCEL_", "SACCT_",
                                      "SBATCH_WAIT=", "SBATCH_ARRAY_INX="};

/* Any other state is that of a job which may yet run, such as PENDING, REQUEUED or SUSPENDED. */
static const struct {
    const char *word;
    enum sd_job_state state;
} states[] = {
    {"COMPLETING", SD_JOB_ENDING}, {"STAGE_OUT", SD_JOB_ENDING},
    {"COMPLETED", SD_JOB_DONE},    {"FAILED", SD_JOB_FAILED},
    {"TIMEOUT", SD_JOB_FAILED},    {"OUT_OF_MEMORY", SD_JOB_FAILED},
    {"DEADLINE", SD_JOB_FAILED},   {"CANCELLED", SD_JOB_CANCELLED},
    {"PREEMPTED", SD_JOB_LOST},    {"NODE_FAIL", SD_JOB_LOST},
    {"BOOT_FAIL", SD_JOB_LOST},
};

static bool mentions(const struct sd_error *err, const char *const *phrases)
{
    while (*phrases && !strcasestr(err->message, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* Quotes the lines that report an error, or else the last line, since a banner may come first. */
static void explain(const char *program, char *output, struct sd_error *err)
{
    struct sd_text errors = {0};
    const char *last = "it gave no reason";
    char *rest = NULL;
    for (char *line = strtok_r(output, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        last = line;
        if (strcasestr(line, "error"))
            sd_text_printf(&errors, "%s%s", errors.len ? "; " : "", line);
    }
    sd_error_set(err, "%s failed: %s", program, errors.len ? errors.at : last);
    free(errors.at);
}

/* Runs one of Slurm's commands and frees its words. Returns what it printed, or NULL. */
static char *run(sd_strings *command, const char *input, struct sd_error *err)
{
    sd_push(command, NULL);
    struct sd_process process = {command->at};
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < SD_COUNT(cleared); i++)
            if (sd_starts_with(*entry, cleared[i]))
                sd_push(&process.variables, sd_format("%.*s", (int)strcspn(*entry, "="), *entry));
    char *output;
    int status = sd_process_run(process, input, &output, err);
    if (status == SD_STATUS_NOT_FOUND)
        sd_error_set(err, "%s: no such command", command->at[0]);
    else if (status > 0)
        explain(command->at[0], output, err);
    sd_strings_free(&process.variables);
    sd_strings_free(command);
    if (status == 0)
        return output;
    free(output);
    return NULL;
}

static sd_strings command_for(const char *cluster, const char *const *words)
{
    sd_strings command = {0};
    for (; *words; words++)
        sd_push(&command, sd_strdup(*words));
    if (*cluster)
        sd_push(&command, sd_format("--clusters=%s", cluster));
    return command;
}

static char *id_of(const char *handle)
{
    return sd_format("%.*s", (int)strcspn(handle, ";"), handle);
}

/* Lists where a job may be; "" is the default cluster. sbatch chooses among those it is given. */
static void list_clusters(const char *handle, sd_strings *clusters)
{
    const char *named = handle ? strchr(handle, ';') : NULL;
    const char *wanted =
        getenv("SLURM_CLUSTERS") ? getenv("SLURM_CLUSTERS") : getenv("SBATCH_CLUSTERS");
    char *list = sd_strdup(named ? named + 1 : wanted && !handle ? wanted : "");
    for (char *rest = list, *cluster; (cluster = strsep(&rest, ","));)
        sd_push(clusters, sd_strdup(cluster));
    free(list);
}

/* The script goes to sbatch's standard input, since the variables may hold secrets. */
static char *write_script(const struct sd_job *job)
{
    struct sd_text script = {0};
    sd_text_puts(&script, "#!/bin/sh\nexport STEPDIFF_SWEEP_JOB=1\n");
    SD_EACH (task, &job->tasks) {
        sd_text_puts(&script, "(\n");
        if (task->directory) {
            sd_text_puts(&script, "cd ");
            sd_quote_word(&script, task->directory);
            sd_text_puts(&script, " || exit\n");
        }
        SD_EACH (variable, &task->variables) {
            sd_text_puts(&script, strchr(*variable, '=') ? "export " : "unset ");
            sd_quote_word(&script, *variable);
            sd_text_puts(&script, "\n");
        }
        sd_text_puts(&script, "exec");
        sd_quote_words(&script, &task->command);
        sd_text_puts(&script, "\n) || exit\n");
    }
    return sd_text_take(&script);
}

/* Slurm expands % in the path, unless the path has a backslash, which then escapes instead. */
static char *output_option(const struct sd_job *job)
{
    char special = strchr(job->log_directory, '\\') ? '\\' : '%';
    struct sd_text option = {0};
    sd_text_puts(&option, "--output=");
    for (const char *at = job->log_directory; *at; at++) {
        sd_text_add(&option, at, *at == special);
        sd_text_add(&option, at, 1);
    }
    sd_text_printf(&option, "/slurm-%s.out", special == '%' ? "%j" : job->name);
    return sd_text_take(&option);
}

/* Takes the last line that is a job's id, since a site's sbatch may print more around it. */
static char *find_handle(const char *answer)
{
    regex_t pattern;
    regmatch_t parts[5];
    char *handle = NULL;
    if (regcomp(&pattern,
                "^(Submitted batch job )?([0-9]+)((;| on cluster )[^[:space:]]+)?[[:space:]]*$",
                REG_EXTENDED | REG_NEWLINE) != 0)
        return NULL;
    for (; regexec(&pattern, answer, SD_COUNT(parts), parts, 0) == 0; answer += parts[0].rm_eo) {
        free(handle);
        handle = sd_format("%.*s%s%.*s", parts[2].rm_eo - parts[2].rm_so, answer + parts[2].rm_so,
                           parts[3].rm_so < 0 ? "" : ";", parts[3].rm_eo - parts[4].rm_eo,
                           answer + SD_MAX(parts[4].rm_eo, 0));
    }
    regfree(&pattern);
    return handle;
}

static enum sd_submission submit(const struct sd_launcher *self, const struct sd_job *job,
                                 char **handle, struct sd_error *err)
{
    (void)self;
    sd_strings command = {0};
    sd_push(&command, sd_strdup("sbatch"));
    sd_copy_words(&command, job->options);
    sd_push(&command, sd_strdup("--parsable"));
    sd_push(&command, sd_format("--job-name=%s", job->name));
    sd_push(&command, output_option(job));
    char *script = write_script(job), *answer = run(&command, script, err);
    free(script);
    if (!answer)
        return mentions(err, no_answer)    ? SD_SUBMISSION_UNCONFIRMED
               : mentions(err, queue_full) ? SD_SUBMISSION_QUEUE_FULL
                                           : SD_SUBMISSION_REFUSED;
    *handle = find_handle(answer);
    free(answer);
    return SD_SUBMISSION_ACCEPTED;
}

/* A job as squeue or sacct lists it. */
struct row {
    long long id;
    struct sd_job_status status;
    char name[128];
};

/* What squeue has listed in one poll. */
struct queue {
    sd_strings clusters;
    SD_VEC(struct row) rows;
};

/* Parses "ID STATE NAME". */
static bool parse_row(const char *line, const char *cluster, struct row *row)
{
    char *rest;
    struct sd_job_status *status = &row->status;
    row->id = strtoll(line, &rest, 10);
    if (rest == line || sscanf(rest, "%31s %127s", status->word, row->name) != 2)
        return false;
    snprintf(status->handle, sizeof status->handle, "%lld%s%s", row->id, *cluster ? ";" : "",
             cluster);
    status->state = SD_JOB_ACTIVE;
    for (size_t i = 0; i < SD_COUNT(states); i++)
        if (sd_same(status->word, states[i].word))
            status->state = states[i].state;
    return true;
}

static int read_queue(struct queue *queue, const char *cluster, struct sd_error *err)
{
    if (sd_has_word(&queue->clusters, cluster))
        return 0;
    sd_push(&queue->clusters, sd_strdup(cluster));
    sd_strings command =
        command_for(cluster, (const char *[]){"squeue", "--noheader", "--all", "--states=all",
                                              "--format=%A %T %j", NULL});
    sd_push(&command, sd_format("--user=%u", getuid()));
    char *listing = run(&command, "", err);
    if (!listing)
        return -1;
    struct row row;
    for (char *rest = listing, *line; (line = strsep(&rest, "\n"));)
        if (parse_row(line, cluster, &row))
            sd_push(&queue->rows, row);
    free(listing);
    return 0;
}

/* The controller soon forgets a job that has ended. The accounting, if there is any, does not. */
static bool find_in_accounting(struct sd_job_reference job, struct sd_job_status *status)
{
    const char *cluster = strchr(job.handle, ';') ? strchr(job.handle, ';') + 1 : "";
    char *id = id_of(job.handle);
    sd_strings command =
        command_for(cluster, (const char *[]){"sacct", "--noheader", "--allocations", "--parsable2",
                                              "--format=State,JobName", "--jobs", id, NULL});
    struct sd_error not_every_site_has_it;
    char *answer = run(&command, "", &not_every_site_has_it);
    /* The answer is a line such as "CANCELLED by 1000|NAME". */
    const char *name = answer ? strrchr(answer, '|') : NULL;
    char *line =
        name ? sd_format("%s %.*s %s", id, (int)strcspn(answer, " |"), answer, name + 1) : NULL;
    struct row row;
    bool has_ended = line && parse_row(line, cluster, &row) && sd_same(row.name, job.name) &&
                     row.status.state >= SD_JOB_DONE;
    if (has_ended)
        *status = row.status;
    free(line);
    free(answer);
    free(id);
    return has_ended;
}

static void find_job(const struct queue *queue, struct sd_job_reference job,
                     struct sd_job_status *status)
{
    const struct row *newest = NULL;
    SD_EACH (row, &queue->rows) {
        if (!sd_same(row->name, job.name))
            continue;
        if (sd_same(row->status.handle, job.handle)) {
            *status = row->status;
            return;
        }
        newest = newest && newest->id > row->id ? newest : row;
    }
    if (!(job.handle && find_in_accounting(job, status)) && newest)
        *status = newest->status;
}

static int poll_jobs(const struct sd_launcher *self, const struct sd_job_reference *jobs,
                     size_t count, struct sd_job_status *statuses, struct sd_error *err)
{
    (void)self;
    sd_strings clusters = {0};
    struct queue queue = {0};
    int rc = 0, unfinished = 0;
    for (size_t i = 0; i < count; i++)
        list_clusters(jobs[i].handle, &clusters);
    for (size_t i = 0; i < clusters.len && rc == 0; i++)
        rc = read_queue(&queue, clusters.at[i], err);
    for (size_t i = 0; i < count && rc == 0; i++)
        find_job(&queue, jobs[i], &statuses[i]);
    SD_EACH (row, &queue.rows)
        unfinished += row->status.state < SD_JOB_DONE;
    sd_strings_free(&clusters);
    sd_strings_free(&queue.clusters);
    sd_vec_free(&queue.rows);
    return rc < 0 ? -1 : unfinished;
}

/* The name is given with the id too, so that a misread id cannot cancel another job. */
static int cancel(const struct sd_launcher *self, struct sd_job_reference job, struct sd_error *err)
{
    (void)self;
    sd_strings clusters = {0};
    list_clusters(job.handle, &clusters);
    int rc = 0;
    SD_EACH (cluster, &clusters) {
        sd_strings command = command_for(*cluster, (const char *[]){"scancel", NULL});
        sd_push(&command, sd_format("--name=%s", job.name));
        sd_push(&command, job.handle ? id_of(job.handle) : sd_format("--user=%u", getuid()));
        char *answer = run(&command, "", err);
        rc = answer || mentions(err, already_ended) ? rc : -1;
        free(answer);
    }
    sd_strings_free(&clusters);
    return rc;
}

const struct sd_launcher sd_slurm_launcher = {
    .name = "Slurm",
    .has_queue = true,
    .shortest_poll_s = 1,
    .unconfirmed_s = 10,
    .submit = submit,
    .poll = poll_jobs,
    .cancel = cancel,
};
