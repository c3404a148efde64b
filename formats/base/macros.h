/* Small macros. The collector uses these too, so nothing here may need linking. */
#ifndef SD_BASE_MACROS_H
#define SD_BASE_MACROS_H

#define SD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SD_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for sort functions. */
#define SD_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define SD_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#endif
