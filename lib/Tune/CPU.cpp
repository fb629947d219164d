//===- CPU.cpp - Trials on the CPU target ---------------------------------===//

#include "Tune/Device.h"

#include <chrono>
#include <cstring>

std::string tilec::deviceName() { return "CPU"; }

bool tilec::defersWork(tile::stream_t) { return false; }

void tilec::copyOnStream(void *To, const void *From, size_t Bytes, tile::stream_t) {
  std::memcpy(To, From, Bytes);
}

tilec::Stopwatch tilec::makeStopwatch(tile::stream_t) {
  return [](const std::function<void()> &Work) {
    const auto Start = std::chrono::steady_clock::now();
    Work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - Start).count();
  };
}
