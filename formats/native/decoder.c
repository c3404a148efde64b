/* Decodes the chunks of recording.proto, with every number checked. */
#include "formats/native/decoder.h"

#include "formats/native/demangle.h"
#include "formats/wire/encoder.h"

enum {
    /* Far more than the encoder puts in a chunk, yet little to unpack. */
    LARGEST_CHUNK = 4 << 20,
    MOST_COMMUNICATORS = 1 << 20,
    MOST_FACTS = 1024,
    MOST_MESSAGE_FIELDS = 13,
};

/* The fields of a chunk. The columns lie between SHAPES and COMMUNICATORS. */
enum {
    FORGET = 1,
    STRINGS,
    SHAPES,
    COMMUNICATORS = SHAPES + 1 + SD_RECORDED_COLUMNS,
    CALLS,
    SPANS,
    STEPS,
    MEMORY,
    GAPS,
    FACTS,
    LAST,
    SCOPES,
    SAMPLES,
    CHUNK_FIELDS
};

/* No size comes near this, and sums of sizes must not overflow. */
static bool is_size(int64_t bytes)
{
    return bytes > -(INT64_C(1) << 44) && bytes < INT64_C(1) << 44;
}

static struct sd_recorded_string *string_at(struct sd_decoder *decoder, uint64_t number)
{
    sd_recorded_strings *strings = &decoder->recording->strings;
    decoder->is_damaged |= number > decoder->strings - decoder->first_string;
    return &strings->at[number && !decoder->is_damaged ? decoder->first_string + number : 0];
}

static uint32_t name_at(struct sd_decoder *decoder, uint64_t number)
{
    struct sd_recorded_string *string = string_at(decoder, number);
    if (string->name == SD_NO_NAME && *string->text)
        string->name = sd_intern(decoder->recording->names, string->text);
    return string->name;
}

static void add_string(struct sd_decoder *decoder, struct sd_slice bytes)
{
    decoder->is_damaged |= bytes.len > SD_LONGEST_STRING;
    char *text = sd_slice_dup((struct sd_slice){bytes.at, SD_MIN(bytes.len, SD_LONGEST_STRING)});
    char *demangled = sd_demangle(text);
    if (demangled)
        free(text);
    text = demangled ? demangled : text;
    enum sd_op op = sd_op_in((struct sd_slice){text, strnlen(text, 64)});
    sd_push(&decoder->recording->strings, (struct sd_recorded_string){text, SD_NO_NAME, op});
}

/* The file numbers kinds and directions as the model does. */
static void add_shape(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        KIND = 1,
        NAME,
        SIZE,
        DEVICE,
        STREAM,
        DIRECTION,
        PEER,
        GRAPH,
        NODE,
        HLO
    };
    decoder->is_damaged |= field[KIND] > SD__PB__SHAPE__KIND__UNTIMED ||
                           field[DIRECTION] > SD_COPY_TO_PEER || field[DEVICE] >= SD_MOST_DEVICES ||
                           field[PEER] >= SD_MOST_DEVICES;
    if (decoder->is_damaged)
        return;
    struct sd_work work = sd_work_of((enum sd_work_kind)field[KIND]);
    work.size = field[SIZE] >> 44 ? SD_UNKNOWN : (int64_t)field[SIZE];
    work.stream = (uint32_t)field[STREAM];
    work.graph = (uint32_t)field[GRAPH];
    work.node = (uint32_t)field[NODE];
    work.copy_kind = (uint8_t)field[DIRECTION];
    if (work.copy_kind == SD_COPY_TO_PEER)
        work.peer = (int16_t)field[PEER];
    if (work.kind == SD_WORK_KERNEL && (work.name = name_at(decoder, field[NAME])) == SD_NO_NAME)
        work.name = sd_intern(decoder->recording->names, "(unnamed)");
    sd_push(&decoder->recording->shapes,
            (struct sd_recorded_shape){work, (uint32_t)field[DEVICE],
                                       field[KIND] == SD__PB__SHAPE__KIND__UNTIMED,
                                       string_at(decoder, field[HLO])->text});
}

static void add_communicator(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        ID = 1,
        SIZE,
        RANK,
        DEVICE,
        THREAD
    };
    struct sd_communicator_event member = {field[ID], (uint32_t)field[SIZE],
                                           (uint32_t)field[THREAD], (int32_t)sd_zigzag(field[RANK]),
                                           (int32_t)sd_zigzag(field[DEVICE])};
    if ((uint32_t)member.rank < member.size && !(member.size >> 18) &&
        member.device < SD_MOST_DEVICES &&
        decoder->recording->communicators.len < MOST_COMMUNICATORS)
        sd_push(&decoder->recording->communicators, member);
}

