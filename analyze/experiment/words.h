#include "formats/io/shell.h"
