// The maths, common and geometric functions for float.

#define PRECISION 32
#include "maths/functions.h"
#include "maths/native.h"
