// The maths, common and geometric functions for double.

#define PRECISION 64
#include "maths/functions.h"
#include "maths/gamma.h"
