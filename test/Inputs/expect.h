// Assertions for tests of the runtime.
#pragma once

#include <tile/status.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#define EXPECT(...) expectAt(__LINE__, static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)
#define EXPECT_CUDA(...) EXPECT((__VA_ARGS__) == cudaSuccess)

inline void expectAt(int line, bool holds, const std::string &what) {
  if (holds)
    return;
  std::printf("line %d: expected %s\n", line, what.c_str());
  std::fflush(stdout);
  std::_Exit(1);
}

inline void expectAccepted(const tile::status &status, int line = __builtin_LINE()) {
  expectAt(line, status.ok(), "a launch, not: " + status.message());
}

inline void expectRefusal(const tile::status &status, const std::string &text,
                          int line = __builtin_LINE()) {
  expectAt(line, !status.ok() && status.message().find(text) != std::string::npos,
           "a refusal with '" + text + "', not '" + status.message() + "'");
}

template <class Action>
void expectError(Action action, const std::string &text, int line = __builtin_LINE()) {
  tile::status outcome;
  try {
    action();
  } catch (const tile::error &error) {
    outcome = tile::status::failure(error.what());
  }
  expectRefusal(outcome, text, line);
}
