/*
 * Joins the files of one run. Counted as separate runs, they would agree so closely that any
 * difference would look certain. Wrongly joining two runs only loses power, and gets a warning.
 */
#include "analyze/run/arms/arms.h"

static int absorb(sd_fragments *fragments, struct sd_run *whole, size_t index, struct sd_error *err)
{
    struct sd_run *fragment = fragments->at[index];
    if (sd_run_absorb(whole, fragment, err) < 0)
        return -1;
    sd_run_free(fragment);
    fragments->len--;
    memmove(fragments->at + index, fragments->at + index + 1,
            (fragments->len - index) * sizeof *fragments->at);
    return 0;
}

static int join_traces(sd_fragments *fragments, struct sd_error *err)
{
    for (size_t i = 0; i < fragments->len; i++) {
        for (size_t j = i + 1; fragments->at[i]->has_trace && j < fragments->len;) {
            if (!sd_runs_are_one_job(fragments->at[i], fragments->at[j]))
                j++;
            else if (absorb(fragments, fragments->at[i], j, err) < 0)
                return -1;
        }
    }
    return 0;
}

static bool has_failed(const struct sd_run *fragment)
{
    return sd_fact(&fragment->facts, SD_FACT_FAILURE);
}

/* Whether the fragments hold at most one trace, and no step or cell twice but from different ranks.
 */
static bool complete_each_other(const sd_fragments *fragments)
{
    struct sd_names writers = {0}, cells = {0};
    size_t traces = 0, step_logs = 0, cell_count = 0;
    SD_EACH (fragment, fragments) {
        const struct sd_log *log = &(*fragment)->log;
        if (has_failed(*fragment))
            continue;
        traces += (*fragment)->has_trace;
        step_logs += log->series.len > 0;
        if (log->series.len > 0 && log->writer)
            sd_intern(&writers, log->writer);
        SD_EACH (cell, &log->cells)
            sd_number_cell(&cells, cell);
        cell_count += log->cells.len;
    }
    bool complete = traces <= 1 && (step_logs <= 1 || sd_names_count(&writers) == step_logs) &&
                    sd_names_count(&cells) == cell_count && traces + step_logs + cell_count > 0;
    sd_names_free(&writers);
    sd_names_free(&cells);
    return complete;
}

static bool has_result(const struct sd_run *fragment)
{
    return fragment->has_trace || fragment->log.series.len > 0 || fragment->log.cells.len > 0;
}

/* The fragment that the others join: the trace, if there is one. */
static struct sd_run *main_of(const sd_fragments *fragments)
{
    struct sd_run *whole = NULL;
    SD_EACH (fragment, fragments)
        if (!has_failed(*fragment) && has_result(*fragment) && (!whole || (*fragment)->has_trace))
            whole = *fragment;
    return whole;
}

static int join_the_rest(sd_fragments *fragments, struct sd_error *err)
{
    struct sd_run *whole = complete_each_other(fragments) ? main_of(fragments) : NULL;
    size_t before = fragments->len;
    for (size_t i = 0; whole && i < fragments->len;) {
        if (fragments->at[i] == whole || has_failed(fragments->at[i]))
            i++;
        else if (absorb(fragments, whole, i, err) < 0)
            return -1;
    }
    size_t joined = before - fragments->len;
    if (joined > 0)
        sd_warn(&whole->warnings, SD_WARN_FILES_JOINED,
                "%zu more file%s of its arm seem%s to be of the same run, and count%s with it; to "
                "make that certain, give each run a directory of its own",
                joined, sd_plural((long long)joined), joined == 1 ? "s" : "",
                joined == 1 ? "s" : "");
    return 0;
}

int sd_join_fragments(sd_fragments *fragments, struct sd_error *err)
{
    return join_traces(fragments, err) < 0 ? -1 : join_the_rest(fragments, err);
}
