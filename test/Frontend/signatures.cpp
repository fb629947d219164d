// What the plugin refuses in a kernel's declaration.
// RUN: %cpu -fsyntax-only -Xclang -verify -ferror-limit=0 %s
#include <tile/tile.h>

[[tile::kernel]] int result();        // expected-error {{a tile kernel returns void}}
[[tile::kernel]] void list(int, ...); // expected-error {{cannot take C-style variadic arguments}}
[[tile::kernel]] int variable;        // expected-error {{applies only to functions}}
[[kernel]] void bare();               // expected-error {{write this attribute as 'tile::kernel'}}

struct Methods {
  [[tile::kernel]] void method(); // expected-error {{cannot be a member function}}
  [[tile::kernel]] static void shared() {}
};

struct Owning {
  ~Owning();
};
struct Nested {
  int fine;
  const float &scale;
};
struct Table {
  int entries[600];
};
// expected-error@+1 {{kernel parameter 'v' is a reference; pass it by value}}
[[tile::kernel]] void reference(const tile::view<float, 1> &v) {}
// expected-error@+1 {{kernel parameter 'n.scale' is a reference}}
[[tile::kernel]] void nested(Nested n) {}
// expected-error@+1 {{'t' is a tensor; take a tile::view}}
[[tile::kernel]] void tensor(tile::tensor<float, 1> t) {}
// expected-error@+1 {{'t' is a tile}}
[[tile::kernel]] void whole(tile::of<float, 4> t) {}
// expected-error@+1 {{'o' is not trivially copyable}}
[[tile::kernel]] void owning(Owning o) {}
// expected-error@+1 {{past its limit of 512 scalars and views}}
[[tile::kernel]] void table(Table t) {}

// expected-error@+1 {{'tile::warps' takes an integer from 1 to 32}}
[[tile::kernel, tile::warps(33)]] void many() {}
// expected-error@+1 {{'tile::stages' takes an integer from 1 to 16}}
template <int N> [[tile::kernel, tile::stages(N - 2)]] void dependent() {}
template void dependent<4>();
template void dependent<1>();
// expected-error@+1 {{'tile::occupancy' takes an integer}}
[[tile::kernel, tile::occupancy(1.5)]] void fraction() {}
// expected-error@+1 {{use of undeclared identifier 'missing'}}
[[tile::kernel, tile::warps(missing)]] void unknown() {}
// expected-error@+1 {{takes one argument}}
[[tile::kernel, tile::warps]] void silent() {}
// expected-error@+1 {{'tile::cluster' applies only to a tile kernel}}
[[tile::cluster(2)]] void plain() {}
