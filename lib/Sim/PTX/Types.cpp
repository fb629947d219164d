#include "PTX/Types.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace tilec::sim {

Type parseType(std::string_view Name) {
  static constexpr std::pair<std::string_view, Type> Names[] = {{"b32", {Type::Untyped, 32}},
                                                                {"b64", {Type::Untyped, 64}},
                                                                {"b16", {Type::Untyped, 16}},
                                                                {"b8", {Type::Untyped, 8}},
                                                                {"b128", {Type::Untyped, 128}},
                                                                {"pred", {Type::Untyped, 1}},
                                                                {"u4", {Type::Unsigned, 4}},
                                                                {"u8", U8},
                                                                {"u16", U16},
                                                                {"u32", U32},
                                                                {"u64", U64},
                                                                {"s4", {Type::Signed, 4}},
                                                                {"s8", S8},
                                                                {"s16", {Type::Signed, 16}},
                                                                {"s32", S32},
                                                                {"s64", S64},
                                                                {"f16", F16},
                                                                {"bf16", BF16},
                                                                {"tf32", TF32},
                                                                {"f32", F32},
                                                                {"f64", F64},
                                                                {"e4m3", E4M3},
                                                                {"e5m2", E5M2},
                                                                {"e2m3", E2M3},
                                                                {"e3m2", E3M2},
                                                                {"e2m1", E2M1},
                                                                {"ue8m0", UE8M0},
                                                                {"ue4m3", E4M3}};
  const bool Pair = Name.ends_with("x2");
  Name.remove_suffix(Pair ? 2 : 0);
  for (auto [Known, T] : Names) {
    if (Known == Name) {
      T.Count = Pair ? 2 : 1;
      return T;
    }
  }
  return {};
}

static int bias(Type T) { return (1 << (T.ExponentBits - 1)) - 1; }
static unsigned signPosition(Type T) { return T.ExponentBits + T.MantissaBits; }
/// A tf32 sits at the top of its 32 bits.
static unsigned padding(Type T) { return T.element() == TF32 ? 13 : 0; }

static u64 largestFinite(Type T) {
  const u64 Ones = lowBits(signPosition(T));
  if (T.NonFinite == Type::InfinityAndNaN)
    return Ones - (u64{1} << T.MantissaBits);
  return T.NonFinite == Type::OnlyNaN ? Ones - 1 : Ones;
}

double toDouble(Type T, u64 Bits) {
  if (T.Bits == 64)
    return std::bit_cast<double>(Bits);
  if (T.Bits == 32)
    return std::bit_cast<float>(static_cast<u32>(Bits & ~lowBits(padding(T))));
  Bits >>= T == PaddedE2M1 ? 2 : 0;
  const u64 Magnitude = field(Bits, 0, signPosition(T));
  if (T.MantissaBits == 0)
    return Magnitude > largestFinite(T) ? NAN : std::ldexp(1.0, static_cast<int>(Magnitude) - 127);
  const double Sign = field(Bits, signPosition(T), 1) ? -1 : 1;
  if (Magnitude > largestFinite(T))
    return T.NonFinite == Type::InfinityAndNaN && Magnitude == largestFinite(T) + 1
               ? Sign * INFINITY
               : NAN;
  const u64 Exponent = Magnitude >> T.MantissaBits;
  const u64 Significand = field(Bits, 0, T.MantissaBits) | u64{Exponent != 0} << T.MantissaBits;
  const u64 Scale = std::max<u64>(Exponent, 1) + 1023 - bias(T) - T.MantissaBits;
  return Sign * static_cast<double>(Significand) * std::bit_cast<double>(Scale << 52);
}

