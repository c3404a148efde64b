#include "formats/store/sweep/ledger.h"
