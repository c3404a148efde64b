#include "formats/base/words.h"
