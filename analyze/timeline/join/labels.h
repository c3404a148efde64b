/* Names, for each piece of work, the operator, phase, module and range that it was launched in. */
#ifndef SD_TIMELINE_JOIN_LABELS_H
#define SD_TIMELINE_JOIN_LABELS_H

#include "formats/model/source.h"

/* Fills the labels of the batch's keys that the reader left empty. The work must have its steps. */
void sd_label_work(struct sd_source *source, struct sd_batch *batch);

#endif
