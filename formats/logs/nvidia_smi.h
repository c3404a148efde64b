/* The columns of `nvidia-smi --query-gpu` that tell a GPU's clocks, throttling and power. */
#ifndef SD_LOGS_NVIDIA_SMI_H
#define SD_LOGS_NVIDIA_SMI_H

#include "formats/io/text/table.h"
#include "formats/model/telemetry.h"

/* The meaning of each column of a table. It is empty if the table has no telemetry. */
typedef SD_VEC(uint8_t) sd_smi_columns;

bool sd_is_smi_column(struct sd_slice name);
void sd_find_smi_columns(const struct sd_table *table, sd_smi_columns *columns);
/* Adds the current row, unless it shows the GPU idle. */
int sd_take_smi_row(const struct sd_table *table, const sd_smi_columns *columns,
                    struct sd_telemetry *telemetry, struct sd_error *err);

#endif
