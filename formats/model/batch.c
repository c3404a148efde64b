#include "formats/model/batch.h"

struct sd_work sd_work_of(enum sd_work_kind kind)
{
    return (struct sd_work){
        .correlation = SD_UNKNOWN,
        .size = SD_UNKNOWN,
        .name = SD_NO_NAME,
        .peer = -1,
        .kind = (uint8_t)kind,
        .call = SD_NO_CALL,
        .launched = SD_UNKNOWN,
    };
}

struct sd_origin sd_unknown_origin(void)
{
    return (struct sd_origin){0, SD_NO_THREAD, 0, {SD_NO_NAME, SD_NO_NAME, SD_NO_NAME, SD_NO_NAME}};
}

struct sd_call sd_call_of(enum sd_op op)
{
    return (struct sd_call){
        .launched = SD_UNKNOWN,
        .bytes = SD_UNKNOWN,
        .fused_with = SD_NO_CALL,
        .communicator = SD_NO_NAME,
        .algorithm = SD_NO_NAME,
        .protocol = SD_NO_NAME,
        .device = -1,
        .op = (uint8_t)op,
    };
}

void sd_call_complete(struct sd_call *call, const struct sd_call *more)
{
    if (call->op == SD_OP_OTHER)
        call->op = more->op;
    if (call->bytes == SD_UNKNOWN)
        call->bytes = more->bytes;
    if (call->communicator == SD_NO_NAME)
        call->communicator = more->communicator;
    if (call->group_size == 0)
        call->group_size = more->group_size;
}

struct sd_batch sd_batch_copy(const struct sd_batch *batch)
{
    struct sd_batch copy = *batch;
    sd_vec_unshare(&copy.work);
    sd_vec_unshare(&copy.launches);
    sd_vec_unshare(&copy.calls);
    sd_vec_unshare(&copy.ranges);
    sd_vec_unshare(&copy.scopes);
    sd_vec_unshare(&copy.origins);
    sd_vec_unshare(&copy.untraced);
    return copy;
}

void sd_batch_free(struct sd_batch *batch)
{
    sd_vec_free(&batch->work);
    sd_vec_free(&batch->launches);
    sd_vec_free(&batch->calls);
    sd_vec_free(&batch->ranges);
    sd_vec_free(&batch->scopes);
    sd_vec_free(&batch->origins);
    sd_vec_free(&batch->untraced);
}
