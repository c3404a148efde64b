#include "analyze/timeline/period/sequence.h"

static inline int by_launch(const void *left, const void *right)
{
    const struct sd_placed_work *a = left, *b = right;
    if (a->work->track != b->work->track)
        return SD_ORDER(a->work->track, b->work->track);
    if (a->launch != b->launch)
        return SD_ORDER(a->launch, b->launch);
    if (a->work->correlation != b->work->correlation)
        return SD_ORDER(a->work->correlation, b->work->correlation);
    return a->work->start != b->work->start ? SD_ORDER(a->work->start, b->work->start)
                                            : SD_ORDER(a->work, b->work);
}

void sd_order_by_launch(struct sd_batch *batch, sd_launch_order *order)
{
    order->len = 0;
    sd_reserve(order, batch->work.len);
    bool is_sorted = true;
    SD_EACH (work, &batch->work) {
        /* The collector's launch times are mostly estimates, but its ids rise with each launch. */
        struct sd_placed_work *placed = &order->at[order->len++];
        *placed = (struct sd_placed_work){
            batch->is_from_collector ? work->correlation : sd_launch_time(work), work};
        is_sorted &= order->len == 1 || by_launch(placed - 1, placed) < 0;
    }
    if (!is_sorted)
        sd_sort(order, by_launch);
}
