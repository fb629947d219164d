// Random data, and timing beside a peer.
#pragma once

#include <tile/tile.h>

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

inline void check(int code, const char *what) {
  if (code == 0)
    return;
  std::printf("%s failed with code %d\n", what, code);
  std::exit(1);
}

inline void check(const tile::status &status) {
  check(!status.ok(), std::string(status.message()).c_str());
}

/// Nearly normal, with unit variance.
template <class T> __global__ void fill_random(T *values, int64_t count, unsigned seed) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  unsigned x = static_cast<unsigned>(i) * 0x9E3779B1U + seed * 0x85EBCA77U;
  float sum = 0;
  for (int term = 0; term < 3; ++term) {
    x = (x ^ x >> 16) * 0x21F0AAADU;
    x = (x ^ x >> 15) * 0x735A2D97U + 1;
    sum += static_cast<float>(x >> 8) / (1 << 23) - 1;
  }
  if (i < count)
    values[i] = static_cast<T>(sum);
}

template <class T, int Rank> tile::tensor<T, Rank> randomized(tile::tensor<T, Rank> t) {
  static unsigned seed = 0;
  fill_random<<<tile::cdiv(t.size(), 256), 256>>>(t.data(), t.size(), ++seed + 1000 * Rank);
  return t;
}

template <class T>
__global__ void count_differences(const T *got, const T *want, int64_t count, float tolerance,
                                  unsigned *differences) {
  const int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
  if (i >= count)
    return;
  const float x = static_cast<float>(got[i]), y = static_cast<float>(want[i]);
  if (!(fabsf(x - y) <= tolerance * (1 + fabsf(y))))
    atomicAdd(differences, 1);
}

/// Runs both on outputs full of NaN, and exits unless they agree.
template <class T, int Rank>
void compare(const std::string &name, const std::function<void()> &ours, tile::tensor<T, Rank> &got,
             const std::function<void()> &peer, tile::tensor<T, Rank> &want, float tolerance) {
  for (T *output : {got.data(), want.data()})
    check(cudaMemset(output, 0xFF, got.size() * sizeof(T)), "cudaMemset");
  ours();
  peer();
  tile::tensor<unsigned, 1> differences({1}, {0});
  count_differences<<<tile::cdiv(got.size(), 256), 256>>>(got.data(), want.data(), got.size(),
                                                          tolerance, differences.data());
  check(cudaDeviceSynchronize(), name.c_str());
  check(static_cast<int>(differences.to_host()[0]), (name + ": the comparison").c_str());
}

/// Prints both rates for `work` a call, and their ratio. The card slows as it heats, so the two
/// take turns, and the ratio is the median of each round's.
inline void race(const std::string &name, double work, const char *unit,
                 const std::function<void()> &ours, const char *peer_name,
                 const std::function<void()> &peer) {
  constexpr int rounds = 21, calls = 10;
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start) | cudaEventCreate(&stop), "cudaEventCreate");
  auto rate = [&](const std::function<void()> &call) {
    call();
    cudaEventRecord(start);
    for (int i = 0; i < calls; ++i)
      call();
    cudaEventRecord(stop);
    float milliseconds = 0;
    check(cudaEventSynchronize(stop) | cudaEventElapsedTime(&milliseconds, start, stop), "timing");
    return work * calls / milliseconds * 1e-9;
  };
  std::vector<double> rates[2], ratios;
  for (int round = 0; round < rounds; ++round) {
    for (const int side : {round % 2, 1 - round % 2})
      rates[side].push_back(rate(side == 0 ? ours : peer));
    ratios.push_back(rates[0].back() / rates[1].back());
  }
  auto median = [](std::vector<double> &values) {
    std::sort(values.begin(), values.end());
    return values[rounds / 2];
  };
  std::printf("%-44s %7.2f %-7s %-9s %7.2f  ratio %.3f\n", name.c_str(), median(rates[0]), unit,
              peer_name, median(rates[1]), median(ratios));
  cudaEventDestroy(start);
  cudaEventDestroy(stop);
}

inline void print_card() {
  cudaDeviceProp card;
  check(cudaGetDeviceProperties(&card, 0), "cudaGetDeviceProperties");
  std::printf("%s\n", card.name);
}
