// Fourier transforms. An export's name ends in its signals a block, and their points.
#include "fft.h"

#include <tile/export.h>

TILE_EXPORT(fft_8x256, fft<256, 8>);
TILE_EXPORT(fft_2x1024, fft<1024, 2>);
TILE_EXPORT(fft_1x4096, fft<4096, 1>);
