// Instructions through which the lanes of a warp exchange values.
#include "Instructions/Atomic.h"

#include <cstring>

namespace tilec::sim {

static Action shuffle(Decoder &D) {
  enum : u8 { Up, Down, Butterfly, Indexed };
  const unsigned Mode = D.choose({"up", "down", "bfly", "idx"});
  D.type();
  D.converge(D.reg(4));
  return [Mode, &To = D.operand(0), A = D.reg(1), B = D.reg(2), C = D.reg(3)](Warp &W, Mask M) {
    Row Values, InRange;
    for (const unsigned Lane : Lanes{M}) {
      const int Self = static_cast<int>(Lane), Step = static_cast<int>(W[B][Lane] % 32);
      const int Segment = static_cast<int>(field(W[C][Lane], 8, 5));
      const int Bound = (Self & Segment) | (static_cast<int>(W[C][Lane] % 32) & ~Segment);
      const int Source = std::array{Self - Step, Self + Step, Self ^ Step,
                                    (Self & Segment) | (Step & ~Segment)}[Mode];
      InRange[Lane] = Mode == Up ? Source >= Bound : Source <= Bound;
      Values[Lane] = W[A][InRange[Lane] ? Source : Self];
    }
    W.write(To.Value, Values, M);
    W.write(To.Second, InRange, M);
  };
}

/// Sets each lane's result from the lanes of its own member mask.
static Action perGroup(Decoder &D, std::function<u64(const Warp &, unsigned, Mask)> Compute) {
  const Reg Members = D.reg(D.operands() - 1);
  D.converge(Members);
  return [=, &To = D.operand(0)](Warp &W, Mask M) {
    Row Values, NonZero;
    for (const unsigned Lane : Lanes{M}) {
      Values[Lane] = Compute(W, Lane, W[Members][Lane] & M);
      NonZero[Lane] = Values[Lane] != 0;
    }
    W.write(To.Value, Values, M);
    W.write(To.Second, NonZero, M);
  };
}

static Action vote(Decoder &D) {
  const unsigned Mode = D.choose({"all", "any", "uni", "ballot"});
  D.type();
  return perGroup(D, [Mode, &P = D.operand(1)](const Warp &W, unsigned, Mask Group) {
    const Mask Yes = W.holds(P.Value, P.Negated) & Group;
    return std::array<u64, 4>{Yes == Group, Yes != 0, Yes == Group || !Yes, Yes}[Mode];
  });
}

static Action match(Decoder &D) {
  const bool All = D.choose({"any", "all"});
  return perGroup(D, [All, T = D.type(), A = D.reg(1)](const Warp &W, unsigned Self, Mask Group) {
    Mask Same = 0;
    for (const unsigned Lane : Lanes{Group})
      Same |= T.extend(W[A][Lane]) == T.extend(W[A][Self]) ? laneBit(Lane) : 0;
    return All && Same != Group ? 0 : Same;
  });
}

static Action reduce(Decoder &D) {
  const Update How = decodeUpdate(D);
  return perGroup(D, [How, T = D.type(), A = D.reg(1)](const Warp &W, unsigned, Mask Group) {
    u64 Result = W[A][firstLane(Group)];
    for (const unsigned Lane : Lanes{Group & (Group - 1)})
      Result = combine(How, T, Result, W[A][Lane]);
    return Result;
  });
}

static Action elect(Decoder &D) {
  D.converge(D.reg(1));
  return [&To = D.operand(0)](Warp &W, Mask M) {
    W.fill(To.Value, firstLane(M), M);
    W.fill(To.Second, 0, M);
    W.row(To.Second)[firstLane(M)] = 1;
  };
}

static Action activeMask(Decoder &D) {
  D.type();
  return [To = D.reg(0)](Warp &W, Mask M) { W.fill(To, M, M); };
}

static Action synchronizeWarp(Decoder &D) {
  D.convergeAndOrder(D.reg(0));
  return nothing();
}

/// Where a byte of a lane's register lies in a matrix of 16-byte rows.
struct MatrixByte {
  unsigned RowIndex, Offset;
};

/// ldmatrix and stmatrix. Each lane names one row; each register holds 128 bytes of the rows.
template <bool Stores> static Action moveMatrices(Decoder &D) {
  D.converge();
  D.ignore({"x1", "x2", "x4"});
  const Space S = D.space();
  const bool Transposes = D.take("trans");
  const unsigned Shape = D.choose({"m8n8", Stores ? "m16n8" : "m16n16"});
  D.take(Shape ? "b8" : "b16");
  const std::vector<Reg> Registers = D.regs(Stores);

  std::vector<MatrixByte> Layout;
  for (unsigned Index = 0; Index < Registers.size() * WarpSize * 4; ++Index) {
    const unsigned R = Index / 128, Group = Index / 16 % 8, Member = Index / 4 % 4,
                   Byte = Index % 4;
    if (!Transposes)
      Layout.push_back({8 * R + Group, 4 * Member + Byte});
    else if (Shape == 0)
      Layout.push_back({8 * R + 2 * Member + Byte / 2, 2 * Group + Byte % 2});
    else if (Stores)
      Layout.push_back({8 * R + 2 * Member + Byte % 2, Group + 8 * (Byte / 2)});
    else
      Layout.push_back({16 * (R / 2) + 4 * Member + Byte, Group + 8 * (R % 2)});
  }
  return [=, &At = D.operand(!Stores)](Warp &W, Mask M) {
    if (M != AllLanes)
      W.fail("all 32 lanes must take part", M);
    const unsigned RowCount = 8 * Registers.size();
    std::array<std::array<u8, 16>, WarpSize> Rows;
    for (unsigned Lane = 0; Lane < RowCount && !Stores; ++Lane)
      std::memcpy(&Rows[Lane], W.access(S, W.address(At, Lane), 16, Lane, Use::Read), 16);
    const MatrixByte *Next = Layout.data();
    for (const Reg R : Registers) {
      for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
        u64 Value = Stores ? W[R][Lane] : 0;
        for (unsigned Byte = 0; Byte < 4; ++Byte, ++Next) {
          if (Stores)
            Rows[Next->RowIndex][Next->Offset] = Value >> 8 * Byte;
          else
            Value |= u64{Rows[Next->RowIndex][Next->Offset]} << 8 * Byte;
        }
        if (!Stores)
          W.row(R)[Lane] = Value;
      }
    }
    for (unsigned Lane = 0; Lane < RowCount && Stores; ++Lane) {
      const Place P = W.locate(S, W.address(At, Lane), 16, 16, Lane);
      const bool Changes = std::memcmp(P.Data, &Rows[Lane], 16) != 0;
      W.Parent.Parent.touch(W.actor(Lane), Changes ? Use::Write : Use::Rewrite, P, 16);
      std::memcpy(P.Data, &Rows[Lane], 16);
    }
    if (W.Current->OrdersLanes)
      W.synchronize(M);
  };
}

static Action transposeMatrix(Decoder &D) {
  D.converge();
  D.ignore({"m8n8", "trans", "b16"});
  return [To = D.reg(0), From = D.reg(1)](Warp &W, Mask M) {
    Row Result;
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
      const unsigned Source = Lane % 4 * 8 + Lane / 8, Shift = Lane / 4 % 2 * 16;
      Result[Lane] = field(W[From][Source], Shift, 16) | field(W[From][Source + 4], Shift, 16)
                                                             << 16;
    }
    W.write(To, Result, M);
  };
}

Opcodes collectiveOpcodes() {
  static constexpr Opcode Table[] = {
      {"shfl", shuffle},
      {"vote", vote},
      {"match", match},
      {"redux", reduce},
      {"elect", elect},
      {"activemask", activeMask},
      {"bar.warp", synchronizeWarp},
      {"ldmatrix", moveMatrices<false>},
      {"stmatrix", moveMatrices<true>},
      {"movmatrix", transposeMatrix},
  };
  return Table;
}

} // namespace tilec::sim
