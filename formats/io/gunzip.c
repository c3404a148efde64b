#include "formats/io/gunzip.h"

#include "formats/io/input.h"

enum {
    PACKED_BYTES = 2 * SD_HEAD_BYTES,
    /* ISA-L mishandles a member's header that is split between two calls. */
    HEADER_ROOM = 8 * 1024,
    LARGEST_OUTPUT = 1 << 30,
};

enum outcome {
    GOES_ON,
    MEMBER_ENDED,
    DAMAGED,
};

#ifdef SD_HAVE_ISAL

#include <isa-l/igzip_lib.h>

typedef struct inflate_state inflater;

static void inflater_open(inflater *state)
{
    isal_inflate_init(state);
}

static void inflater_restart(inflater *state)
{
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP;
}

static enum outcome inflater_run(inflater *state)
{
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return DAMAGED;
    return state->block_state == ISAL_BLOCK_FINISH ? MEMBER_ENDED : GOES_ON;
}

static void inflater_close(const inflater *state)
{
    (void)state;
}

bool sd_inflate(const uint8_t *packed, size_t packed_len, uint8_t *plain, size_t plain_len)
{
    inflater *state = sd_resize(NULL, 1, sizeof *state);
    isal_inflate_init(state);
    state->crc_flag = ISAL_ZLIB;
    state->next_in = (uint8_t *)packed;
    state->avail_in = (uint32_t)packed_len;
    state->next_out = plain;
    state->avail_out = (uint32_t)plain_len;
    bool is_whole = inflater_run(state) == MEMBER_ENDED && state->avail_out == 0;
    free(state);
    return is_whole;
}

#else

#include <zlib.h>

typedef z_stream inflater;

static void *allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return sd_alloc(count, size);
}

static void inflater_open(inflater *state)
{
    *state = (inflater){.zalloc = allocate};
    inflateInit2(state, MAX_WBITS + 16);
}

static void inflater_restart(inflater *state)
{
    inflateReset(state);
}

static enum outcome inflater_run(inflater *state)
{
    int status = inflate(state, Z_NO_FLUSH);
    if (status == Z_STREAM_END)
        return MEMBER_ENDED;
    return status == Z_OK || status == Z_BUF_ERROR ? GOES_ON : DAMAGED;
}

static void inflater_close(inflater *state)
{
    inflateEnd(state);
}

bool sd_inflate(const uint8_t *packed, size_t packed_len, uint8_t *plain, size_t plain_len)
{
    uLongf len = plain_len;
    int status = uncompress(plain, &len, packed, packed_len);
    if (status == Z_MEM_ERROR)
        sd_out_of_memory();
    return status == Z_OK && len == plain_len;
}

#endif

struct sd_gunzip {
    struct sd_bytes source;
    bool source_ended, in_member, ended;
    _Atomic bool cut; /* may be asked while another thread inflates */
    inflater inflater;
    unsigned char packed[PACKED_BYTES];
};

bool sd_is_gzip(struct sd_slice head)
{
    return sd_slice_starts(head, "\x1f\x8b");
}

struct sd_gunzip *sd_gunzip_open(struct sd_slice head, struct sd_bytes rest)
{
    struct sd_gunzip *gunzip = sd_alloc(1, sizeof *gunzip);
    gunzip->source = rest;
    inflater_open(&gunzip->inflater);
    gunzip->inflater.next_in = memcpy(gunzip->packed, head.at, head.len);
    gunzip->inflater.avail_in = (uint32_t)head.len;
    return gunzip;
}

void sd_gunzip_close(struct sd_gunzip *gunzip)
{
    inflater_close(&gunzip->inflater);
    free(gunzip);
}

static int top_up(struct sd_gunzip *gunzip, struct sd_error *err)
{
    inflater *state = &gunzip->inflater;
    if (gunzip->source_ended || state->avail_in >= HEADER_ROOM)
        return 0;
    state->next_in = memmove(gunzip->packed, state->next_in, state->avail_in);
    size_t room = sizeof gunzip->packed - state->avail_in;
    char *free_space = (char *)gunzip->packed + state->avail_in;
    ssize_t got = gunzip->source.read(gunzip->source.state, free_space, room, err);
    if (got < 0)
        return -1;
    state->avail_in += (uint32_t)got;
    gunzip->source_ended = (size_t)got < room;
    return 0;
}

static void stop(struct sd_gunzip *gunzip, bool cut)
{
    gunzip->ended = true;
    gunzip->cut = cut;
}

static void find_member(struct sd_gunzip *gunzip)
{
    inflater *state = &gunzip->inflater;
    struct sd_slice ahead = {(const char *)state->next_in, state->avail_in};
    if (sd_is_gzip(ahead)) {
        inflater_restart(state);
        gunzip->in_member = true;
    } else if (ahead.len && *ahead.at == 0) {
        /* Block devices and tar pad a file with zeros. */
        state->next_in++;
        state->avail_in--;
    } else {
        stop(gunzip, ahead.len > 0);
    }
}

/* Returns the number of bytes that it wrote. */
static size_t inflate_some(struct sd_gunzip *gunzip, char *buffer, size_t size)
{
    inflater *state = &gunzip->inflater;
    uint32_t room = (uint32_t)SD_MIN(size, LARGEST_OUTPUT);
    uint32_t offered = state->avail_in;
    state->next_out = (unsigned char *)buffer;
    state->avail_out = room;
    enum outcome outcome = inflater_run(state);
    bool stuck = state->avail_out == room && state->avail_in == offered;
    if (outcome == MEMBER_ENDED)
        gunzip->in_member = false;
    else if (outcome == DAMAGED || stuck)
        stop(gunzip, true);
    return room - state->avail_out;
}

static ssize_t read_inflated(void *state, char *buffer, size_t size, struct sd_error *err)
{
    struct sd_gunzip *gunzip = state;
    size_t done = 0;
    while (done < size && !gunzip->ended) {
        if (top_up(gunzip, err) < 0)
            return -1;
        if (gunzip->in_member)
            done += inflate_some(gunzip, buffer + done, size - done);
        else
            find_member(gunzip);
    }
    return (ssize_t)done;
}

struct sd_bytes sd_gunzip_bytes(struct sd_gunzip *gunzip)
{
    return (struct sd_bytes){read_inflated, gunzip};
}

bool sd_gunzip_is_cut(const struct sd_gunzip *gunzip)
{
    return gunzip->cut;
}
