//===- Tuner.cpp - Finding a result, and launching by it ------------------===//

#include "tile/tuner.h"
#include "Runtime/Alignment.h"
#include "Runtime/Overlap.h"
#include "Runtime/Target.h"
#include "Tune/Device.h"
#include "Tune/ResultFile.h"
#include "Tune/Trials.h"

#include <algorithm>
#include <cmath>
#include <mutex>

using namespace tilec;
using namespace clang_tile::detail;

struct clang_tile::detail::tuner_state {
  std::filesystem::path File;
  tuner::log_function Log;
  /// One thread tunes at a time, while the others launch what is known.
  std::mutex Tuning, Lookup;
  /// Entries are never changed or removed.
  TuningResults Known;

  const Trials *find(const TuningKey &Key) {
    const std::lock_guard Guard(Lookup);
    const auto Found = Known.find(Key);
    return Found == Known.end() ? nullptr : &Found->second;
  }

  void learn(TuningResults Results) {
    const std::lock_guard Guard(Lookup);
    Known.merge(Results);
  }
};

clang_tile::tuner::tuner(const std::string &File, log_function Log)
    : state_(std::make_unique<tuner_state>()) {
  state_->Log = std::move(Log);
  if (File.empty())
    return;
  state_->File = std::filesystem::absolute(File);
  state_->Known = readResults(state_->File);
}

clang_tile::tuner::~tuner() = default;

/// Any candidate's record describes the arguments, as all have the same parameters.
static const LaunchRecord &anyRecord(const tuning_request &Request) {
  for (const any_candidate *Candidate : Request.candidates)
    try {
      return recordOf(Candidate->kernel.function);
    } catch (const tile::error &) {
      if (Candidate == Request.candidates.back())
        throw;
    }
  throw tile::error("there are no candidates");
}

static TuningKey keyOf(const tuning_request &Request) {
  TuningKey Key{std::string(Request.name), deviceName()};
  for (const any_candidate *Candidate : Request.candidates)
    if (!Key.Candidates.insert(Candidate->name).second)
      throw tile::error("two candidates are named '" + Candidate->name + "'");
  for (const KernelArgument &Argument : anyRecord(Request).Arguments) {
    if (!Argument.Rank)
      continue;
    const ViewArgument View(Argument, Request.parameters);
    ViewShape &Shape = Key.Views.emplace_back(
        ViewShape{.Type = Argument.Type,
                  .Aligned = View.isList() ? ViewAlignment::of(View, View.rank() - 1).allows(16)
                                           : View.address() % 16 == 0});
    for (unsigned Axis = 0; Axis < View.rank(); ++Axis) {
      Shape.Extents.push_back(View.extent(Axis));
      Shape.Strides.push_back(View.isList() ? 0 : View.stride(Axis));
    }
  }
  return Key;
}

/// Such as `64x32, 32x8 on CPU`.
static std::string describe(const TuningKey &Key) {
  std::string Text;
  for (const ViewShape &View : Key.Views) {
    const char *Separator = Text.empty() ? "" : ", ";
    for (const int64_t Extent : View.Extents)
      Text += std::exchange(Separator, "x") + std::to_string(Extent);
  }
  return Text + " on " + Key.Gpu;
}

/// Gives null if there is no result. The launch goes ahead regardless, so trouble is only logged.
static const Trials *tune(tuner_state &State, const TuningKey &Key, const tuning_request &Request) {
  const auto Log = [&](const std::string &Line) {
    if (State.Log)
      State.Log("tuning " + Key.Kernel + ": " + Line);
  };
  const auto Attempt = [&](const char *Otherwise, const auto &Action) {
    try {
      Action();
      return true;
    } catch (const tile::error &Error) {
      Log(std::string("warning: ") + Otherwise + ": " + Error.what());
      return false;
    }
  };

  const std::lock_guard Guard(State.Tuning);
  // Another process may have tuned it since the file was read.
  const bool HasFile = !State.File.empty() && Attempt("results stay in memory", [&] {
    State.learn(readResults(State.File));
  });
  if (const Trials *Known = State.find(Key))
    return Known;

  Log("for " + describe(Key));
  Trials Result;
  Attempt("taking the first candidate that is accepted", [&] {
    if (defersWork(Request.options.stream))
      throw tile::error("trials cannot run in a graph capture");
    Result = runTrials(Request, Log);
  });
  // If none ran, the fault is more likely the arguments' than the shape's.
  if (std::ranges::none_of(Result, [](auto &Each) { return Each.second.Microseconds.has_value(); }))
    return nullptr;
  State.learn({{Key, Result}});
  if (HasFile)
    Attempt("results stay in memory", [&] { addResult(State.File, Key, Result); });
  return State.find(Key);
}

tile::status clang_tile::detail::launch_fastest(tuner &Tuner, const tuning_request &Request) try {
  const TuningKey Key = keyOf(Request);
  const Trials *Result = Tuner.state_->find(Key);
  if (!Result)
    Result = tune(*Tuner.state_, Key, Request);

  std::vector<const any_candidate *> Ranking = Request.candidates;
  // The candidates lie in one array, so their addresses break ties in the caller's order.
  if (Result)
    std::ranges::sort(Ranking, {}, [&](const any_candidate *Candidate) {
      return std::pair(Result->at(Candidate->name).Microseconds.value_or(INFINITY), Candidate);
    });
  // A verdict may depend on scalars and on overlaps, which the key leaves out.
  std::string Refusals;
  for (const any_candidate *Candidate : Ranking) {
    status Verdict = launch(Candidate->kernel, optionsFor(*Candidate, Request), Request.parameters);
    if (Verdict.ok())
      return Verdict;
    Refusals += "\n  " + Candidate->name + ": " + Verdict.message();
  }
  throw error("every candidate was refused" + Refusals);
} catch (const error &Error) {
  return status::failure(std::string(Request.name) + ": " + Error.what());
}
