#include "analyze/run/listing.h"

#include "analyze/timeline/join/join.h"
#include "analyze/timeline/marks.h"
#include "analyze/timeline/reducer.h"
#include "formats/base/files.h"
#include "formats/store/digest/digest.h"
#include "formats/store/digest/receipt.h"

/* Returns a file's rank in the reading order: recordings, other files, then the digests of each. */
static int turn_of(const char *path)
{
    bool is_digest = sd_ends_with(path, SD_DIGEST_SUFFIX);
    bool is_recording = strstr(basename(path), ".stepdiff");
    return 2 * is_digest + !is_recording;
}

/* Returns the path of the file that would hold the same events in a richer format, or NULL. */
static char *better_twin(const char *path)
{
    static const struct {
        const char *poorer, *better;
    } twins[] = {
        {".trace.json.gz", ".xplane.pb"},
        {".trace.json", ".xplane.pb"},
        {".nsys-rep", ".sqlite"},
    };
    for (size_t i = 0; i < SD_COUNT(twins); i++) {
        if (!sd_ends_with(path, twins[i].poorer))
            continue;
        int stem = (int)(strlen(path) - strlen(twins[i].poorer));
        return sd_format("%.*s%s", stem, path, twins[i].better);
    }
    return NULL;
}

static void add_files(struct sd_listing *listing, const sd_strings *paths)
{
    struct sd_names places = {0};
    SD_EACH (path, paths)
        sd_intern(&places, *path);
    struct sd_run_file *files = sd_alloc(paths->len, sizeof *files);
    for (size_t i = 0; i < paths->len; i++) {
        char *better = better_twin(paths->at[i]);
        uint32_t place = better ? sd_names_find(&places, better, strlen(better)) : SD_NO_NAME;
        if (place == SD_NO_NAME)
            files[i].path = sd_strdup(paths->at[i]);
        else if (!files[place].twin)
            files[place].twin = sd_strdup(paths->at[i]);
        free(better);
    }
    for (int turn = 0; turn < 4; turn++)
        for (size_t i = 0; i < paths->len; i++)
            if (files[i].path && turn_of(files[i].path) == turn)
                sd_push(&listing->files, files[i]);
    free(files);
    sd_names_free(&places);
}

/* A name may itself hold '#', so FILE is the shortest start of the path that exists. */
static void add_single_file(struct sd_listing *listing, const char *path)
{
    struct sd_run_file *file = sd_append(&listing->files);
    const char *mark = sd_exists(path) ? NULL : strchr(path, '#');
    for (; mark; mark = strchr(mark + 1, '#')) {
        file->path = sd_format("%.*s", (int)(mark - path), path);
        if (sd_exists(file->path) && !sd_is_directory(file->path)) {
            listing->options.member = mark + 1;
            return;
        }
        free(file->path);
    }
    file->path = sd_strdup(path);
}

/* The sink that a reader writes to. It joins each batch's work to its launches, and passes it on.
 */
struct joining_sink {
    struct sd_sink sink, *next;
    const struct sd_listing *listing;
    struct sd_run_file *file;
    struct sd_join join;
};

static void begin_join(struct joining_sink *joining, struct sd_source *source)
{
    /* Only a recording shares its clock with the marks. */
    bool may_borrow = source->has_work && !source->is_window;
    const struct sd_track *logged =
        may_borrow ? sd_listing_marks(joining->listing, sd_fact(&source->facts, SD_FACT_HOST))
                   : NULL;
    SD_EACH (track, &source->tracks) {
        if (track != &source->tracks.at[track->steps_holder])
            continue;
        joining->file->wants_marks |= may_borrow && !track->steps.len;
        if (logged)
            sd_follow_logged_marks(track, logged);
        sd_order_marks(track);
    }
    joining->join.source = source;
}

static int join_batch(struct sd_sink *sink, struct sd_source *source, struct sd_batch *batch,
                      struct sd_error *err)
{
    struct joining_sink *joining = (struct joining_sink *)sink;
    if (!joining->join.source)
        begin_join(joining, source);
    sd_join_batch(&joining->join, batch);
    return joining->next->take(joining->next, source, batch, err);
}

