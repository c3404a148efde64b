/*
 * The parts of JSON scanning that look at many bytes at once. Each has a portable form, against
 * which the others are tested. All may read up to SD_JSON_PADDING bytes past the end of the text.
 */
#ifndef SD_IO_JSON_SIMD_H
#define SD_IO_JSON_SIMD_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define SD_JSON_NEON
#endif

enum {
    SD_JSON_PADDING = 64,
    SD_JSON_STRIDE = 16,
};

/*
 * From inside a container that `open` began, and outside any string, finds its closing bracket.
 * Returns that bracket; or a place at or after `end` if there is none; or else a quote that cannot
 * end a string because of what follows it, which is the sign of a quote left unescaped.
 */
typedef const char *sd_json_closer(const char *at, const char *end, char open);

struct sd_json_isa {
    const char *name;
    sd_json_closer *close;
};

/*
 * Lists the implementations that this processor can run, fastest first. The last is the portable
 * one, and an entry with a NULL name ends the list.
 */
const struct sd_json_isa *sd_json_isas(void);

enum sd_json_run {
    SD_JSON_IN_STRING, /* stops at a quote or backslash */
    SD_JSON_IN_WORD,   /* a number or literal: stops at a space, NUL, quote, comma, ] or } */
    SD_JSON_IN_SPACE,  /* stops at NUL and at all above the space */
};

static inline bool sd_json_stops(unsigned char c, enum sd_json_run run)
{
    if (run == SD_JSON_IN_STRING)
        return c == '"' || c == '\\';
    if (run == SD_JSON_IN_WORD)
        return c <= '"' || c == ',' || (c | 0x20) == '}';
    return c == 0 || c > ' ';
}

/* Counts how many of the next SD_JSON_STRIDE bytes come before the first that stops the run. */
static inline unsigned sd_json_stride_portable(const char *at, enum sd_json_run run)
{
    unsigned len = 0;
    while (len < SD_JSON_STRIDE && !sd_json_stops((unsigned char)at[len], run))
        len++;
    return len;
}

#if defined(__x86_64__) || defined(SD_JSON_NEON)

typedef unsigned char sd_bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

static inline unsigned sd_json_stride(const char *at, enum sd_json_run run)
{
    sd_bytes16 c = *(const sd_bytes16 *)at;
    sd_bytes16 stops;
    if (run == SD_JSON_IN_STRING)
        stops = (sd_bytes16)((c == '"') | (c == '\\'));
    else if (run == SD_JSON_IN_WORD)
        stops = (sd_bytes16)((c <= '"') | (c == ',') | ((c | 0x20) == '}'));
    else
        stops = (sd_bytes16)(c - 1 >= ' ');
#ifdef SD_JSON_NEON
    /* Narrowing leaves four bits for each byte. */
    uint8x8_t narrow = vshrn_n_u16(vreinterpretq_u16_u8((uint8x16_t)stops), 4);
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(narrow), 0);
    return nibbles ? (unsigned)__builtin_ctzll(nibbles) / 4 : SD_JSON_STRIDE;
#else
    unsigned bits = (unsigned)_mm_movemask_epi8((__m128i)stops);
    return (unsigned)__builtin_ctz(bits | 1U << SD_JSON_STRIDE);
#endif
}

#else
#define sd_json_stride sd_json_stride_portable
#endif

#endif
