// The read-modify-write operations of atom, red, redux and the reducing bulk copies.
#pragma once

#include "Instructions/Decoder.h"

namespace tilec::sim {

enum class Update : u8 { Add, Min, Max, And, Or, Xor, Increment, Decrement, Exchange, Swap };

Update decodeUpdate(Decoder &D);
/// The new value of one element. `Swap` is left to the caller.
u64 combine(Update How, Type T, u64 Old, u64 Value);

} // namespace tilec::sim
