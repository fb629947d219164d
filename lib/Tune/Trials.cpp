//===- Trials.cpp - Timing the candidates ---------------------------------===//
//
// A GPU slows as it heats, so the candidates take turns, and each is judged by its median.
//
//===----------------------------------------------------------------------===//

#include "Tune/Trials.h"
#include "Runtime/Admission.h"
#include "Runtime/Target.h"
#include "Tune/Copies.h"
#include "Tune/Device.h"

#include <algorithm>
#include <cmath>

using namespace tilec;
using namespace tile::detail;

static constexpr size_t FewestRounds = 3, MostRounds = 25;
/// Past the fewest rounds, a candidate runs until it has used this much.
static constexpr double SecondsEach = 0.05;

tile::launch_options tilec::optionsFor(const any_candidate &Candidate,
                                       const tuning_request &Request) {
  tile::launch_options Options = Request.options;
  if (Candidate.grid.named)
    Options.grid = Candidate.grid;
  return Options;
}

namespace {

struct Runner {
  const any_candidate *Candidate;
  std::vector<double> Seconds;
};

} // namespace

/// The verdict on the caller's own arguments. Nothing is copied through a view that fails it.
static tile::status admitOriginals(const any_candidate &Candidate, const tuning_request &Request) {
  try {
    const LaunchRecord &Record = recordOf(Candidate.kernel.function);
    const tile::grid_size Asked = optionsFor(Candidate, Request).grid;
    return admit(Record, Request.parameters, Asked, naturalGrid(Record, Request.parameters, Asked));
  } catch (const tile::error &Error) {
    return tile::status::failure(Error.what());
  }
}

static std::string microseconds(double Seconds) {
  char Text[32];
  std::snprintf(Text, sizeof Text, "%.1f us", Seconds * 1e6);
  return Text;
}

Trials tilec::runTrials(const tuning_request &Request, const tile::tuner::log_function &Log) {
  const tile::stream_t Stream = Request.options.stream;
  const Stopwatch Time = makeStopwatch(Stream);
  std::optional<Copies> Arguments;
  // Every run starts from the caller's values, so a kernel that works in place sees no others.
  const auto Run = [&](const any_candidate &Candidate, tile::status &Verdict) {
    if (!Arguments)
      Arguments.emplace(recordOf(Candidate.kernel.function), Request);
    Arguments->refresh(Stream);
    return Time([&] {
      Verdict = launch(Candidate.kernel, optionsFor(Candidate, Request), Arguments->parameters());
    });
  };

  // The first run of each loads its code, and finds those that the device cannot run.
  Trials Result;
  std::vector<Runner> Runners;
  for (const any_candidate *Candidate : Request.candidates) {
    tile::status Verdict = admitOriginals(*Candidate, Request);
    if (Verdict.ok())
      Run(*Candidate, Verdict);
    if (Verdict.ok())
      Runners.push_back({Candidate, {}});
    Result[Candidate->name].WhyDropped = Verdict.message();
    Log("[" + std::to_string(Result.size()) + "/" + std::to_string(Request.candidates.size()) +
        "] " + Candidate->name + (Verdict.ok() ? " runs" : " is dropped: " + Verdict.message()));
  }

  double Left = SecondsEach * static_cast<double>(Runners.size());
  for (size_t Round = 0; Round < FewestRounds || (Round < MostRounds && Left > 0); ++Round)
    for (auto &[Candidate, Seconds] : Runners) {
      tile::status Verdict;
      Left -= Seconds.emplace_back(Run(*Candidate, Verdict));
      if (!Verdict.ok())
        throw tile::error(Verdict.message());
    }
  for (auto &[Candidate, Seconds] : Runners) {
    std::ranges::sort(Seconds);
    const double Median = Seconds[Seconds.size() / 2];
    Result[Candidate->name].Microseconds = std::round(Median * 1e9) / 1e3;
    Log(Candidate->name + " takes " + microseconds(Median));
  }
  return Result;
}