/// Rounds `Significand` times two to the `Exponent`.
static u64 encode(Type T, bool Negative, u64 Significand, int Exponent, Rounding Mode,
                  bool Saturate) {
  const u64 Sign = u64{Negative} << signPosition(T);
  if (Significand == 0)
    return Sign << padding(T);
  const int Leading = std::max(Exponent + 63 - std::countl_zero(Significand), 1 - bias(T));
  const int Dropped = Leading - T.MantissaBits - Exponent;
  const bool Outward = Mode == (Negative ? Rounding::Down : Rounding::Up);
  const bool Nearest = Mode == Rounding::NearestEven || Mode == Rounding::NearestAway;
  u64 Kept = 0;
  if (Dropped <= 0) {
    Kept = Significand << -Dropped;
  } else if (Dropped >= 64) {
    Kept = Outward;
  } else {
    Kept = Significand >> Dropped;
    const u64 Rest = field(Significand, 0, Dropped), Half = u64{1} << (Dropped - 1);
    const bool TieGoesUp = Mode == Rounding::NearestAway || (Kept & 1);
    Kept += Nearest ? Rest > Half || (Rest == Half && TieGoesUp) : Outward && Rest != 0;
  }
  // The hidden bit of `Kept` carries into the exponent.
  u64 Magnitude = (static_cast<u64>(Leading + bias(T) - 1) << T.MantissaBits) + Kept;
  if (Magnitude > largestFinite(T))
    Magnitude =
        largestFinite(T) + (!Saturate && T.NonFinite != Type::AllFinite && (Nearest || Outward));
  return (Sign | Magnitude) << padding(T);
}

static u64 encodePowerOfTwo(double Value, Rounding Mode, bool Saturate) {
  if (std::isnan(Value))
    return 0xff;
  Value = std::clamp(std::fabs(Value), 0x1p-127, 0x1p128);
  const int Exponent = std::ilogb(Value);
  const bool Up = Mode == Rounding::Up && Value != std::ldexp(1.0, Exponent);
  return std::min(Exponent + 127 + Up, Saturate ? 0xfe : 0xff);
}

u64 fromDouble(Type T, double Value, Rounding Mode, bool Saturate) {
  const u64 Bits = std::bit_cast<u64>(Value);
  if (T.Bits == 64)
    return Bits;
  if (T.MantissaBits == 0)
    return encodePowerOfTwo(Value, Mode, Saturate);
  if (std::isnan(Value))
    return lowBits(signPosition(T)) << padding(T);
  if (std::isinf(Value))
    Mode = Rounding::NearestEven;
  const int Exponent = static_cast<int>(field(Bits, 52, 11));
  return encode(T, Bits >> 63, field(Bits, 0, 52) | u64{Exponent != 0} << 52,
                std::max(Exponent, 1) - 1075, Mode, Saturate);
}

u64 fromInteger(Type T, bool Negative, u64 Magnitude, Rounding Mode) {
  return encode(T, Negative, Magnitude, 0, Mode, false);
}

u64 flushSubnormal(Type T, u64 Bits) {
  return field(Bits, T.MantissaBits, T.ExponentBits) ? Bits : Bits & ~lowBits(T.MantissaBits);
}

/// The value of every encoding of a type of at most 16 bits.
static const float *valueTable(Type T) {
  static auto &Tables = *new std::vector<std::pair<Type, std::vector<float>>>;
  for (const auto &[Known, Table] : Tables)
    if (Known == T)
      return Table.data();
  std::vector<float> Table(u64{1} << T.Bits);
  for (u64 Bits = 0; Bits < Table.size(); ++Bits)
    Table[Bits] = T.isFloat() ? static_cast<float>(toDouble(T, Bits))
                              : static_cast<float>(static_cast<i64>(T.extend(Bits)));
  return Tables.emplace_back(T, std::move(Table)).second.data();
}

void unpackElements(Type T, const u8 *From, unsigned Count, float *To) {
  if (T.Bits == 32) {
    std::memcpy(To, From, Count * sizeof(float));
    for (unsigned I = 0; I < Count; ++I)
      To[I] = static_cast<float>(toDouble(T, std::bit_cast<u32>(To[I])));
    return;
  }
  const float *Table = valueTable(T);
  if (T.Bits == 16) {
    for (size_t I = 0; I < Count; ++I)
      To[I] = Table[From[2 * I] | From[2 * I + 1] << 8];
    return;
  }
  for (unsigned I = 0; I < Count; ++I) {
    const unsigned Byte = I * T.Bits / 8, Bit = I * T.Bits % 8;
    const unsigned Window = From[Byte] | (Bit + T.Bits > 8 ? From[Byte + 1] << 8 : 0);
    To[I] = Table[field(Window, Bit, T.Bits)];
  }
}

} // namespace tilec::sim
