// What `HETERO_KERNEL` defines: a function object for the host, and the way its arguments travel to a device.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/index.hpp>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// Arguments travel as words, each starting a new one.
using Word = std::uint64_t;

template <class T>  // NOLINTNEXTLINE(bugprone-sizeof-expression): it is the pointer that travels
inline constexpr std::size_t words_of = (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);

/// With the launch's bounds, this fits the 1 KiB that every device takes.
inline constexpr std::size_t max_argument_words = 120;

template <class T, class... Listed>
concept OneOfTheListedTypes = (std::same_as<T, Listed> || ...);

template <class P>
concept KernelParameter = std::is_trivially_copyable_v<std::remove_cvref_t<P>> &&
                          !std::is_function_v<std::remove_pointer_t<std::decay_t<P>>> &&
                          (!std::is_reference_v<P> || std::same_as<P, const std::decay_t<P>&>);

/// FNV-1a.
constexpr std::uint64_t hash(const char* text) noexcept {
  std::uint64_t value = 0xCBF29CE484222325;
  for (; *text != '\0'; ++text) {
    value = (value ^ static_cast<unsigned char>(*text)) * 0x100000001B3;
  }
  return value;
}

/// A pointer to a buffer. Where a device has several address spaces, the type says which.
#if defined(__SPIR__)
template <class T>
using Global = __attribute__((opencl_global)) T*;
#else
template <class T>
using Global = T*;
#endif

template <class Body, class Signature = decltype(Body::hetero_run)>
struct SourceKernel {
  static_assert(sizeof(Body) == 0, "hetero: a kernel's first parameter is an Index, an Index2 or an Index3");
};

/// Host and device compilers mangle this type's name alike, so the name finds a kernel's module. `File` tells apart
/// the kernels of unnamed namespaces.
template <class Body, std::uint64_t File, std::size_t Words>
struct KernelEntry {
  /// What cmake/kernels/entry.cl calls for each work-item.
  static void item(const Word* arguments, Index x, Index y, Index z) { SourceKernel<Body>::unpack(arguments, x, y, z); }
};

template <class Body, OneOfTheListedTypes<Index, Index2, Index3> I, class... Params>
struct SourceKernel<Body, void(I, Params...)> {
  static constexpr std::size_t words = (std::size_t{0} + ... + words_of<Params>);
  static constexpr const char* name = Body::hetero_name;
  using Entry = KernelEntry<Body, Body::hetero_file, words>;

  static_assert(
      (KernelParameter<Params> && ...),
      "hetero: a kernel's parameter is a pointer to data, or a trivially copyable value that is its own copy");
  static_assert(words <= max_argument_words, "hetero: a kernel's parameters take at most 960 bytes");

  [[gnu::always_inline]] void operator()(I index, Params... params) const { Body::hetero_run(index, params...); }

  /// Converts the arguments as a call would, and shows each to `visit`.
  template <class Visit>
  static void convert(const Visit& visit, Params... params) {
    (visit(params), ...);
  }

  static void unpack(const Word* arguments, Index x, [[maybe_unused]] Index y, [[maybe_unused]] Index z) {
    if constexpr (std::same_as<I, Index>) {
      call(x, arguments, std::index_sequence_for<Params...>{});
    } else if constexpr (std::same_as<I, Index2>) {
      call({x, y}, arguments, std::index_sequence_for<Params...>{});
    } else {
      call({x, y, z}, arguments, std::index_sequence_for<Params...>{});
    }
  }

 private:
  template <std::size_t... N>
  static void call(I index, [[maybe_unused]] const Word* arguments, std::index_sequence<N...> /*each*/) {
    [[maybe_unused]] constexpr auto offset = [](std::size_t place) {
      return (std::size_t{0} + ... + (N < place ? words_of<Params> : 0));
    };
    Body::hetero_run(index, read<std::decay_t<Params>, offset(N)>(arguments)...);
  }

  template <class P, std::size_t Offset>
  static P read(const Word* arguments) {
    if constexpr (std::is_pointer_v<P>) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the host sent it as an integer
      return reinterpret_cast<Global<std::remove_pointer_t<P>>>(arguments[Offset]);
    } else {
      struct {
        unsigned char each[sizeof(P)];
      } bytes;
      __builtin_memcpy(&bytes, arguments + Offset, sizeof bytes);
      return std::bit_cast<P>(bytes);
    }
  }
};

template <class Body>
void emit() {
  SourceKernel<Body>::Entry::item(nullptr, 0, 0, 0);
}

template <template <class> class Body, class... Types>
void emit_each() {
  (emit<Body<Types>>(), ...);
}

}  // namespace hetero::detail
