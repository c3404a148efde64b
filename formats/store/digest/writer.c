#include "formats/store/digest/digest.h"
#include "formats/store/digest/digest.pb-c.h"
#include "formats/store/digest/tables.h"

const struct sd_chunk_format sd_digest_format = {"digest", "\x89SDDIG\r\n", 1};

enum {
    ROWS_AT_ONCE = 8192,
    FULL_CHUNK_BYTES = 1 << 20,
};

struct writer {
    struct sd_text *file;
    SD_VEC(uint8_t) plain, packed;
    size_t memory; /* that a reader will need */
    bool too_large;
    /* The rows that wait to be written, row after row. */
    uint32_t profile;
    struct sd_digest_table table;
    SD_VEC(int64_t) values;
};

static void end_chunk(struct writer *writer)
{
    writer->too_large |= writer->plain.len > SD_DIGEST_CHUNK_LIMIT;
    sd_reserve(&writer->packed, sd_chunk_bound(writer->plain.len));
    size_t len = sd_chunk_pack(writer->plain.at, writer->plain.len, writer->packed.at);
    writer->too_large |= len == 0;
    sd_text_add(writer->file, writer->packed.at, len);
    writer->plain.len = 0;
}

/* Protobuf reads messages laid end to end as one, so a chunk can be built piece by piece. */
static void add_piece(struct writer *writer, const Sd__Digest__Chunk *piece)
{
    sd_reserve(&writer->plain, writer->plain.len + sd__digest__chunk__get_packed_size(piece));
    writer->plain.len += sd__digest__chunk__pack(piece, writer->plain.at + writer->plain.len);
    if (writer->plain.len >= FULL_CHUNK_BYTES || piece->is_last)
        end_chunk(writer);
}

typedef SD_VEC(Sd__Digest__Pair *) pairs;

static void add_pair(pairs *list, char *name, char *value)
{
    Sd__Digest__Pair *pair = sd_alloc(1, sizeof *pair);
    sd__digest__pair__init(pair);
    pair->name = name;
    pair->value = value;
    sd_push(list, pair);
}

static void add_head(struct writer *writer, const struct sd_source *source)
{
    pairs all = {0};
    sd_reserve(&all, 1);
    SD_EACH (fact, &source->facts)
        add_pair(&all, fact->name, fact->value);
    SD_EACH (warning, &source->warnings)
        add_pair(&all, warning->code, warning->message);
    writer->too_large |= all.len > SD_DIGEST_PAIR_LIMIT;

    Sd__Digest__Head head = SD__DIGEST__HEAD__INIT;
    head.format = (char *)source->format;
    head.is_window = source->is_window;
    head.revision = 1;
    head.n_facts = source->facts.len;
    head.facts = all.at;
    head.n_warnings = source->warnings.len;
    head.warnings = all.at + source->facts.len;
    Sd__Digest__Chunk piece = SD__DIGEST__CHUNK__INIT;
    piece.head = &head;
    add_piece(writer, &piece);
    SD_EACH (pair, &all)
        free(*pair);
    sd_vec_free(&all);
}

static void add_name(struct writer *writer, const char *name)
{
    Sd__Digest__Chunk piece = SD__DIGEST__CHUNK__INIT;
    piece.n_names = 1;
    piece.names = (char **)&name;
    add_piece(writer, &piece);
    writer->memory += sd_digest_name_bytes(name);
}

static void add_waiting_rows(struct writer *writer)
{
    if (!writer->values.len)
        return;
    size_t columns = writer->table.columns;
    Sd__Digest__Rows rows = SD__DIGEST__ROWS__INIT;
    rows.profile = writer->profile;
    rows.table = writer->table.number;
    rows.count = (uint32_t)(writer->values.len / columns);
    rows.n_values = writer->values.len;
    rows.values = sd_alloc(rows.n_values, sizeof *rows.values);
    for (size_t i = 0; i < rows.n_values; i++)
        rows.values[i % columns * rows.count + i / columns] = writer->values.at[i];
    Sd__Digest__Chunk piece = SD__DIGEST__CHUNK__INIT;
    piece.n_rows = 1;
    piece.rows = (Sd__Digest__Rows *[]){&rows};
    add_piece(writer, &piece);
    free(rows.values);
    writer->values.len = 0;
}

static void add_row(void *context, const struct sd_digest_table *table, const int64_t *row)
{
    struct writer *writer = context;
    if (table->number != writer->table.number ||
        writer->values.len == ROWS_AT_ONCE * table->columns)
        add_waiting_rows(writer);
    writer->table = *table;
    for (size_t i = 0; i < table->columns; i++)
        sd_push(&writer->values, row[i]);
    writer->memory += table->row_bytes;
}

static void add_profile(struct writer *writer, const struct sd_profile *profile, uint32_t number)
{
    Sd__Digest__Profile stored = SD__DIGEST__PROFILE__INIT;
    stored.rank = profile->identity.rank;
    stored.process = profile->identity.process;
    stored.lane = profile->identity.lane;
    stored.memory_limit = profile->memory_limit;
    stored.lost = profile->lost;
    stored.began = profile->began;
    stored.ended = profile->ended;
    stored.steps_are_inferred = profile->steps->are_inferred;
    Sd__Digest__Chunk piece = SD__DIGEST__CHUNK__INIT;
    piece.n_profiles = 1;
    piece.profiles = (Sd__Digest__Profile *[]){&stored};
    add_piece(writer, &piece);
    writer->memory += sd_digest_profile_bytes(stored.process ? stored.process : "");
    writer->profile = number;
    sd_digest_visit_rows(profile, (struct sd_digest_visitor){add_row, writer});
    add_waiting_rows(writer);
}

int sd_digest_encode(const struct sd_source *source, struct sd_text *bytes, struct sd_error *err)
{
    uint8_t header[SD_FILE_HEADER_BYTES];
    sd_chunk_file_header(&sd_digest_format, header);
    sd_text_add(bytes, header, sizeof header);

    struct writer writer = {bytes};
    add_head(&writer, source);
    for (uint32_t i = 0; i < sd_names_count(&source->names); i++)
        add_name(&writer, sd_name(&source->names, i));
    for (uint32_t i = 0; i < source->profiles.len; i++)
        add_profile(&writer, &source->profiles.at[i], i);
    Sd__Digest__Chunk last = SD__DIGEST__CHUNK__INIT;
    last.is_last = true;
    add_piece(&writer, &last);
    sd_vec_free(&writer.values);
    sd_vec_free(&writer.plain);
    sd_vec_free(&writer.packed);
    if (writer.too_large || writer.memory > SD_DIGEST_MEMORY_LIMIT)
        return sd_fail(err, "holds more than one digest can; see LIMITS in stepdiff-formats(5)");
    return 0;
}
