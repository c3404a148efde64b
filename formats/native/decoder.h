/*
 * Turns chunks into the lists of a recording and a backlog. They are walked in place: protobuf-c,
 * which writes them, takes longer to unpack one than all the rest of a summary takes.
 */
#ifndef SD_NATIVE_DECODER_H
#define SD_NATIVE_DECODER_H

#include "formats/io/protobuf.h"
#include "formats/native/recording.h"

/* In the order of their fields. */
enum {
    SD_COLUMN_WORK_SHAPE,
    SD_COLUMN_WORK_START,
    SD_COLUMN_WORK_DURATION,
    SD_COLUMN_WORK_CORRELATION,
    SD_COLUMN_LAUNCH_CORRELATION,
    SD_COLUMN_LAUNCH_TIME,
    SD_COLUMN_LAUNCH_THREAD,
    SD_RECORDED_COLUMNS
};

/* Set the first three fields and zero the rest. It lasts for one pass. */
struct sd_decoder {
    struct sd_recording *recording;
    struct sd_backlog *backlog;
    bool is_first_pass;
    bool is_damaged;
    size_t strings, first_string; /* how many so far, and where the file's numbers count from */
    size_t shapes, first_shape;
    int64_t correlation; /* the latest */
    size_t calls;
    struct sd_names threads;
    SD_VEC(int64_t) span_ends;                   /* the latest of each thread */
    struct sd_text columns[SD_RECORDED_COLUMNS]; /* of the chunk in hand, as varints */
};

/* Adds a chunk to the backlog and, in the first pass, to the recording. False if it is damaged. */
bool sd_decode_chunk(struct sd_decoder *decoder, struct sd_slice plain);
void sd_decoder_free(struct sd_decoder *decoder);

/* columns.c: moves the columns to the backlog. False if they are damaged. */
bool sd_decode_columns(struct sd_decoder *decoder);

static inline int64_t sd_zigzag(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}

#endif
