#pragma once

#include <vector_types.h>

#if defined(_WIN32) && defined(filters_EXPORTS)
#define FILTERS_API __declspec(dllexport)
#else
#define FILTERS_API
#endif

// Turns pixels in device memory into their negative.
FILTERS_API void invert(uchar4 *pixels, int count);
