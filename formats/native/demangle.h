#ifndef SD_NATIVE_DEMANGLE_H
#define SD_NATIVE_DEMANGLE_H

/* A new string, spelled as the frameworks' profilers spell it; NULL if it is not a mangled name. */
char *sd_demangle(const char *name);

#endif
