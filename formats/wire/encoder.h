/* Turns events into the bytes of a recording. Its memory is fixed, and it never ends the program.
 */
#ifndef SD_WIRE_ENCODER_H
#define SD_WIRE_ENCODER_H

#include "formats/wire/chunk.h"
#include "formats/wire/events.h"

enum {
    SD_LONGEST_STRING = 64 << 10 /* longer ones are cut */
};

extern const struct sd_chunk_format sd_recording_format;

struct sd_encoder;

struct sd_encoded {
    const uint8_t *bytes; /* good until the next call */
    size_t len;           /* 0 if memory ran out, and the events are lost */
    size_t events;
};

/* NULL without memory. Release it with free(). */
struct sd_encoder *sd_encoder_new(void);

/* One chunk, of as many of the events as fit. The first is preceded by the file's header. */
struct sd_encoded sd_encode(struct sd_encoder *encoder, const struct sd_event *events,
                            size_t count);

#endif
