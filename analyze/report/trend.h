#ifndef SD_REPORT_TREND_H
#define SD_REPORT_TREND_H

#include "analyze/compare/trend/trend.h"
#include "analyze/report/report.h"

int sd_report_trend(const struct sd_job_trend *trend, const struct sd_destination *to,
                    struct sd_error *err);

#endif
