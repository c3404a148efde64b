/* The passes over a recording's file. */
#include "formats/native/decoder.h"
#include "formats/native/scopes.h"
#include "formats/wire/encoder.h"

enum {
    /* Real recordings take over 4 bytes an event; these stop a small file from filling memory. */
    FREE_BYTES = 32 << 20,
    MOST_INFLATION = 64,
};

static const struct sd_watermark nothing_follows = {
    INT64_MAX, INT64_MAX, INT64_MAX, UINT64_MAX, {.correlation = INT64_MAX}};

struct pass {
    struct sd_input *input;
    struct sd_chunk_reader chunks;
    struct sd_backlog backlog;
    struct sd_decoder decoder;
};

static int open_pass(struct pass *pass, struct sd_recording *recording, struct sd_error *err)
{
    *pass =
        (struct pass){sd_input_open(recording->path, err), .decoder = {recording, &pass->backlog}};
    return pass->input ? sd_chunk_open(&pass->chunks, &sd_recording_format, pass->input, err) : -1;
}

static void close_pass(struct pass *pass)
{
    sd_decoder_free(&pass->decoder);
    sd_backlog_free(&pass->backlog);
    sd_chunk_close(&pass->chunks);
    if (pass->input)
        sd_input_close(pass->input);
}

/* Turns each chunk's own least values into those of the chunks after it. */
static void look_ahead(struct sd_recording *recording)
{
    struct sd_watermark later = nothing_follows;
    for (size_t i = recording->watermarks.len; i-- > 0;) {
        struct sd_watermark own = recording->watermarks.at[i];
        recording->watermarks.at[i] = later;
        later.correlation = SD_MIN(later.correlation, own.correlation);
        later.host_time = SD_MIN(later.host_time, own.host_time);
        later.gpu_time = SD_MIN(later.gpu_time, own.gpu_time);
        later.group = SD_MIN(later.group, own.group);
        if (own.launch.correlation <= later.launch.correlation)
            later.launch = own.launch;
    }
}

int sd_recording_first_pass(struct sd_recording *recording, struct sd_error *err)
{
    struct pass pass;
    struct sd_slice plain;
    int64_t plain_bytes = 0;
    int rc = open_pass(&pass, recording, err);
    pass.decoder.is_first_pass = true;
    while (rc >= 0 && (rc = sd_chunk_next(&pass.chunks, &plain, err)) > 0) {
        plain_bytes += (int64_t)plain.len;
        if (plain_bytes > FREE_BYTES + MOST_INFLATION * pass.chunks.consumed) {
            rc = sd_fail(err, "byte %lld: the recording inflates to over %d times its size",
                         (long long)pass.chunks.offset, MOST_INFLATION);
        } else if (!sd_decode_chunk(&pass.decoder, plain)) {
            pass.chunks.end = SD_CHUNKS_DAMAGED;
            break;
        }
        sd_push(&recording->watermarks, nothing_follows);
        sd_watermark_lower(sd_last(&recording->watermarks), &pass.backlog);
        sd_note_scopes(recording, &pass.backlog);
        recording->has_work |= pass.backlog.work.len > 0;
        sd_backlog_clear(&pass.backlog);
    }
    recording->end = pass.chunks.end;
    recording->end_offset = pass.chunks.offset;
    recording->is_whole &= pass.chunks.end == SD_CHUNKS_WHOLE;
    close_pass(&pass);
    look_ahead(recording);
    sd_note_titles(recording);
    return rc < 0 ? -1 : 0;
}

static int decode_again(struct pass *pass, struct sd_error *err)
{
    struct sd_slice plain;
    int got = sd_chunk_next(&pass->chunks, &plain, err);
    if (got == 0 || (got > 0 && !sd_decode_chunk(&pass->decoder, plain)))
        return sd_fail(err, "byte %lld: the recording changed while it was being read",
                       (long long)pass->chunks.offset);
    return got < 0 ? -1 : 0;
}

/* Reads only the chunks that the first pass saw, since a running job may have added more. */
int sd_recording_visit(struct sd_recording *recording, sd_backlog_visitor *visit, void *context,
                       struct sd_error *err)
{
    struct pass pass;
    struct sd_backlog held = {0};
    size_t next_try = 0;
    int rc = open_pass(&pass, recording, err);
    for (size_t i = 0; rc == 0 && i < recording->watermarks.len; i++) {
        rc = decode_again(&pass, err);
        bool is_last = i + 1 == recording->watermarks.len;
        if (rc < 0 || (!is_last && sd_backlog_size(&pass.backlog) < next_try))
            continue;
        struct sd_watermark watermark = recording->watermarks.at[i];
        sd_backlog_split(&pass.backlog, is_last ? NULL : &watermark, &held);
        sd_watermark_lower(&watermark, &held);
        rc = visit(recording, &pass.backlog, watermark.gpu_time, context, err);
        /* Waiting for the backlog to double keeps the time linear when little can be cut off. */
        next_try = 2 * sd_backlog_size(&held) + recording->kept_scopes;
        struct sd_backlog done = pass.backlog;
        pass.backlog = held;
        held = done;
        sd_backlog_clear(&held);
    }
    sd_backlog_free(&held);
    close_pass(&pass);
    return rc;
}

void sd_recording_free(struct sd_recording *recording)
{
    SD_EACH (string, &recording->strings)
        free(string->text);
    sd_vec_free(&recording->strings);
    sd_vec_free(&recording->shapes);
    sd_vec_free(&recording->communicators);
    sd_vec_free(&recording->steps);
    sd_vec_free(&recording->memory);
    sd_vec_free(&recording->samples);
    sd_vec_free(&recording->backward_passes);
    sd_vec_free(&recording->gaps);
    sd_vec_free(&recording->untimed);
    sd_facts_free(&recording->facts);
    sd_vec_free(&recording->watermarks);
    sd_vec_free(&recording->lanes);
    sd_names_free(&recording->lane_keys);
    sd_vec_free(&recording->key_lanes);
}
