#include "formats/base/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/base/scratch.h"

enum {
    BLOCK_BYTES = 64 << 10,
    LONGEST_ROW = 10 * SD_MOST_COLUMNS,
    MEMORY_BUDGET = 8 << 20,
};

/* All lists share one file, since a run can have more ranks than a process has descriptors. */
static int file = -1;
static _Atomic int64_t file_size, bytes_in_memory;

static void open_file(void)
{
    file = sd_scratch_file();
}

/* Moves a block to the temporary file. If the disk is full, the block stays in memory. */
static bool spill(const uint8_t *bytes, struct sd_row_block *block)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_file);
    block->offset = atomic_fetch_add(&file_size, (int64_t)block->len);
    return pwrite(file, bytes, block->len, block->offset) == (ssize_t)block->len;
}

void sd_rows_flush(struct sd_rows *rows)
{
    struct sd_row_block block = {.len = rows->open.len};
    if (!block.len)
        return;
    if (bytes_in_memory < MEMORY_BUDGET || !spill(rows->open.at, &block)) {
        block.bytes = memcpy(sd_resize(NULL, block.len, 1), rows->open.at, block.len);
        bytes_in_memory += (int64_t)block.len;
    }
    sd_push(&rows->blocks, block);
    sd_vec_free(&rows->open);
}

/* Each value is stored as a zigzag varint of its difference from the value above it. */
void sd_rows_add(struct sd_rows *rows, const int64_t *row)
{
    sd_reserve(&rows->open, rows->open.len + LONGEST_ROW);
    uint8_t *at = rows->open.at + rows->open.len;
    for (size_t i = 0; i < rows->columns; i++) {
        uint64_t difference = (uint64_t)row[i] - (uint64_t)rows->last[i];
        uint64_t zigzag = difference << 1 ^ -(difference >> 63);
        for (; zigzag >= 0x80; zigzag >>= 7)
            *at++ = (uint8_t)(zigzag | 0x80);
        *at++ = (uint8_t)zigzag;
        rows->last[i] = row[i];
    }
    rows->open.len = (size_t)(at - rows->open.at);
    rows->count++;
    if (rows->open.len >= BLOCK_BYTES)
        sd_rows_flush(rows);
}

void sd_rows_free(struct sd_rows *rows)
{
    SD_EACH (block, &rows->blocks) {
        if (block->bytes)
            bytes_in_memory -= (int64_t)block->len;
        else
            fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block->offset,
                      (off_t)block->len);
        free(block->bytes);
    }
    sd_vec_free(&rows->blocks);
    sd_vec_free(&rows->open);
    *rows = (struct sd_rows){rows->columns};
}

/* Losing the temporary file is like running out of memory: the program cannot go on. */
static const uint8_t *read_back(struct sd_row_cursor *cursor, const struct sd_row_block *block)
{
    cursor->buffer = sd_resize(cursor->buffer, block->len, 1);
    if (pread(file, cursor->buffer, block->len, block->offset) != (ssize_t)block->len) {
        fprintf(stderr, "stepdiff: a temporary file cannot be read back: %s\n", strerror(errno));
        _exit(2);
    }
    return cursor->buffer;
}

static bool enter_next_block(struct sd_row_cursor *cursor)
{
    const struct sd_rows *rows = cursor->rows;
    size_t index = cursor->next_block++;
    if (index < rows->blocks.len) {
        const struct sd_row_block *block = &rows->blocks.at[index];
        cursor->at = block->bytes ? block->bytes : read_back(cursor, block);
        cursor->end = cursor->at + block->len;
    } else if (index == rows->blocks.len && rows->open.len) {
        cursor->at = rows->open.at;
        cursor->end = cursor->at + rows->open.len;
    } else {
        free(cursor->buffer);
        return false;
    }
    return true;
}

bool sd_rows_next(struct sd_row_cursor *cursor)
{
    if (cursor->at == cursor->end && !enter_next_block(cursor))
        return false;
    const uint8_t *at = cursor->at;
    for (size_t i = 0; i < cursor->rows->columns; i++) {
        uint64_t zigzag = *at & 0x7f;
        for (int shift = 7; *at++ & 0x80; shift += 7)
            zigzag |= (uint64_t)(*at & 0x7f) << shift;
        cursor->row[i] = (int64_t)((uint64_t)cursor->row[i] + (zigzag >> 1 ^ -(zigzag & 1)));
    }
    cursor->at = at;
    return true;
}
