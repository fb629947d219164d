// Branches, calls, the functions that the driver provides, and control of the grid.
#include "Instructions/Decoder.h"

#include <cstdio>
#include <cstring>

namespace tilec::sim {

static Action branch(Decoder &D) {
  D.take("uni");
  return [Target = D.operand(0).Targets[0]](Warp &W, Mask M) { W.branch(M, Target); };
}

/// Calls `Visit(Value, Mask)` for each distinct value that the lanes hold.
static void forEachValue(Row Values, Mask M, unsigned Bits,
                         const std::function<void(u64, Mask)> &Visit) {
  while (M) {
    const u64 Value = field(Values[firstLane(M)], 0, Bits);
    Mask Same = 0;
    for (const unsigned Lane : Lanes{M})
      Same |= field(Values[Lane], 0, Bits) == Value ? laneBit(Lane) : 0;
    Visit(Value, Same);
    M &= ~Same;
  }
}

static Action indexedBranch(Decoder &D) {
  D.take("uni");
  return [Index = D.reg(0), &Targets = D.operand(1).Targets](Warp &W, Mask M) {
    forEachValue(W[Index], M, 32, [&](u64 Chosen, Mask Same) {
      if (Chosen >= Targets.size())
        W.fail("the index is past the table of labels", Same);
      W.branch(Same, Targets[Chosen]);
    });
  };
}

static size_t calleePosition(const Instruction &Call) {
  return Call.Operands[0].Kind == Operand::List;
}

const std::vector<Reg> &callArguments(const Instruction &Call) {
  static constinit const std::vector<Reg> None;
  const size_t Position = calleePosition(Call) + 1;
  return Position < Call.Operands.size() ? Call.Operands[Position].Elements : None;
}

namespace {

/// One thread's call of a function that the driver provides.
struct SystemCall {
  Warp &W;
  unsigned Lane;