static int read_path(const struct sd_listing *listing, struct sd_run_file *file, const char *path,
                     struct sd_sink *sink, struct sd_error *err)
{
    struct joining_sink joining = {
        {join_batch, NULL, sink->breakdowns, listing->options.keys}, sink, listing, file};
    file->source.sink = &joining.sink;
    int rc = sd_read_path(path, &listing->options, &file->source, err);
    file->source.sink = NULL;
    if (joining.join.source)
        sd_join_finish(&joining.join);
    struct sd_error ignored;
    if (sink->finish(sink, &file->source, rc < 0 ? &ignored : err) < 0 && rc == 0)
        return sd_fail_within(err, "%s", path);
    return rc;
}

static int read_source(const struct sd_listing *listing, struct sd_run_file *file,
                       struct sd_sink *sink, struct sd_error *err)
{
    int rc = read_path(listing, file, file->path, sink, err);
    if (rc == 0 || !file->twin)
        return rc;
    struct sd_error twin_error;
    sd_source_free(&file->source);
    if (read_path(listing, file, file->twin, sink, &twin_error) < 0)
        return rc;
    sd_warn(&file->source.warnings, SD_WARN_FILE_LEFT_OUT, "read %s instead, because of %s",
            file->twin, err->message);
    return 0;
}

static int read_file(struct sd_listing *listing, struct sd_run_file *file, struct sd_sink *sink,
                     struct sd_error *err)
{
    int rc = read_source(listing, file, sink, err);
    if (rc == SD_FOREIGN) {
        file->refusal = sd_strdup(err->message + err->detail);
        sd_source_free(&file->source);
        return 0;
    }
    const struct sd_source *source = &file->source;
    file->is_receipt = sd_same(source->digested_format, "");
    file->is_digest = source->digested_format && !file->is_receipt;
    file->is_trace =
        !file->is_marks && (source->tracks.len || file->is_digest || source->is_window);
    return rc;
}

static void free_file(struct sd_run_file *file)
{
    free(file->path);
    free(file->twin);
    free(file->refusal);
    sd_source_free(&file->source);
}

void sd_listing_compact(struct sd_listing *listing)
{
    size_t kept = 0;
    SD_EACH (file, &listing->files) {
        if (file->is_dropped)
            free_file(file);
        else
            listing->files.at[kept++] = *file;
    }
    listing->files.len = kept;
}

void sd_listing_drop_folder(struct sd_listing *listing, const char *relative)
{
    SD_EACH (file, &listing->files) {
        const char *name = sd_listing_name(listing, file);
        file->is_dropped = sd_starts_with(name, relative) && name[strlen(relative)] == '/';
    }
    sd_listing_compact(listing);
}

/* Whether a folder holds the digest of a file that lies in the run itself. */
static bool repeats_run(const struct sd_listing *listing, const char *folder)
{
    bool repeats = false;
    SD_EACH (file, &listing->files) {
        char *digest = sd_format("%s/%s" SD_DIGEST_SUFFIX, folder, sd_listing_name(listing, file));
        repeats = sd_exists(digest);
        free(digest);
        if (repeats)
            break;
    }
    return repeats;
}

/* A digest that was written into its own run holds copies of the logs, which must count once. */
static void drop_own_digest(struct sd_listing *listing)
{
    SD_EACH (file, &listing->files) {
        struct sd_receipt receipt;
        const char *name = sd_listing_name(listing, file);
        if (!strchr(name, '/') || !sd_receipt_of_path(name, &receipt))
            continue;
        char *folder = sd_path_parent(file->path), *relative = sd_path_parent(name);
        if (repeats_run(listing, folder))
            sd_listing_drop_folder(listing, relative);
        free(folder);
        free(relative);
        return;
    }
}

int sd_listing_open(struct sd_listing *listing, const char *path,
                    const struct sd_read_options *options, struct sd_error *err)
{
    *listing = (struct sd_listing){path, sd_is_directory(path), *options};
    if (!listing->is_directory) {
        add_single_file(listing, path);
        return 0;
    }
    sd_strings paths = {0};
    int rc = sd_list_files(path, &paths, err);
    add_files(listing, &paths);
    sd_strings_free(&paths);
    drop_own_digest(listing);
    /* Marks are read first, because traces borrow them. */
    SD_EACH (file, &listing->files) {
        file->is_marks = sd_ends_with(file->path, ".marks");
        struct sd_reducer reducer = sd_reducer_new();
        if (file->is_marks && rc == 0)
            rc = read_file(listing, file, &reducer.sink, err);
    }
    return rc;
}

