/* The protobuf walker, on which the XPlane reader stands, against protobuf-c on the same bytes. */
#include "formats/io/protobuf.h"
#include "formats/wire/recording.pb-c.h"
#include "tests/unit.h"

enum {
    CALLS = 20
};

static uint64_t seed = 2;

/* Of every length that a varint can have. */
static uint64_t any_number(void)
{
    return random_below(&seed, UINT64_MAX) >> random_below(&seed, 64);
}

static size_t pack_calls(uint8_t *bytes)
{
    Sd__Pb__Call calls[CALLS], *pointers[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        calls[i] = (Sd__Pb__Call)SD__PB__CALL__INIT;
        calls[i].group = any_number();
        calls[i].communicator = any_number();
        calls[i].channels = (uint32_t)any_number();
        pointers[i] = &calls[i];
    }
    Sd__Pb__Chunk chunk = SD__PB__CHUNK__INIT;
    chunk.n_calls = CALLS;
    chunk.calls = pointers;
    return sd__pb__chunk__pack(&chunk, bytes);
}

static void compare(const uint8_t *bytes, size_t len)
{
    Sd__Pb__Chunk *chunk = sd__pb__chunk__unpack(NULL, len, bytes);
    struct sd_fields fields = {{(const char *)bytes, len}};
    for (size_t i = 0; sd_next_field(&fields); i++) {
        if (!chunk)
            continue;
        assert_int_equal(fields.field, 12);
        assert_int_equal(sd_field(fields.bytes, 2).number, chunk->calls[i]->group);
        assert_int_equal(sd_field(fields.bytes, 4).number, chunk->calls[i]->communicator);
        assert_int_equal(sd_field(fields.bytes, 9).number, chunk->calls[i]->channels);
    }
    assert_int_equal(fields.rest.len == 0, chunk != NULL);
    if (chunk)
        sd__pb__chunk__free_unpacked(chunk, NULL);
}

static void test_agrees_on_whole_and_cut_messages(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        uint8_t bytes[64 * CALLS];
        for (size_t len = pack_calls(bytes); len > 0; len--)
            compare(bytes, len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_agrees_on_whole_and_cut_messages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
