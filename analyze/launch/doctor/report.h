#ifndef SD_LAUNCH_DOCTOR_REPORT_H
#define SD_LAUNCH_DOCTOR_REPORT_H

#include "analyze/launch/doctor/doctor.h"
#include "analyze/report/report.h"

int sd_report_diagnosis(const struct sd_diagnosis *diagnosis, const struct sd_destination *to,
                        struct sd_error *err);

#endif
