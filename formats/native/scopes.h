/* The host's scopes on their way from a recording's chunks to its batches. */
#ifndef SD_NATIVE_SCOPES_H
#define SD_NATIVE_SCOPES_H

#include "formats/native/recording.h"

struct sd_open_scope {
    struct sd_scope scope;
    uint32_t id;
};

struct sd_scope_stream {
    struct sd_recording *recording;
    unsigned keys; /* that are asked for */
    size_t lanes;
    uint32_t *threads;       /* of each lane: the one that an unrecorded launch is ascribed to */
    int64_t *reached;        /* of each lane: no later idle gap begins earlier; 0 before any work */
    struct sd_names leaders; /* the threads that drive the whole process */
    SD_VEC(struct sd_open_scope) open;
    sd_scopes ended;
    SD_VEC(struct sd_origin) origins; /* by shape */
    int64_t latest_launch;
    int64_t since; /* scopes that ended before this are gone */
    struct sd_text scratch;
};

/* In the first pass: keeps the little that must be known of scopes before the first batch. */
void sd_note_scopes(struct sd_recording *recording, const struct sd_backlog *backlog);
/* After that pass: notes whether XLA named any instructions. */
void sd_note_titles(struct sd_recording *recording);

void sd_scope_stream_open(struct sd_scope_stream *stream, struct sd_recording *recording,
                          const struct sd_source *source);

/* What is known of the origin of some work before the join. */
static inline struct sd_origin sd_recorded_origin(const struct sd_scope_stream *stream,
                                                  uint32_t shape, const struct sd_work *work)
{
    struct sd_origin origin = stream->origins.at[shape];
    origin.thread = work->launched == SD_UNKNOWN ? stream->threads[work->track] : SD_NO_THREAD;
    return origin;
}

/* Gives a batch its scopes. */
void sd_scope_stream_fill(struct sd_scope_stream *stream, const struct sd_backlog *backlog,
                          struct sd_batch *batch);
/* Once that batch has been joined, lets go of the scopes that no later one can need. */
void sd_scope_stream_advance(struct sd_scope_stream *stream, const struct sd_batch *batch);
void sd_scope_stream_free(struct sd_scope_stream *stream);

#endif