static void add_call(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        STAGE = 1,
        GROUP,
        FUNCTION,
        COMMUNICATOR,
        RANK,
        BYTES,
        ALGORITHM,
        PROTOCOL,
        CHANNELS
    };
    struct sd_recorded_call call = {
        .call = sd_call_of(string_at(decoder, field[FUNCTION])->op),
        .group = field[GROUP],
        .communicator = field[COMMUNICATOR],
        .argument_bytes = is_size(sd_zigzag(field[BYTES])) ? sd_zigzag(field[BYTES]) : -1,
        .rank = (int32_t)sd_zigzag(field[RANK]),
        .order = decoder->calls++,
    };
    call.call.plan = (uint8_t)field[STAGE]; /* the file numbers these as the model does */
    call.call.algorithm = name_at(decoder, field[ALGORITHM]);
    call.call.protocol = name_at(decoder, field[PROTOCOL]);
    call.call.channels = (uint16_t)field[CHANNELS];
    if (field[STAGE] == SD__PB__CALL__STAGE__ISSUED)
        sd_push(&decoder->backlog->issued, call);
    else
        sd_push(&decoder->backlog->plans, call);
}

/* A span without a duration reaches back to its thread's previous one. */
static void add_span(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        GROUP = 1,
        THREAD,
        END,
        DURATION,
        GRAPH,
        FIRST_NODE,
        NODES
    };
    int64_t end = (int64_t)field[END], duration = sd_zigzag(field[DURATION]);
    if (!sd_times_are_sound(end, 0) || duration > end)
        return;
    uint32_t thread = sd_names_add(&decoder->threads, &field[THREAD], sizeof *field);
    if (thread == decoder->span_ends.len)
        sd_push(&decoder->span_ends, 0);
    int64_t *previous = &decoder->span_ends.at[thread];
    struct sd_range range = {
        .begin = duration < 0 ? SD_MIN(*previous, end) : end - duration,
        .end = end + 1,
        .thread = (uint32_t)field[THREAD],
        .graph = (uint32_t)field[GRAPH],
        .first_node = (uint32_t)field[FIRST_NODE],
        .nodes = (uint32_t)field[NODES],
        .owns_last_only = duration < 0,
    };
    *previous = range.end;
    sd_push(&decoder->backlog->spans, (struct sd_recorded_span){range, field[GROUP]});
}

static void add_step(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        SOURCE = 1,
        NUMBER,
        BEGIN,
        DURATION,
        THREAD,
        TURNS,
        FIRST_COUNT
    };
    int64_t number = sd_zigzag(field[NUMBER]), begin = (int64_t)field[BEGIN];
    struct sd_tally tally = {(uint32_t)field[TURNS]};
    for (size_t kind = 0; kind < SD_TALLY_KINDS; kind++)
        tally.of[kind] = (uint16_t)SD_MIN(field[FIRST_COUNT + kind], UINT16_MAX);
    if (sd_times_are_sound(begin, (int64_t)field[DURATION]) && is_size(number))
        sd_push(&decoder->recording->steps,
                (struct sd_step_event){number, begin, begin + (int64_t)field[DURATION],
                                       (uint32_t)field[THREAD], (uint32_t)field[SOURCE], tally});
    else
        decoder->recording->out_of_range++;
}

static void add_memory(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        KIND = 1,
        DEVICE,
        TIME,
        BYTES
    };
    struct sd_memory_event event = {(int64_t)field[TIME], sd_zigzag(field[BYTES]),
                                    (uint32_t)field[DEVICE], (uint32_t)field[KIND]};
    if (sd_times_are_sound(event.time, 0) && is_size(event.bytes) && event.device < SD_MOST_DEVICES)
        sd_push(&decoder->recording->memory, event);
}

static void add_gap(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        CAUSE = 1,
        BEGIN,
        END,
        RECORDS
    };
    struct sd_gap_event gap = {(int64_t)field[BEGIN],
                               field[END] ? (int64_t)field[END] : SD_LATEST_TIME,
                               SD_MIN(field[RECORDS], UINT32_MAX), (uint32_t)field[CAUSE]};
    if (sd_times_are_sound(gap.begin, 0) && sd_times_are_sound(gap.end, 0))
        sd_push(&decoder->recording->gaps, gap);
}

static void add_fact(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        NAME = 1,
        VALUE
    };
    if (decoder->recording->facts.len < MOST_FACTS)
        sd_fact_add(&decoder->recording->facts, string_at(decoder, field[NAME])->text,
                    string_at(decoder, field[VALUE])->text);
}

