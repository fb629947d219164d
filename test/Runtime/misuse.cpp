// RUN: %clang -I%include -fsyntax-only -Xclang -verify -Xclang -verify-ignore-unexpected=note "%s"
#include <tile/tensor.h>

void kernel(tile::view<float, 1> out, int count);

void misuse(tile::tensor<float, 1> &x, const tile::tensor<float, 1> &constant) {
  // expected-error@*:* 2 {{a view of a temporary tensor would outlive its memory}}
  tile::view<const float, 1> dangling = tile::tensor<float, 1>({4});
  auto alsoDangling = tile::tensor<int, 1>({4}).view();

  // expected-error@*:* {{one argument for each of the kernel's parameters}}
  (void)tile::launch(kernel, {}, x);
  // expected-error@*:* {{does not convert to its parameter}}
  (void)tile::launch(kernel, {}, constant, 1);
  // expected-warning@+1 {{ignoring return value}}
  tile::launch(kernel, {}, x, 1);

  // The temporary lives until the launch is queued, and its memory until the launch is done.
  (void)tile::launch(kernel, {}, tile::tensor<float, 1>({4}), 1);
}
