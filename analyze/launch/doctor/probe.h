/* Tries the GPU from a child process, since a sick driver can hang or crash its caller. */
#ifndef SD_LAUNCH_DOCTOR_PROBE_H
#define SD_LAUNCH_DOCTOR_PROBE_H

#include <stdbool.h>

#include "formats/model/facts.h"

enum {
    SD_PROBE_SECONDS = 60
};

struct sd_probe {
    /* What the child saw before it ended. Versions are as the libraries number them, or 0. */
    bool has_driver;
    int cuda_version;
    int devices;
    char gpu[128];
    char driver_release[96]; /* from NVML; empty without it */
    char call[48];           /* the last one that it began */
    int status;              /* of that call */
    char fault[256];         /* why it stopped; empty if it did not */
};

/* Asks the driver and NVML what there is. */
void sd_probe_driver(struct sd_probe *probe);
/* Loads CUPTI, sets the variables and, as a job would, runs one memset on the first GPU. */
void sd_probe_job(struct sd_probe *probe, const char *cupti, const sd_facts *variables);

#endif
