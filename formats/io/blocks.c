#include "formats/io/blocks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "formats/base/parallel.h"

/* Between rounds, cores go back to the budget, so that other files can have them. */
enum {
    LONGEST_ROUND = 256
};

/*
 * On AMD's processors, the kernel copies a file three times as slowly into a buffer that begins a
 * few bytes past a page, which is where malloc puts a large one.
 */
static char *allocate_on_page(size_t bytes)
{
    void *memory;
    if (posix_memalign(&memory, 4096, bytes) != 0)
        sd_out_of_memory();
    return memory;
}

struct buffer {
    char *bytes;
    struct sd_text prepared;
};

struct reading {
    struct sd_input *input;
    const struct sd_block_reader *reader;
    atomic_bool has_ended;

    pthread_mutex_t input_lock;
    size_t blocks_read;

    pthread_mutex_t turn_lock;
    pthread_cond_t turn_passed;
    size_t blocks_consumed;
    SD_VEC(struct buffer) spare;

    int rc; /* these two belong to the thread whose turn it is */
    struct sd_error *err;
};

static struct buffer take_buffer(struct reading *reading)
{
    pthread_mutex_lock(&reading->turn_lock);
    struct buffer buffer =
        reading->spare.len ? reading->spare.at[--reading->spare.len] : (struct buffer){0};
    pthread_mutex_unlock(&reading->turn_lock);
    if (!buffer.bytes)
        buffer.bytes = allocate_on_page(reading->reader->block_bytes + SD_BLOCK_PADDING);
    buffer.prepared.len = 0;
    return buffer;
}

static void wait_for_turn(struct reading *reading, size_t turn)
{
    pthread_mutex_lock(&reading->turn_lock);
    while (reading->blocks_consumed != turn)
        pthread_cond_wait(&reading->turn_passed, &reading->turn_lock);
    pthread_mutex_unlock(&reading->turn_lock);
}

static void pass_turn(struct reading *reading, struct buffer buffer)
{
    pthread_mutex_lock(&reading->turn_lock);
    reading->blocks_consumed++;
    sd_push(&reading->spare, buffer);
    pthread_mutex_unlock(&reading->turn_lock);
    pthread_cond_broadcast(&reading->turn_passed);
}

/* Fails once the reading has ended, so that no further job of this round starts. */
static int read_block(void *context, size_t index, struct sd_error *err)
{
    (void)index;
    struct reading *reading = context;
    const struct sd_block_reader *reader = reading->reader;
    pthread_mutex_lock(&reading->input_lock);
    if (reading->has_ended) {
        pthread_mutex_unlock(&reading->input_lock);
        return sd_fail(err, "the input has ended");
    }
    struct buffer buffer = take_buffer(reading);
    ssize_t got = sd_input_read(reading->input, buffer.bytes, reader->block_bytes, err);
    struct sd_input_block block = {{buffer.bytes, (size_t)SD_MAX(got, 0)},
                                   got < (ssize_t)reader->block_bytes,
                                   buffer.prepared};
    size_t turn = reading->blocks_read++;
    if (block.is_last)
        reading->has_ended = true;
    pthread_mutex_unlock(&reading->input_lock);

    memset(buffer.bytes + block.bytes.len, 0, SD_BLOCK_PADDING);
    reader->prepare(reader->context, &block);
    wait_for_turn(reading, turn);
    if (reading->rc == 0 &&
        (reading->rc = got < 0 ? -1 : reader->consume(reader->context, &block, err))) {
        *reading->err = *err;
        reading->has_ended = true;
    }
    pass_turn(reading, (struct buffer){buffer.bytes, block.prepared});
    return 0;
}

int sd_read_blocks(struct sd_input *input, const struct sd_block_reader *reader,
                   struct sd_error *err)
{
    struct reading reading = {input,
                              reader,
                              .input_lock = PTHREAD_MUTEX_INITIALIZER,
                              .turn_lock = PTHREAD_MUTEX_INITIALIZER,
                              .turn_passed = PTHREAD_COND_INITIALIZER,
                              .err = err};
    struct sd_error ended;
    /* The first round is one block, so that a small file starts no thread. */
    for (size_t round = 1; !reading.has_ended; round = LONGEST_ROUND)
        sd_parallel(round, read_block, &reading, &ended);
    SD_EACH (buffer, &reading.spare) {
        free(buffer->bytes);
        free(buffer->prepared.at);
    }
    sd_vec_free(&reading.spare);
    return reading.rc;
}
