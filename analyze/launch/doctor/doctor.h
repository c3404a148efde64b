/* Whether a recording would work here, and whether NCCL's settings do what they seem to. */
#ifndef SD_LAUNCH_DOCTOR_DOCTOR_H
#define SD_LAUNCH_DOCTOR_DOCTOR_H

#include "analyze/launch/settings/lint.h"

enum sd_outlook {
    SD_MACHINE_UNCHECKED,
    SD_NO_GPU,
    SD_CANNOT_RECORD,
    SD_CAN_RECORD,
};

/* A zeroed one is empty. */
struct sd_diagnosis {
    enum sd_outlook outlook;
    sd_facts found; /* what is installed: gpu, driver, cupti, collector */
    struct sd_nccl nccl;
    size_t settings; /* how many were checked */
    sd_findings findings;
};

/* `surroundings` are those of sd_nccl_surroundings_read. Call this before any thread is started. */
void sd_check_machine(struct sd_diagnosis *diagnosis, const sd_assignments *surroundings);

void sd_diagnosis_free(struct sd_diagnosis *diagnosis);

#endif
