/*
 * Parts of one run that are taken for several agree far better than runs do, and would make any
 * difference look certain. Runs that are taken for one only cost a verdict, and get a warning.
 */
#include "analyze/compare/verdict/parts.h"

static int absorb(sd_parts *parts, struct sd_run *whole, size_t index, struct sd_error *err)
{
    struct sd_run *part = parts->at[index];
    if (sd_run_absorb(whole, part, err) < 0)
        return -1;
    sd_run_free(part);
    parts->len--;
    memmove(parts->at + index, parts->at + index + 1, (parts->len - index) * sizeof *parts->at);
    return 0;
}

static int join_traces(sd_parts *parts, struct sd_error *err)
{
    for (size_t i = 0; i < parts->len; i++) {
        for (size_t j = i + 1; parts->at[i]->has_trace && j < parts->len;) {
            if (!sd_runs_are_one_job(parts->at[i], parts->at[j]))
                j++;
            else if (absorb(parts, parts->at[i], j, err) < 0)
                return -1;
        }
    }
    return 0;
}

static bool has_failed(const struct sd_run *part)
{
    return sd_fact(&part->facts, SD_FACT_FAILURE);
}

/* Whether the parts hold at most one trace, and no step or cell twice but from different ranks. */
static bool complete_each_other(const sd_parts *parts)
{
    struct sd_names writers = {0}, cells = {0};
    size_t traces = 0, step_logs = 0, cell_count = 0;
    SD_EACH (part, parts) {
        const struct sd_log *log = &(*part)->log;
        if (has_failed(*part))
            continue;
        traces += (*part)->has_trace;
        step_logs += log->series.len > 0;
        if (log->series.len > 0 && log->writer)
            sd_intern(&writers, log->writer);
        SD_EACH (cell, &log->cells) {
            char *key = sd_format("%s\n%s", cell->cell, cell->metric);
            sd_intern(&cells, key);
            free(key);
        }
        cell_count += log->cells.len;
    }
    bool complete = traces <= 1 && (step_logs <= 1 || sd_names_count(&writers) == step_logs) &&
                    sd_names_count(&cells) == cell_count && traces + step_logs + cell_count > 0;
    sd_names_free(&writers);
    sd_names_free(&cells);
    return complete;
}

static bool has_result(const struct sd_run *part)
{
    return part->has_trace || part->log.series.len > 0 || part->log.cells.len > 0;
}

/* The part that the others join: the trace, if there is one. */
static struct sd_run *core_of(const sd_parts *parts)
{
    struct sd_run *core = NULL;
    SD_EACH (part, parts)
        if (!has_failed(*part) && has_result(*part) && (!core || (*part)->has_trace))
            core = *part;
    return core;
}

static int join_the_rest(sd_parts *parts, struct sd_error *err)
{
    struct sd_run *core = complete_each_other(parts) ? core_of(parts) : NULL;
    size_t before = parts->len;
    for (size_t i = 0; core && i < parts->len;) {
        if (parts->at[i] == core || has_failed(parts->at[i]))
            i++;
        else if (absorb(parts, core, i, err) < 0)
            return -1;
    }
    size_t joined = before - parts->len;
    if (joined > 0)
        sd_warn(&core->warnings, "files-joined",
                "%zu more file%s of its arm seem%s to be of the same run, and count%s with it; a "
                "directory for each run would say so",
                joined, sd_plural((long long)joined), joined == 1 ? "s" : "",
                joined == 1 ? "s" : "");
    return 0;
}

int sd_join_parts(sd_parts *parts, struct sd_error *err)
{
    return join_traces(parts, err) < 0 ? -1 : join_the_rest(parts, err);
}
