#include "formats/io/json/simd.h"

#include <stddef.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* In ASCII, each closing bracket comes two after its opening one. */
#define CLOSING(open) ((char)((open) + 2))

static bool may_follow_string(unsigned char c)
{
    return c <= ' ' || c == ',' || c == ':' || (c | 0x20) == '}';
}

static const char *close_portable(const char *at, const char *end, char open)
{
    bool in_string = false;
    bool escaped = false;
    for (size_t depth = 1; at < end; at++) {
        if (*at == '"' && !escaped) {
            in_string = !in_string;
            if (!in_string && !may_follow_string((unsigned char)at[1]))
                return at;
        } else if (!in_string && *at == open) {
            depth++;
        } else if (!in_string && *at == CLOSING(open) && --depth == 0) {
            return at;
        }
        escaped = *at == '\\' && !escaped;
    }
    return at;
}

#if defined(__x86_64__) || defined(SD_JSON_NEON)

/* One bit for each of 64 bytes. */
struct block {
    uint64_t quotes, backslashes, opens, closes;
    uint64_t followers; /* bytes that may follow a string */
};

/* Returns a mask of the bytes that a backslash escapes. `carry` is that bit for the next block. */
INLINE uint64_t escaped_by(uint64_t backslashes, uint64_t *carry)
{
    uint64_t escaped = *carry;
    *carry = 0;
    for (backslashes &= ~escaped; backslashes; backslashes &= ~escaped) {
        uint64_t first = backslashes & -backslashes;
        escaped |= first << 1;
        *carry = first >> 63;
        backslashes ^= first;
    }
    return escaped;
}

/* Bit n of the result is the parity of bits 0 to n. */
INLINE uint64_t parity_by_shifts(uint64_t bits)
{
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* Each instruction set passes its own two functions, which are inlined. */
INLINE const char *close_by_blocks(const char *at, const char *end, char open,
                                   struct block (*classify)(const char *, char),
                                   uint64_t (*parity)(uint64_t))
{
    uint64_t was_in_string = 0; /* all ones or none */
    uint64_t string_just_ended = 0;
    uint64_t escape_carry = 0;
    for (int64_t depth = 1; at < end; at += 64) {
        struct block block = classify(at, open);
        if (__builtin_expect((block.backslashes | escape_carry) != 0, 0))
            block.quotes &= ~escaped_by(block.backslashes, &escape_carry);
        uint64_t in_string = parity(block.quotes) ^ was_in_string;
        uint64_t endings = block.quotes & ~in_string;
        uint64_t strays = (endings << 1 | string_just_ended) & ~block.followers;
        uint64_t brackets = (block.opens | block.closes) & ~in_string;
        for (brackets &= (strays & -strays) - 1; brackets; brackets &= brackets - 1) {
            int place = __builtin_ctzll(brackets);
            depth += (int64_t)(block.opens >> place & 1) * 2 - 1;
            if (depth == 0)
                return at + place;
        }
        if (strays)
            return at + __builtin_ctzll(strays) - 1;
        was_in_string = -(in_string >> 63);
        string_just_ended = endings >> 63;
    }
    return at;
}

#define FOLLOWERS(c) (((c) <= ' ') | ((c) == ',') | ((c) == ':') | (((c) | 0x20) == '}'))

#endif

#ifdef __x86_64__

/* Adds the bits of one vector of bytes, `c`, to a block. */
#define CLASSIFY(block, c, open, BITS, shift)                                                      \
    ((block).quotes |= BITS((c) == '"') << (shift),                                                \
     (block).backslashes |= BITS((c) == '\\') << (shift),                                          \
     (block).opens |= BITS((c) == (unsigned char)(open)) << (shift),                               \
     (block).closes |= BITS((c) == (unsigned char)CLOSING(open)) << (shift),                       \
     (block).followers |= BITS(FOLLOWERS(c)) << (shift))

#define BITS16(matches) ((uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)(matches)))
#define BITS32(matches) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)(matches)))
#define AVX2 __attribute__((target("avx2,bmi,bmi2,pclmul")))

INLINE struct block classify_sse2(const char *at, char open)
{
    struct block block = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += 16) {
        sd_bytes16 c = *(const sd_bytes16 *)(at + i);
        CLASSIFY(block, c, open, BITS16, i);
    }
    return block;
}

