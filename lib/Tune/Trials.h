//===- Trials.h - Timing the candidates -------------------------*- C++ -*-===//

#ifndef CLANG_TILE_TUNE_TRIALS_H
#define CLANG_TILE_TUNE_TRIALS_H

#include "Tune/Result.h"
#include "tile/tuner.h"

namespace tilec {

/// The request's options, with the candidate's grid if it names one.
tile::launch_options optionsFor(const tile::detail::any_candidate &Candidate,
                                const tile::detail::tuning_request &Request);

/// Leaves the request's own arrays as they are. Throws `tile::error` if the copies do not fit, or
/// the device fails.
Trials runTrials(const tile::detail::tuning_request &Request, const tile::tuner::log_function &Log);

} // namespace tilec

#endif // CLANG_TILE_TUNE_TRIALS_H