  u64 read(Space S, u64 Address, unsigned Bytes) const {
    u64 Value = 0;
    std::memcpy(&Value, W.locate(S, Address, Bytes, 1, Lane).Data, Bytes);
    return Value;
  }
  u64 argument(size_t Index, unsigned Bytes = 8) const {
    const std::vector<Reg> &Arguments = callArguments(*W.Current);
    if (Index >= Arguments.size())
      W.fail("the call has too few arguments");
    return read(Space::Local, W[Arguments[Index]][Lane], Bytes);
  }
  std::string string(u64 Address) const {
    std::string Text;
    while (const u64 Byte = read(Space::Generic, Address++, 1))
      Text += static_cast<char>(Byte);
    return Text;
  }
  void print() const;
};

} // namespace

void SystemCall::print() const {
  const std::string Format = string(argument(0));
  u64 Cursor = argument(1);
  auto Next = [&](unsigned Bytes) {
    Cursor = alignTo(Cursor, Bytes) + Bytes;
    return read(Space::Generic, Cursor - Bytes, Bytes);
  };
  for (size_t At = 0; At < Format.size(); ++At) {
    const size_t End = Format.find_first_not_of("0123456789.+-# *lhzjt", At + 1);
    if (Format[At] != '%' || End == std::string::npos) {
      std::putchar(Format[At]);
      continue;
    }
    std::string Spec = Format.substr(At, End + 1 - At);
    for (size_t Star = 0; (Star = Spec.find('*')) != std::string::npos;)
      Spec.replace(Star, 1, std::to_string(static_cast<i32>(Next(4))));
    const char Kind = Format[At = End];
    if (std::strchr("aAeEfFgG", Kind))
      std::printf(Spec.c_str(), std::bit_cast<double>(Next(8)));
    else if (Kind == 's')
      std::printf(Spec.c_str(), string(Next(8)).c_str());
    else if (std::strchr("cdiouxXp", Kind))
      std::printf(Spec.c_str(), Next(Spec.find_first_of("lzjtp") == std::string::npos ? 4 : 8));
    else
      std::fputs(Kind == '%' ? "%" : Spec.c_str(), stdout);
  }
}

/// Ends the kernel, as the hardware does. The host sees an error code.
static void abandon(Warp &W, Outcome Why) {
  W.Parent.Parent.Parent.Result = Why;
  W.block([] { return std::string("nothing"); });
  W.yield();
}

static void callSystem(Warp &W, Mask M, const std::string &Name) {
  for (const unsigned Lane : Lanes{M}) {
    const SystemCall Call = {W, Lane};
    if (Name == "vprintf") {
      Call.print();
      continue;
    }
    if (Name != "__assertfail")
      W.fail("the function " + Name + " has no definition", M);
    std::fprintf(stderr, "%s:%d: %s: %s: Assertion `%s` failed.\n",
                 Call.string(Call.argument(1)).c_str(), static_cast<int>(Call.argument(2, 4)),
                 Call.string(Call.argument(3)).c_str(), W.describe(laneBit(Lane)).c_str(),
                 Call.string(Call.argument(0)).c_str());
    abandon(W, Outcome::AssertionFailed);
    return;
  }
}

static Action call(Decoder &D) {
  D.take("uni");
  const Reg Callee = D.reg(D.operand(0).Kind == Operand::List);
  return [Callee, &Functions = D.Subject.Parent->Parent->Functions](Warp &W, Mask M) {
    forEachValue(W[Callee], M, 64, [&](u64 Address, Mask Same) {
      auto *F = std::bit_cast<Function *>(Address);
      if (!Callee.IsConstant &&
          std::ranges::none_of(Functions, [&](auto &Entry) { return &Entry.second == F; }))
        W.fail("call of an address that is no function", Same);
      if (F->Body.empty())
        callSystem(W, Same, F->Name);
      else
        W.call(Same, *F);
    });
  };
}

static Action leave(Decoder &D) {
  D.take("uni");
  return &Warp::leave;
}

static Action trap(Decoder & /*D*/) {
  return [](Warp &W, Mask M) {
    std::fprintf(stderr, "clang-tile-sim: %s ran %s\n", W.describe(M).c_str(),
                 W.Current->describe().c_str());
    abandon(W, Outcome::Trapped);
  };
}

static Action sleep(Decoder &D) {
  D.type();
  return [](Warp &W, Mask) { W.yield(); };
}

static Action gridDependency(Decoder &D) {
  if (D.choose({"wait", "launch_dependents"}))
    return nothing();
  return [](Warp &W, Mask M) { W.update(M, [](Clock &C) { C.learn(EarlierKernel, 1, 1); }); };
}

/// Warps give registers to their block's pool, and wait to take them from it.
static Action setRegisterLimit(Decoder &D) {
  D.converge();
  D.type();
  const bool Grows = D.choose({"dec", "inc"});
  return [Grows, Limit = static_cast<u32>(D.constant(0))](Warp &W, Mask) {
    Block &B = W.Parent;
    if (Grows ? Limit < W.RegisterLimit : Limit > W.RegisterLimit)
      W.fail(format("setmaxnreg goes the wrong way: the warp has %u registers", W.RegisterLimit));
    if (Limit > W.RegisterLimit + B.SpareRegisters) {
      W.block([] { return std::string("registers that no other warp gives up"); });
      return;
    }
    B.SpareRegisters += std::exchange(W.RegisterLimit, Limit) - Limit;
    ++B.Parent.Events;
  };
}

Opcodes controlOpcodes() {
  static constexpr Opcode Table[] = {
      {"bra", branch},
      {"brx.idx", indexedBranch},
      {"call", call},
      {"ret", leave},
      {"exit", [](Decoder &) -> Action { return &Warp::exit; }},
      {"trap", trap},
      {"brkpt", trap},
      {"nanosleep", sleep},
      {"griddepcontrol", gridDependency},
      {"setmaxnreg", setRegisterLimit},
  };
  return Table;
}

} // namespace tilec::sim
