/* The tuner that NCCL would have loaded instead of ours. Its choices are the control's. */
#ifndef SD_COLLECT_NCCL_SITE_TUNER_H
#define SD_COLLECT_NCCL_SITE_TUNER_H

#include "collect/nccl_tuner_abi.h"

/* For one communicator. Without such a tuner, `plugin` is NULL and the functions do nothing. */
struct sd_site_tuner {
    const struct sd_nccl_tuner *plugin;
    int version;
    void *context;
};

/* Each returns the tuner's own result, which NCCL is to see unchanged. */
int sd_site_tuner_begin(struct sd_site_tuner *site, const struct sd_tuner_setup *setup);
int sd_site_tuner_advise(const struct sd_site_tuner *site, const struct sd_tuner_query *query);
int sd_site_tuner_end(const struct sd_site_tuner *site);

#endif
