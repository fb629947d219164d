// Packs Python's values into a kernel's parameters, and launches it through its library's runtime.

#include <tile/export.h>
#include <tile/half.h>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <dlfcn.h>

namespace nb = nanobind;
using nb::dlpack::dtype_code;
using tile::detail::exported_kernel;
using tile::detail::library_interface;

namespace {

struct LaunchError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A scalar or a view of the launch record.
struct Argument {
  /// Starts each message: `add: 'a'`.
  std::string label;
  size_t parameter, offset, bytes, rank;
  bool writable;
  /// DLPack's code. A type without one stands for any of its size.
  std::optional<dtype_code> code;
};

std::string typeName(std::optional<dtype_code> code, size_t bits) {
  const std::string size = std::to_string(bits);
  if (!code)
    return "any type of " + size + " bits";
  switch (*code) {
  case dtype_code::Int:
    return "int" + size;
  case dtype_code::UInt:
    return "uint" + size;
  case dtype_code::Float:
    return "float" + size;
  case dtype_code::Bfloat:
    return "bfloat" + size;
  case dtype_code::Complex:
    return "complex" + size;
  case dtype_code::Bool:
    return "bool";
  case dtype_code::Float8_E4M3FN:
    return "float8_e4m3fn";
  case dtype_code::Float8_E5M2:
    return "float8_e5m2";
  default:
    return "DLPack's type " + std::to_string(static_cast<int>(*code)) + " of " + size + " bits";
  }
}

[[noreturn]] void fail(nb::exception_type kind, const Argument &argument, const std::string &why) {
  throw nb::builtin_exception(kind, (argument.label + " " + why).c_str());
}

[[noreturn]] void failType(const Argument &argument, const std::string &why) {
  fail(nb::exception_type::type_error, argument, why);
}

[[noreturn]] void failValue(const Argument &argument, const std::string &why) {
  fail(nb::exception_type::value_error, argument, why);
}

template <class T> void put(char *to, T value) { std::memcpy(to, &value, sizeof value); }

void packFloat(const Argument &argument, nb::handle value, char *to) {
  double number;
  if (!nb::try_cast(value, number))
    failType(argument, std::string("must be a number, not ") + nb::inst_name(value).c_str());
  if (argument.code == dtype_code::Bfloat)
    put(to, tile::bf16(number));
  else if (argument.bytes == 2)
    put(to, tile::f16(number));
  else if (argument.bytes == 4)
    put(to, static_cast<float>(number));
  else
    put(to, number);
}

/// Enumerations, which have no code, take signed and unsigned values.
void packInteger(const Argument &argument, nb::handle value, char *to) {
  if (!PyIndex_Check(value.ptr()))
    failType(argument, std::string("must be an integer, not ") + nb::inst_name(value).c_str());
  const size_t bits = argument.code == dtype_code::Bool ? 1 : 8 * argument.bytes;
  const bool takesNegative = !argument.code || argument.code == dtype_code::Int;
  const uint64_t most = ~uint64_t{0} >> (64 - bits + (argument.code == dtype_code::Int));
  uint64_t word;
  int64_t negative;
  bool fits = false;
  if (nb::try_cast(value, word)) {
    fits = word <= most;
  } else if (takesNegative && nb::try_cast(value, negative)) {
    word = negative;
    fits = negative >> (bits - 1) == -1;
  }
  if (!fits)
    failValue(argument, std::string("is ") + nb::str(value).c_str() + ", which does not fit " +
                            typeName(argument.code, 8 * argument.bytes));
  std::memcpy(to, &word, argument.bytes);
}

class Kernel {
public:
  Kernel(const library_interface &library, const exported_kernel &exported)
      : library(library), exported(exported) {
    for (size_t i = 0; i < exported.parameter_count; ++i) {
      starts.push_back(lines);
      lines += (exported.parameter_bytes[i] + sizeof(Line) - 1) / sizeof(Line);
    }
  }

  std::string name() const { return exported.name; }
  bool onGpu() const { return library.device_type != nb::device::cpu::value; }
  size_t parameterCount() const { return exported.parameter_count; }

  std::string record(int device) const {
    const char *json;
    if (const char *why = library.describe(exported, device, json))
      throw LaunchError(why);
    return json;
  }

  void setArguments(std::vector<Argument> described) { arguments = std::move(described); }