void sd_listing_free(struct sd_listing *listing)
{
    SD_EACH (file, &listing->files)
        free_file(file);
    sd_vec_free(&listing->files);
}

struct sd_track *sd_listing_marks(const struct sd_listing *listing, const char *host)
{
    struct sd_track *best = NULL;
    bool best_is_local = false;
    SD_EACH (file, &listing->files) {
        if (!file->is_marks)
            continue;
        SD_EACH (track, &file->source.tracks) {
            bool is_local = host && sd_same(track->identity.process, host);
            bool is_longer = !best || track->steps.len > best->steps.len;
            if (track->steps.len && (is_local != best_is_local ? is_local : is_longer)) {
                best = track;
                best_is_local = is_local;
            }
        }
    }
    return best;
}

int sd_listing_read(struct sd_listing *listing, struct sd_run_file *file, struct sd_sink *sink,
                    struct sd_error *err)
{
    return file->is_marks ? 0 : read_file(listing, file, sink, err);
}

static const char *profiler_of(const struct sd_run_file *file)
{
    return sd_same(file->source.format, "xla-json") ? "xplane" : file->source.format;
}

static int check_same_job(const struct sd_run_file *first, const struct sd_run_file *file,
                          struct sd_error *err)
{
    if (!sd_same(profiler_of(first), profiler_of(file)))
        return sd_fail(err, "%s and %s are from different profilers", first->path, file->path);
    const char *first_world = sd_fact(&first->source.facts, SD_FACT_WORLD_SIZE);
    const char *world = sd_fact(&file->source.facts, SD_FACT_WORLD_SIZE);
    if (file->source.is_window && first_world && world && !sd_same(first_world, world))
        return sd_fail(err, "%s is from a job of %s ranks and %s from one of %s", first->path,
                       first_world, file->path, world);
    return 0;
}

int sd_listing_admit(const struct sd_listing *listing, const struct sd_run_file **first_trace,
                     struct sd_run_file *file, struct sd_error *err)
{
    if (!file->is_trace)
        return 1;
    const struct sd_run_file *first = *first_trace = *first_trace ? *first_trace : file;
    if (file->is_digest && !first->is_digest)
        file->refusal = sd_strdup("the traces themselves are here");
    else if (file->source.is_window && !first->source.is_window)
        file->refusal = sd_strdup("a recording is here too, and work must not count twice");
    else if (check_same_job(first, file, err) < 0)
        return sd_fail_several_runs(listing->path, err);
    return !file->refusal;
}

const char *sd_listing_name(const struct sd_listing *listing, const struct sd_run_file *file)
{
    if (!listing->is_directory)
        return basename(file->path);
    const char *below = file->path + strlen(listing->path);
    return below + strspn(below, "/");
}

int sd_listing_refuse(const struct sd_listing *listing, struct sd_error *err)
{
    size_t count = listing->files.len;
    const struct sd_run_file *first = listing->files.at;
    if (count == 0)
        sd_error_set(err, "the directory holds no files");
    else if (first->is_receipt)
        sd_error_set(err, "no shard of this digest has left a trace or log");
    else if (count == 1)
        sd_error_set(err, "%s", first->refusal);
    else
        sd_error_set(err, "none of its %zu files is a recording, trace or log; the first, %s: %s",
                     count, first->path, first->refusal);
    sd_error_prefix(err, "%s", count == 1 && !first->is_receipt ? first->path : listing->path);
    return SD_FOREIGN;
}

int sd_fail_several_runs(const char *path, struct sd_error *err)
{
    struct sd_error reason = *err;
    return sd_fail(err,
                   "%s: seems to hold several runs (%s); name one of them, or compare them with "
                   "'stepdiff verdict --arm NAME RUN...'",
                   path, reason.message);
}
