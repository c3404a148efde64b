/* From the chunks of a file to the lists of a recording, with every number checked. */
#include "formats/native/demangle.h"
#include "formats/native/recording.h"
#include "formats/wire/encoder.h"

enum {
    /* Far more than the encoder puts in a chunk, yet little to unpack. */
    LARGEST_CHUNK = 4 << 20,
    MOST_COMMUNICATORS = 1 << 20,
    /* Real recordings take over 4 bytes an event; these stop a small file from filling memory. */
    FREE_BYTES = 32 << 20,
    MOST_INFLATION = 64,
};

struct decoder {
    struct sd_recording *recording;
    sd_strings strings;
    size_t first_shape; /* that the file's numbers count from */
    int64_t correlation;
    bool is_damaged;
};

static bool is_time(int64_t time)
{
    return time >= 0 && time <= SD_LATEST_TIME;
}

static bool is_interval(int64_t begin, int64_t duration)
{
    return is_time(begin) && duration >= 0 && duration <= SD_LATEST_TIME - begin;
}

/* No size comes near this, and sums of sizes must not overflow. */
static bool is_size(int64_t bytes)
{
    return bytes > -(INT64_C(1) << 44) && bytes < INT64_C(1) << 44;
}

static const char *string_at(struct decoder *decoder, uint32_t number)
{
    decoder->is_damaged |= number > decoder->strings.len;
    return number && number <= decoder->strings.len ? decoder->strings.at[number - 1] : "";
}

static uint32_t name_at(struct decoder *decoder, uint32_t number)
{
    const char *name = string_at(decoder, number);
    return *name ? sd_intern(decoder->recording->names, name) : SD_NO_NAME;
}

static void add_strings(struct decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    if (chunk->forget) {
        sd_strings_free(&decoder->strings);
        decoder->first_shape = decoder->recording->shapes.len;
    }
    for (size_t i = 0; i < chunk->n_strings; i++) {
        const ProtobufCBinaryData *bytes = &chunk->strings[i];
        decoder->is_damaged |= bytes->len > SD_LONGEST_STRING;
        char *string = sd_slice_dup((struct sd_slice){bytes->len ? (char *)bytes->data : "",
                                                      SD_MIN(bytes->len, SD_LONGEST_STRING)});
        char *demangled = sd_demangle(string);
        if (demangled)
            free(string);
        sd_push(&decoder->strings, demangled ? demangled : string);
    }
}

static void add_shape(struct decoder *decoder, const Sd__Pb__Shape *message)
{
    if ((unsigned)message->kind > SD__PB__SHAPE__KIND__UNTIMED ||
        (unsigned)message->direction > SD__PB__SHAPE__DIRECTION__TO_PEER ||
        message->device >= SD_MOST_DEVICES || message->peer >= SD_MOST_DEVICES) {
        decoder->is_damaged = true;
        return;
    }
    /* The file numbers kinds and directions as the model does. */
    struct sd_recorded_shape shape = {
        .work = {.size = message->size >> 44 ? SD_UNKNOWN : (int64_t)message->size,
                 .name = SD_NO_NAME,
                 .call = SD_NO_CALL,
                 .stream = message->stream,
                 .kind = (uint8_t)message->kind,
                 .copy_kind = (uint8_t)message->direction,
                 .peer = -1},
        .device = message->device,
        .graph = message->graph,
        .node = message->node,
        .is_untimed = message->kind == SD__PB__SHAPE__KIND__UNTIMED,
    };
    if (message->direction == SD__PB__SHAPE__DIRECTION__TO_PEER)
        shape.work.peer = (int16_t)message->peer;
    if (message->kind == SD__PB__SHAPE__KIND__KERNEL) {
        const char *name = string_at(decoder, message->name);
        shape.work.name = sd_intern(decoder->recording->names, *name ? name : "(unnamed)");
        shape.is_collective = sd_is_collective_kernel(name);
        shape.op = shape.is_collective ? sd_op_of_kernel(name) : SD_OP_OTHER;
    }
    sd_push(&decoder->recording->shapes, shape);
}

/* Ids have 32 bits, which a long job uses up: take the value nearest to the last. */
static int64_t unwrapped(struct decoder *decoder, uint32_t correlation)
{
    return decoder->correlation += (int32_t)(correlation - (uint32_t)decoder->correlation);
}

