#include "formats/model/track.h"

enum {
    LISTED_SIZES = 8
};

static int largest_total_first(const void *left, const void *right)
{
    const struct sd_live_blocks *a = left, *b = right;
    double total_a = (double)a->bytes_each * (double)a->count;
    double total_b = (double)b->bytes_each * (double)b->count;
    return total_a != total_b ? SD_ORDER(total_b, total_a) : SD_ORDER(b->bytes_each, a->bytes_each);
}

void sd_track_trim_live_blocks(struct sd_track *track)
{
    sd_sort(&track->live, largest_total_first);
    track->live.len = SD_MIN(track->live.len, LISTED_SIZES);
    while (track->live.len && sd_last(&track->live)->count <= 0)
        track->live.len--;
}

void sd_track_free(struct sd_track *track)
{
    free(track->identity.process);
    sd_vec_free(&track->steps);
    sd_vec_free(&track->gaps);
    sd_vec_free(&track->memory);
    sd_vec_free(&track->live);
    sd_vec_free(&track->telemetry);
    *track = (struct sd_track){0};
}