  /// `values` has a number or a DLPack capsule for each argument.
  void launch(const nb::list &values, std::optional<std::array<int64_t, 3>> grid, uintptr_t stream,
              bool overlapPrevious) const {
    std::vector<Line> storage(lines);
    std::vector<const void *> parameters(starts.size());
    for (size_t i = 0; i < starts.size(); ++i)
      parameters[i] = &storage[starts[i]];

    std::vector<nb::ndarray<>> arrays;
    arrays.reserve(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Argument &argument = arguments[i];
      char *to = reinterpret_cast<char *>(&storage[starts[argument.parameter]]) + argument.offset;
      if (argument.rank) {
        arrays.push_back(packView(argument, values[i], to));
        if (onGpu() && arrays.back().device_id() != arrays.front().device_id())
          failValue(argument, "is on GPU " + std::to_string(arrays.back().device_id()) +
                                  ", but the first array is on GPU " +
                                  std::to_string(arrays.front().device_id()));
      } else if (argument.code == dtype_code::Float || argument.code == dtype_code::Bfloat) {
        packFloat(argument, values[i], to);
      } else {
        packInteger(argument, values[i], to);
      }
    }

    tile::launch_options options{{}, reinterpret_cast<tile::stream_t>(stream), overlapPrevious};
    if (grid)
      options.grid = {(*grid)[0], (*grid)[1], (*grid)[2]};
    const int device = arrays.empty() ? -1 : arrays.front().device_id();
    const nb::gil_scoped_release unlocked;
    if (const char *why = library.launch(exported, device, options, parameters.data()))
      throw LaunchError(why);
  }

private:
  /// Each parameter starts on one of these, which is aligned for any.
  struct alignas(64) Line {
    char bytes[64];
  };

  nb::ndarray<> packView(const Argument &argument, nb::handle capsule, char *to) const {
    nb::ndarray<> array;
    if (argument.writable) {
      if (!nb::try_cast(capsule, array, /*convert=*/false))
        failValue(argument, "is read-only, but the kernel may write it");
    } else {
      array = nb::ndarray<>(nb::cast<nb::ndarray<nb::ro>>(capsule, /*convert=*/false));
    }

    const int type = array.device_type();
    if (type != library.device_type && !(onGpu() && type == nb::device::cuda_managed::value) &&
        !(!onGpu() && type == nb::device::cuda_host::value))
      failValue(argument, onGpu() ? "is not on a CUDA GPU, which the kernel was compiled for"
                                  : "is not on the CPU, which the kernel was compiled for");
    const auto code = static_cast<dtype_code>(array.dtype().code);
    const size_t bits = size_t{array.dtype().bits} * array.dtype().lanes;
    if (bits != 8 * argument.bytes || code != argument.code.value_or(code))
      failType(argument, "must hold " + typeName(argument.code, 8 * argument.bytes) + ", not " +
                             typeName(code, bits));
    if (array.ndim() != argument.rank)
      failValue(argument, "must have " + std::to_string(argument.rank) + " axes, not " +
                              std::to_string(array.ndim()));

    const size_t axesBytes = argument.rank * sizeof(int64_t);
    put(to, array.data());
    std::memcpy(to + sizeof(void *), array.shape_ptr(), axesBytes);
    std::memcpy(to + sizeof(void *) + axesBytes, array.stride_ptr(), axesBytes);
    return array;
  }

  const library_interface &library;
  const exported_kernel &exported;
  std::vector<Argument> arguments;
  /// Where each parameter starts, and their total size, in `Line`s.
  std::vector<size_t> starts;
  size_t lines = 0;
};

/// The library is never unloaded: queued launches and graphs may still need its code.
std::vector<Kernel> loadLibrary(const std::string &path) {
  void *handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    throw nb::import_error(dlerror());
  const auto entry = reinterpret_cast<decltype(&tile::detail::clang_tile_library)>(
      dlsym(handle, "clang_tile_library"));
  if (!entry || !entry()->kernels)
    throw nb::import_error((path + " exports no tile kernel; name one with TILE_EXPORT").c_str());
  std::vector<Kernel> kernels;
  for (const exported_kernel *kernel = entry()->kernels; kernel; kernel = kernel->next)
    kernels.emplace_back(*entry(), *kernel);
  return kernels;
}

} // namespace

NB_MODULE(_core, module) {
  // PyTorch keeps its operators, and so their kernels, past the interpreter's end.
  nb::set_leak_warnings(false);
  const nb::exception<LaunchError> launchError(module, "LaunchError", PyExc_RuntimeError);
  nb::class_<Argument>(module, "Argument")
      .def("__init__", [](Argument *self, std::string label, size_t parameter, size_t offset,
                          size_t bytes, size_t rank, bool writable, int code) {
        new (self) Argument{std::move(label), parameter, offset, bytes, rank, writable, {}};
        if (code >= 0)
          self->code = static_cast<dtype_code>(code);
      });
  nb::class_<Kernel>(module, "Kernel")
      .def_prop_ro("name", &Kernel::name)
      .def_prop_ro("on_gpu", &Kernel::onGpu)
      .def_prop_ro("parameter_count", &Kernel::parameterCount)
      .def("record", &Kernel::record)
      .def("set_arguments", &Kernel::setArguments)
      .def("launch", &Kernel::launch, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("load_library", loadLibrary);
}