static void add_work(struct decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    struct sd_recording *recording = decoder->recording;
    size_t rows = chunk->n_work_shape;
    decoder->is_damaged |= chunk->n_work_start != rows || chunk->n_work_duration != rows ||
                           chunk->n_work_correlation != rows;
    if (decoder->is_damaged)
        return;
    sd_reserve(&recording->work, recording->work.len + rows);
    sd_reserve(&recording->origins, recording->origins.len + rows);
    uint64_t end = 0;
    uint32_t correlation = 0;
    for (size_t i = 0; i < rows; i++) {
        size_t shape = decoder->first_shape + chunk->work_shape[i];
        if (shape >= recording->shapes.len) {
            decoder->is_damaged = true;
            return;
        }
        uint64_t start = end + (uint64_t)chunk->work_start[i];
        end = start + chunk->work_duration[i];
        correlation += (uint32_t)chunk->work_correlation[i];
        int64_t id = correlation ? unwrapped(decoder, correlation) : SD_UNKNOWN;
        if (recording->shapes.at[shape].is_untimed) {
            sd_push(&recording->untimed, id);
        } else if (!is_interval((int64_t)start, (int64_t)chunk->work_duration[i])) {
            recording->out_of_range++;
        } else {
            struct sd_work *work = &recording->work.at[recording->work.len++];
            *work = recording->shapes.at[shape].work;
            work->start = (int64_t)start;
            work->end = (int64_t)end;
            recording->origins.at[recording->origins.len++] =
                (struct sd_work_origin){id, (uint32_t)shape, 0};
        }
    }
}

static void add_launches(struct decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    size_t rows = chunk->n_launch_time;
    decoder->is_damaged |= chunk->n_launch_correlation != rows || chunk->n_launch_thread != rows;
    uint64_t time = 0;
    uint32_t correlation = 0, thread = 0;
    for (size_t i = 0; i < rows && !decoder->is_damaged; i++) {
        time += (uint64_t)chunk->launch_time[i];
        correlation += (uint32_t)chunk->launch_correlation[i];
        thread += (uint32_t)chunk->launch_thread[i];
        struct sd_recorded_launch launch = {unwrapped(decoder, correlation), (int64_t)time, thread};
        if (launch.time && is_time(launch.time))
            sd_push(&decoder->recording->launches, launch);
    }
}

static void add_communicator(struct decoder *decoder, const Sd__Pb__Communicator *message)
{
    struct sd_recording *recording = decoder->recording;
    if (message->rank < 0 || (uint32_t)message->rank >= message->size || message->size >> 18 ||
        message->device >= SD_MOST_DEVICES || recording->communicators.len >= MOST_COMMUNICATORS)
        return;
    sd_push(&recording->communicators,
            (struct sd_communicator_event){message->id, message->size, message->thread,
                                           message->rank, message->device});
}

static void add_call(struct decoder *decoder, const Sd__Pb__Call *message)
{
    struct sd_recording *recording = decoder->recording;
    const char *function = string_at(decoder, message->function);
    struct sd_recorded_call call = {
        .call = sd_call_of(sd_op_in((struct sd_slice){function, strnlen(function, 64)})),
        .group = message->group,
        .communicator = message->communicator,
        .argument_bytes = is_size(message->bytes) ? message->bytes : -1,
        .rank = message->rank,
        .order = (uint32_t)(recording->issued.len + recording->plans.len),
        .stage = (uint8_t)message->stage,
    };
    call.call.algorithm = name_at(decoder, message->algorithm);
    call.call.protocol = name_at(decoder, message->protocol);
    call.call.channels = (uint16_t)message->channels;
    if (message->stage == SD__PB__CALL__STAGE__ISSUED)
        sd_push(&recording->issued, call);
    else
        sd_push(&recording->plans, call);
}

static void add_span(struct decoder *decoder, const Sd__Pb__Span *message)
{
    if (is_time(message->end) && message->duration <= message->end)
        sd_push(&decoder->recording->spans,
                (struct sd_span_event){message->group, message->end, message->duration,
                                       message->thread, message->graph, message->first_node,
                                       message->nodes});
}

static void add_step(struct decoder *decoder, const Sd__Pb__Step *message)
{
    if (is_interval(message->begin, message->duration) && is_size(message->number))
        sd_push(&decoder->recording->steps,
                (struct sd_step_event){message->number, message->begin,
                                       message->begin + message->duration, message->thread,
                                       message->source});
    else
        decoder->recording->out_of_range++;
}

