/* Shows the joined work of a run's traces, for export. */
#include "analyze/run/remarks.h"
#include "analyze/run/run.h"

/* A sink that gathers a file's batches into one. */
struct gatherer {
    struct sd_sink sink;
    struct sd_batch all;
    bool has_ended;
};

static int gather(struct sd_sink *sink, struct sd_source *source, struct sd_batch *batch,
                  struct sd_error *err)
{
    (void)source, (void)err;
    struct gatherer *gatherer = (struct gatherer *)sink;
    struct sd_batch *all = &gatherer->all;
    if (gatherer->has_ended)
        sd_batch_free(all);
    gatherer->has_ended = false;
    uint32_t first_call = (uint32_t)all->calls.len;
    SD_EACH (work, &batch->work) {
        work->call += work->call == SD_NO_CALL ? 0 : first_call;
        sd_push(&all->work, *work);
    }
    SD_EACH (call, &batch->calls) {
        call->fused_with += call->fused_with == SD_NO_CALL ? 0 : first_call;
        sd_push(&all->calls, *call);
    }
    SD_EACH (origin, &batch->origins)
        sd_push(&all->origins, *origin);
    SD_EACH (scope, &batch->scopes)
        if (!scope->is_repeated)
            sd_push(&all->scopes, *scope);
    return 0;
}

static int end_gathering(struct sd_sink *sink, struct sd_source *source, struct sd_error *err)
{
    (void)source, (void)err;
    ((struct gatherer *)sink)->has_ended = true;
    return 0;
}

static int visit_files(struct sd_listing *listing, sd_trace_visitor *visit, void *context,
                       struct sd_error *err)
{
    const struct sd_run_file *first_trace = NULL;
    SD_EACH (file, &listing->files) {
        struct gatherer gatherer = {{gather, end_gathering}};
        int admitted = sd_listing_read(listing, file, &gatherer.sink, err);
        if (admitted == 0 && file->is_trace)
            admitted = sd_listing_admit(listing, &first_trace, file, err);
        if (admitted > 0 && !file->is_digest)
            visit(context, &file->source, &gatherer.all);
        sd_batch_free(&gatherer.all);
        sd_names_free(&file->source.names);
        if (admitted < 0)
            return -1;
    }
    if (first_trace && !first_trace->is_digest)
        return 0;
    if (listing->files.len == 1 && listing->files.at[0].refusal)
        return sd_listing_refuse(listing, err);
    return sd_fail(err, "%s: holds no trace; logs and digests have no timeline", listing->path);
}

int sd_run_visit(const char *path, const struct sd_read_options *options, sd_trace_visitor *visit,
                 void *context, sd_warnings *warnings, struct sd_error *err)
{
    struct sd_listing listing;
    int rc = sd_listing_open(&listing, path, options, err);
    if (rc == 0)
        rc = visit_files(&listing, visit, context, err);
    if (rc == 0)
        sd_gather_remarks(&listing, warnings);
    sd_listing_free(&listing);
    return rc < 0 ? -1 : 0;
}