static const char *close_sse2(const char *at, const char *end, char open)
{
    return close_by_blocks(at, end, open, classify_sse2, parity_by_shifts);
}

typedef unsigned char bytes32 __attribute__((vector_size(32), aligned(1), may_alias));

AVX2 INLINE struct block classify_avx2(const char *at, char open)
{
    struct block block = {0};
    bytes32 low = *(const bytes32 *)at;
    bytes32 high = *(const bytes32 *)(at + 32);
    CLASSIFY(block, low, open, BITS32, 0);
    CLASSIFY(block, high, open, BITS32, 32);
    return block;
}

AVX2 INLINE uint64_t parity_by_multiplying(uint64_t bits)
{
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}

AVX2 static const char *close_avx2(const char *at, const char *end, char open)
{
    /* Nearly all calls are for objects, and a constant saves setting up two vectors. */
    if (open == '{')
        return close_by_blocks(at, end, '{', classify_avx2, parity_by_multiplying);
    return close_by_blocks(at, end, '[', classify_avx2, parity_by_multiplying);
}

const struct sd_json_isa *sd_json_isas(void)
{
    static const struct sd_json_isa isas[] = {
        {"avx2", close_avx2}, {"sse2", close_sse2}, {"portable", close_portable}, {0}};
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                    __builtin_cpu_supports("pclmul");
    return has_avx2 ? isas : isas + 1;
}

#elif defined(SD_JSON_NEON)

/* The block is loaded interleaved: vector n holds bytes n, n + 4, n + 8 and so on. */
INLINE uint64_t bits_of(uint8x16_t m0, uint8x16_t m1, uint8x16_t m2, uint8x16_t m3)
{
    uint8x16_t nibbles = vsriq_n_u8(vsriq_n_u8(m3, m2, 1), vsriq_n_u8(m1, m0, 1), 2);
    uint8x16_t doubled = vsriq_n_u8(nibbles, nibbles, 4);
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(doubled), 4)), 0);
}

INLINE uint64_t bits_equal(uint8x16x4_t c, char wanted)
{
    uint8x16_t all = vdupq_n_u8((uint8_t)wanted);
    return bits_of(vceqq_u8(c.val[0], all), vceqq_u8(c.val[1], all), vceqq_u8(c.val[2], all),
                   vceqq_u8(c.val[3], all));
}

INLINE uint8x16_t followers_of(uint8x16_t c)
{
    return (uint8x16_t)FOLLOWERS((sd_bytes16)c);
}

INLINE struct block classify_neon(const char *at, char open)
{
    uint8x16x4_t c = vld4q_u8((const uint8_t *)at);
    return (struct block){
        .quotes = bits_equal(c, '"'),
        .backslashes = bits_equal(c, '\\'),
        .opens = bits_equal(c, open),
        .closes = bits_equal(c, CLOSING(open)),
        .followers = bits_of(followers_of(c.val[0]), followers_of(c.val[1]), followers_of(c.val[2]),
                             followers_of(c.val[3])),
    };
}

static const char *close_neon(const char *at, const char *end, char open)
{
    return close_by_blocks(at, end, open, classify_neon, parity_by_shifts);
}

const struct sd_json_isa *sd_json_isas(void)
{
    static const struct sd_json_isa isas[] = {
        {"neon", close_neon}, {"portable", close_portable}, {0}};
    return isas;
}

#else

const struct sd_json_isa *sd_json_isas(void)
{
    static const struct sd_json_isa isas[] = {{"portable", close_portable}, {0}};
    return isas;
}

#endif