static void add_memory(struct decoder *decoder, const Sd__Pb__Memory *message)
{
    if (is_time(message->time) && is_size(message->bytes) && message->device < SD_MOST_DEVICES)
        sd_push(&decoder->recording->memory,
                (struct sd_memory_event){message->time, message->bytes, message->device,
                                         message->kind});
}

static void add_gap(struct decoder *decoder, const Sd__Pb__Gap *message)
{
    struct sd_gap_event gap = {message->begin, message->end ? message->end : SD_LATEST_TIME,
                               SD_MIN(message->records, UINT32_MAX), message->cause};
    if (is_time(gap.begin) && is_time(gap.end))
        sd_push(&decoder->recording->gaps, gap);
}

static void add_fact(struct decoder *decoder, const Sd__Pb__Fact *message)
{
    enum {
        MOST_FACTS = 1024
    };
    if (decoder->recording->facts.len < MOST_FACTS)
        sd_fact_add(&decoder->recording->facts, string_at(decoder, message->name),
                    string_at(decoder, message->value));
}

#define ADD_EACH(field, add)                                                                       \
    for (size_t i = 0; i < chunk->n_##field && !decoder->is_damaged; i++)                          \
    add(decoder, chunk->field[i])

static void add_chunk(struct decoder *decoder, const Sd__Pb__Chunk *chunk)
{
    add_strings(decoder, chunk);
    ADD_EACH(shapes, add_shape);
    add_work(decoder, chunk);
    add_launches(decoder, chunk);
    ADD_EACH(communicators, add_communicator);
    ADD_EACH(calls, add_call);
    ADD_EACH(spans, add_span);
    ADD_EACH(steps, add_step);
    ADD_EACH(memory, add_memory);
    ADD_EACH(gaps, add_gap);
    ADD_EACH(facts, add_fact);
    decoder->recording->is_whole = chunk->last;
}

static bool decode_chunk(struct decoder *decoder, struct sd_slice plain)
{
    Sd__Pb__Chunk *chunk = plain.len > LARGEST_CHUNK
                               ? NULL
                               : sd__pb__chunk__unpack(NULL, plain.len, (const uint8_t *)plain.at);
    if (!chunk)
        return false;
    add_chunk(decoder, chunk);
    sd__pb__chunk__free_unpacked(chunk, NULL);
    return !decoder->is_damaged;
}

int sd_recording_decode(struct sd_recording *recording, struct sd_input *input,
                        struct sd_error *err)
{
    struct decoder decoder = {.recording = recording};
    struct sd_chunk_reader reader;
    struct sd_slice plain;
    int64_t plain_bytes = 0;
    int rc = sd_chunk_open(&reader, &sd_recording_format, input, err);
    while (rc >= 0 && (rc = sd_chunk_next(&reader, &plain, err)) > 0) {
        plain_bytes += (int64_t)plain.len;
        if (plain_bytes > FREE_BYTES + MOST_INFLATION * reader.consumed) {
            rc = sd_fail(err, "byte %lld: the recording inflates to over %d times its size",
                         (long long)reader.offset, MOST_INFLATION);
        } else if (!decode_chunk(&decoder, plain)) {
            reader.end = SD_CHUNKS_DAMAGED;
            break;
        }
    }
    recording->end = reader.end;
    recording->end_offset = reader.offset;
    recording->is_whole &= reader.end == SD_CHUNKS_WHOLE;
    sd_chunk_close(&reader);
    sd_strings_free(&decoder.strings);
    return rc < 0 ? -1 : 0;
}

void sd_recording_free(struct sd_recording *recording)
{
    sd_vec_free(&recording->shapes);
    sd_vec_free(&recording->work);
    sd_vec_free(&recording->origins);
    sd_vec_free(&recording->untimed);
    sd_vec_free(&recording->launches);
    sd_vec_free(&recording->communicators);
    sd_vec_free(&recording->issued);
    sd_vec_free(&recording->plans);
    sd_vec_free(&recording->spans);
    sd_vec_free(&recording->steps);
    sd_vec_free(&recording->memory);
    sd_vec_free(&recording->gaps);
    sd_facts_free(&recording->facts);
    sd_vec_free(&recording->calls);
    sd_vec_free(&recording->lanes);
    sd_names_free(&recording->lane_keys);
    sd_vec_free(&recording->key_lanes);
}
