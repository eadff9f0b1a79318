// What `HETERO_KERNEL` defines: a function object for the host, and the way its arguments travel to a device.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/layout.hpp>
#include <hetero/kernel/detail/packet.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/index.hpp>
#include <type_traits>

namespace hetero::detail {

template <class T, class... Listed>
concept OneOfTheListedTypes = (std::same_as<T, Listed> || ...);

template <class P>
concept KernelParameter =
    AnyOutput<Carried<P>> || (std::is_trivially_copyable_v<std::remove_cvref_t<P>> && !AnyReducer<std::decay_t<P>> &&
                              !std::is_function_v<std::remove_pointer_t<std::decay_t<P>>> &&
                              (!std::is_reference_v<P> || std::same_as<P, const std::decay_t<P>&>));

template <class First>
concept FirstParameter = AnyIndex<First> || AnyGroup<std::remove_cvref_t<First>>;

/// FNV-1a.
constexpr std::uint64_t hash(const char* text) noexcept {
  std::uint64_t value = 0xCBF29CE484222325;
  for (; *text != '\0'; ++text) {
    value = (value ^ static_cast<unsigned char>(*text)) * 0x100000001B3;
  }
  return value;
}

template <class Body, class Signature = decltype(Body::hetero_run)>
struct SourceKernel {
  static_assert(sizeof(Body) == 0, "hetero: a kernel's first parameter is an Index, an Index2, an Index3 or a Group");
};

template <class Kernel>
inline constexpr bool is_source_kernel = false;
template <class Body>
inline constexpr bool is_source_kernel<SourceKernel<Body>> = true;

/// g++ and clang mangle this type's name alike, so the name finds a kernel's code. `File` tells apart the kernels of
/// unnamed namespaces.
template <class Body, std::uint64_t File>
struct KernelEntry {};

template <class Body, FirstParameter Item, class... Params>
struct SourceKernel<Body, void(Item, Params...)> {
  static constexpr std::size_t words = (std::size_t{0} + ... + words_of<Carried<Params>>);
  static constexpr const char* name = Body::hetero_name;
  static constexpr const char* source = Body::hetero_source;
  static constexpr bool cooperates = Cooperates<std::remove_cvref_t<Item>, Carried<Params>...>;
  using Entry = KernelEntry<Body, Body::hetero_file>;

  static_assert(
      (KernelParameter<Params> && ...),
      "hetero: a kernel's parameter is a pointer to data, a reference to a reducer, or a trivially copyable value that "
      "is its own copy");
  static_assert(words + (cooperates ? cooperation_words : 0) <= max_argument_words,
                "hetero: a kernel's parameters take at most 960 bytes, or 936 with a group or a reducer");

  [[gnu::always_inline]] void operator()(Item index, Params... params) const { Body::hetero_run(index, params...); }

  /// Puts on record that this binary has a launch of the kernel for a GPU. It does nothing at run time.
  static void note_launch() noexcept { Body::hetero_note_launch(); }

  /// Returns `visit(params...)`, with the arguments converted as a call would convert them.
  template <std::invocable<const Carried<Params>&...> Visit>
  static auto convert(const Visit& visit, const Carried<Params>&... params) {
    return visit(params...);
  }
};

}  // namespace hetero::detail
