/* TensorBoard's event files: framed protobuf records, of which only scalars are read. */
#include <pthread.h>

#include "formats/io/protobuf.h"
#include "formats/logs/record.h"

enum {
    HEADER_BYTES = 12,
    CRC_BYTES = 4,
    LARGEST_RECORD = 256 << 20,
};

static uint32_t crc_table[256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
        crc_table[byte] = crc;
    }
}

/* Whether some bytes are followed by their correct masked CRC-32C. */
static bool is_sound(const char *bytes, size_t len)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < len; i++)
        crc = crc >> 8 ^ crc_table[(crc ^ (uint8_t)bytes[i]) & 0xff];
    crc = ~crc;
    return (uint32_t)((crc >> 15 | crc << 17) + 0xa282ead8) ==
           sd_little_endian(bytes + len, CRC_BYTES);
}

static double real_in(uint64_t bits, bool is_double)
{
    float single;
    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
    return is_double ? sd_wire_double(bits) : single;
}

static bool read_scalar(struct sd_slice tensor, double *scalar)
{
    enum {
        DTYPE = 1,
        CONTENT = 4,
        FLOATS = 5,
        DOUBLES = 6
    };
    enum {
        FLOAT = 1,
        DOUBLE = 2
    };
    uint64_t type = sd_field(tensor, DTYPE).number;
    size_t size = type == DOUBLE ? 8 : 4;
    struct sd_fields value = sd_field(tensor, type == DOUBLE ? DOUBLES : FLOATS);
    if (!value.field)
        value = sd_field(tensor, CONTENT);
    if ((type != FLOAT && type != DOUBLE) || !value.field ||
        (value.type == SD_WIRE_BYTES && value.bytes.len != size))
        return false;
    *scalar = real_in(value.bytes.len ? sd_little_endian(value.bytes.at, size) : value.number,
                      type == DOUBLE);
    return true;
}

static void take_value(struct sd_logbook *book, struct sd_slice value)
{
    enum {
        TAG = 1,
        SIMPLE = 2,
        TENSOR = 8
    };
    struct sd_slice tag = sd_field(value, TAG).bytes;
    struct sd_fields simple = sd_field(value, SIMPLE);
    double number = real_in(simple.number, false);
    /* Megatron logs most series twice, once against the count of samples. */
    if ((simple.field || read_scalar(sd_field(value, TENSOR).bytes, &number)) &&
        !sd_slice_find(tag, " vs "))
        sd_logbook_value(book, tag, (struct sd_number){number, 0});
}

static void take_event(struct sd_logbook *book, struct sd_slice event)
{
    enum {
        WALL_TIME = 1,
        STEP = 2,
        SUMMARY = 5,
        VALUE = 1
    };
    int64_t step;
    sd_logbook_time(book, (struct sd_number){sd_wire_double(sd_field(event, WALL_TIME).number)});
    if (!sd_as_step((double)(int64_t)sd_field(event, STEP).number, &step))
        return;
    sd_logbook_step(book, step);
    for (struct sd_fields values = {sd_field(event, SUMMARY).bytes}; sd_next_field(&values);)
        if (values.field == VALUE)
            take_value(book, values.bytes);
}

static int read_events(struct sd_input *input, struct sd_logbook *book, struct sd_error *err)
{
    SD_VEC(char) record = {0};
    char header[HEADER_BYTES];
    long long offset = 0;
    ssize_t got;
    while ((got = sd_input_read(input, header, sizeof header, err)) == HEADER_BYTES) {
        uint64_t len = sd_little_endian(header, 8);
        if (!is_sound(header, 8) || len > LARGEST_RECORD)
            break;
        sd_reserve(&record, len + CRC_BYTES);
        ssize_t body = sd_input_read(input, record.at, len + CRC_BYTES, err);
        got = body < 0 ? -1 : got;
        if (body != (ssize_t)(len + CRC_BYTES) || !is_sound(record.at, len))
            break;
        take_event(book, (struct sd_slice){record.at, len});
        offset += HEADER_BYTES + body;
    }
    sd_vec_free(&record);
    if (got > 0)
        sd_warn(&book->source->warnings, SD_WARN_LOG_CUT,
                "byte %lld: the file is cut or damaged; only what comes before is used", offset);
    return got < 0 ? -1 : 0;
}

static int probe(struct sd_slice head)
{
    return head.len >= HEADER_BYTES && is_sound(head.at, 8) ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_tfevents(struct sd_input *input, const struct sd_read_options *options,
                         struct sd_source *source, struct sd_error *err)
{
    struct sd_logbook book = {source, options, .is_numbered = true};
    return sd_logbook_close(&book, read_events(input, &book, err), input, err);
}

const struct sd_reader sd_tfevents_reader = {"tfevents", probe, read_tfevents};
