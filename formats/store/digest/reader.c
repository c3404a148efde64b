#include "formats/reader.h"

#include <inttypes.h>

#include "formats/model/kernel_name.h"
#include "formats/store/chunk_reader.h"
#include "formats/store/digest/digest.h"
#include "formats/store/digest/digest.pb-c.h"
#include "formats/store/digest/tables.h"

struct reading {
    struct sd_source *source;
    size_t memory;
    bool is_finished;
};

static int charge(struct reading *reading, size_t bytes, struct sd_error *err)
{
    reading->memory += bytes;
    if (reading->memory > SD_DIGEST_MEMORY_LIMIT)
        return sd_fail(err, "it unpacks to more than %d MiB", SD_DIGEST_MEMORY_LIMIT >> 20);
    return 0;
}

static int take_head(struct sd_source *source, const Sd__Digest__Head *head, struct sd_error *err)
{
    if (!head == !source->digested_format)
        return sd_fail(err, "its head is missing or repeated");
    if (!head)
        return 0;
    if (head->n_facts + head->n_warnings > SD_DIGEST_PAIR_LIMIT)
        return sd_fail(err, "it has more than %d facts and warnings", SD_DIGEST_PAIR_LIMIT);
    source->format = source->digested_format = sd_strdup(head->format);
    source->is_window = head->is_window;
    source->lacks_scopes = head->revision == 0;
    for (size_t i = 0; i < head->n_facts; i++)
        sd_fact_add(&source->facts, head->facts[i]->name, head->facts[i]->value);
    for (size_t i = 0; i < head->n_warnings; i++)
        sd_warn(&source->warnings, head->warnings[i]->name, "%s", head->warnings[i]->value);
    return 0;
}

static int take_name(struct reading *reading, const char *name, struct sd_error *err)
{
    size_t next = sd_names_count(&reading->source->names);
    if (sd_intern(&reading->source->names, name) != next)
        return sd_fail(err, "a name is repeated");
    return charge(reading, sd_digest_name_bytes(name), err);
}

static int take_profile(struct reading *reading, const Sd__Digest__Profile *stored,
                        struct sd_error *err)
{
    struct sd_profile *profile = sd_profiles_add(&reading->source->profiles, NULL);
    profile->identity = (struct sd_identity){
        stored->rank, *stored->process ? sd_strdup(stored->process) : NULL, stored->lane};
    profile->memory_limit = stored->memory_limit;
    profile->lost = stored->lost;
    profile->began = stored->began;
    profile->ended = stored->ended;
    profile->steps->are_inferred = stored->steps_are_inferred;
    return charge(reading, sd_digest_profile_bytes(stored->process), err);
}

static int take_rows(struct reading *reading, const Sd__Digest__Rows *rows, struct sd_error *err)
{
    struct sd_source *source = reading->source;
    struct sd_digest_table table;
    if (!sd_digest_find_table(rows->table, source->sink ? source->sink->breakdowns : NULL, &table))
        return 0;
    if (rows->profile >= source->profiles.len || rows->n_values != rows->count * table.columns)
        return sd_fail(err, "some rows do not fit their table");
    int rc = charge(reading, rows->count * table.row_bytes, err);
    for (size_t i = 0; i < rows->count && rc == 0; i++) {
        int64_t row[SD_MOST_DIGEST_COLUMNS];
        for (size_t column = 0; column < table.columns; column++)
            row[column] = rows->values[column * rows->count + i];
        rc = sd_digest_add_row(&source->profiles.at[rows->profile], sd_names_count(&source->names),
                               &table, row, err);
    }
    return rc;
}

static void *allocate(void *unused, size_t size)
{
    (void)unused;
    return sd_resize(NULL, size, 1);
}

static void release(void *unused, void *memory)
{
    (void)unused;
    free(memory);
}

/* With this, a lack of memory ends the program and is not taken for damage. */
static ProtobufCAllocator allocator = {allocate, release};

static int take_chunk(struct reading *reading, struct sd_slice plain, struct sd_error *err)
{
    if (plain.len > SD_DIGEST_CHUNK_LIMIT)
        return sd_fail(err, "a chunk is larger than %d MiB", SD_DIGEST_CHUNK_LIMIT >> 20);
    Sd__Digest__Chunk *chunk =
        sd__digest__chunk__unpack(&allocator, plain.len, (const uint8_t *)plain.at);
    if (!chunk)
        return sd_fail(err, "a chunk cannot be decoded");
    int rc = take_head(reading->source, chunk->head, err);
    for (size_t i = 0; i < chunk->n_names && rc == 0; i++)
        rc = take_name(reading, chunk->names[i], err);
    for (size_t i = 0; i < chunk->n_profiles && rc == 0; i++)
        rc = take_profile(reading, chunk->profiles[i], err);
    for (size_t i = 0; i < chunk->n_rows && rc == 0; i++)
        rc = take_rows(reading, chunk->rows[i], err);
    reading->is_finished = chunk->is_last;
    sd__digest__chunk__free_unpacked(chunk, &allocator);
    return rc;
}

static void warn_of_other_libraries(struct sd_source *source)
{
    for (uint32_t i = 0; i < sd_names_count(&source->names); i++) {
        const char *name = sd_name(&source->names, i), *library = sd_communication_of(name).library;
        if (library && !sd_same(library, SD_LIBRARY_NCCL) && !sd_same(library, "RCCL"))
            sd_warn(&source->warnings, SD_WARN_OLD_DIGEST,
                    "the stepdiff that made this digest counted the communication kernels of %s "
                    "as compute; make it again from the trace",
                    library);
    }
}

/* Part of a digest would be some steps' kernels without their calls, so all of it must be there. */
static int take_chunks(struct sd_chunk_reader *chunks, struct sd_source *source,
                       struct sd_error *err)
{
    struct reading reading = {source};
    struct sd_slice plain;
    int got;
    while ((got = sd_chunk_next(chunks, &plain, err)) > 0)
        if (take_chunk(&reading, plain, err) < 0)
            return sd_fail_within(err, "byte %" PRId64 ": the digest is unusable", chunks->offset);
    if (got < 0)
        return -1;
    if (!reading.is_finished || chunks->end != SD_CHUNKS_WHOLE)
        return sd_fail(err, "byte %" PRId64 ": the digest is %s; make it again from the trace",
                       chunks->offset, chunks->end == SD_CHUNKS_DAMAGED ? "damaged" : "cut");
    SD_EACH (profile, &source->profiles)
        if (sd_digest_finish_profile(profile, err) < 0)
            return sd_fail_within(err, "the digest is unusable");
    if (source->lacks_scopes)
        warn_of_other_libraries(source);
    return 0;
}

static int probe(struct sd_slice head)
{
    return sd_chunk_has_magic(&sd_digest_format, head) ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_digest(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct sd_chunk_reader chunks;
    int rc = sd_chunk_open(&chunks, &sd_digest_format, input, err);
    if (rc == 0)
        rc = take_chunks(&chunks, source, err);
    sd_chunk_close(&chunks);
    return rc;
}

const struct sd_reader sd_digest_reader = {.name = "digest", .probe = probe, .read = read_digest};
