/* The checks that instructions other than plain loads and stores make of their addresses. */
#pragma once

#include "grid.h"

namespace emulator
{

/* Faults unless the bytes are in the block's shared memory, and aligned to their size. */
void require_shared (const Thread &thread, const void *address, size_t size, const char *instruction);
/* The 16 bytes that ldmatrix reads for a lane. */
void note_shared_row_read (const Thread &thread, const void *row);

} // namespace emulator