static void add_scope(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        KIND = 1,
        ID,
        TIME,
        NAME,
        THREAD,
        DURATION,
        SEQUENCE
    };
    struct sd_scope_event event = {string_at(decoder, field[NAME])->text,
                                   (int64_t)field[TIME],
                                   (int64_t)field[DURATION],
                                   (uint32_t)field[ID],
                                   (uint32_t)field[THREAD],
                                   (uint32_t)field[SEQUENCE],
                                   (uint32_t)field[KIND]};
    if (sd_times_are_sound(event.time, event.duration))
        sd_push(&decoder->backlog->scopes, event);
}

static void add_sample(struct sd_decoder *decoder, const uint64_t *field)
{
    enum {
        DEVICE = 1,
        TIME,
        GPU,
        SM_MHZ,
        THROTTLED_NS,
        MILLIJOULES,
        PROCESSES
    };
    struct sd_sample_event event = {(int64_t)field[TIME],
                                    sd_zigzag(field[THROTTLED_NS]),
                                    sd_zigzag(field[MILLIJOULES]),
                                    (uint32_t)field[DEVICE],
                                    (uint32_t)field[GPU],
                                    (int32_t)sd_zigzag(field[SM_MHZ]),
                                    (int32_t)sd_zigzag(field[PROCESSES])};
    if (sd_times_are_sound(event.time, 0))
        sd_push(&decoder->recording->samples, event);
}

/* Every message within a chunk holds only numbers, which these get by their field's number. */
static const struct {
    void (*add)(struct sd_decoder *decoder, const uint64_t *field);
    bool in_every_pass;
} messages[CHUNK_FIELDS] = {
    [SHAPES] = {add_shape},       [COMMUNICATORS] = {add_communicator},
    [CALLS] = {add_call, true},   [SPANS] = {add_span, true},
    [STEPS] = {add_step},         [MEMORY] = {add_memory},
    [GAPS] = {add_gap},           [FACTS] = {add_fact},
    [SCOPES] = {add_scope, true}, [SAMPLES] = {add_sample},
};

static void add_messages(struct sd_decoder *decoder, struct sd_slice chunk)
{
    for (struct sd_fields outer = {chunk}; !decoder->is_damaged && sd_next_field(&outer);) {
        if (outer.field >= CHUNK_FIELDS || !messages[outer.field].add ||
            !(decoder->is_first_pass || messages[outer.field].in_every_pass))
            continue;
        uint64_t numbers[MOST_MESSAGE_FIELDS] = {0};
        struct sd_fields inner = {outer.bytes};
        while (sd_next_field(&inner))
            if (inner.field < MOST_MESSAGE_FIELDS)
                numbers[inner.field] = inner.number;
        decoder->is_damaged |= inner.rest.len > 0 || outer.type != SD_WIRE_BYTES;
        messages[outer.field].add(decoder, numbers);
    }
}

/* Takes what the messages depend on, wherever it stands in the chunk, and gathers the columns. */
static void survey(struct sd_decoder *decoder, struct sd_slice chunk)
{
    size_t strings = decoder->strings, shapes = decoder->shapes;
    bool forgets = false, is_last = false;
    struct sd_fields fields = {chunk};
    for (const char *start = chunk.at; sd_next_field(&fields); start = fields.rest.at) {
        forgets = fields.field == FORGET ? fields.number : forgets;
        is_last = fields.field == LAST ? fields.number : is_last;
        decoder->shapes += fields.field == SHAPES;
        decoder->strings += fields.field == STRINGS;
        if (fields.field == STRINGS && decoder->is_first_pass)
            add_string(decoder, fields.bytes);
        if (fields.field <= SHAPES || fields.field >= COMMUNICATORS)
            continue;
        /* A value that is not packed follows a tag of one byte. */
        const char *values = fields.type == SD_WIRE_BYTES ? fields.bytes.at : start + 1;
        sd_text_add(&decoder->columns[fields.field - SHAPES - 1], values,
                    (size_t)(fields.rest.at - values));
    }
    decoder->is_damaged |=
        fields.rest.len > 0 || decoder->strings >= decoder->recording->strings.len;
    if (forgets) {
        decoder->first_string = strings;
        decoder->first_shape = shapes;
    }
    if (decoder->is_first_pass)
        decoder->recording->is_whole = is_last;
}

bool sd_decode_chunk(struct sd_decoder *decoder, struct sd_slice plain)
{
    if (plain.len > LARGEST_CHUNK)
        return false;
    if (!decoder->recording->strings.len)
        add_string(decoder, sd_slice_of(""));
    survey(decoder, plain);
    add_messages(decoder, plain);
    return !decoder->is_damaged && decoder->shapes <= decoder->recording->shapes.len &&
           sd_decode_columns(decoder);
}

void sd_decoder_free(struct sd_decoder *decoder)
{
    sd_names_free(&decoder->threads);
    sd_vec_free(&decoder->span_ends);
    for (size_t i = 0; i < SD_RECORDED_COLUMNS; i++)
        free(decoder->columns[i].at);
}
