// What a device's compiler makes of a kernel: a function for cmake/kernels/entry.cl to call, under a name that says
// how its parameters are laid out.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/source_kernel.hpp>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// Pointers arrive as parameters of their own, so that a driver knows which buffers a launch uses.
struct ItemArguments {
  const Word* words;
  void* const* pointers;
};

template <class Signature>
struct Unpack;

template <class Item, class... Params>
struct Unpack<void(Item, Params...)> {
  template <class Body, std::size_t... N>
  static void call([[maybe_unused]] ItemArguments arguments, const Index3& index, std::index_sequence<N...> /*each*/) {
    [[maybe_unused]] constexpr auto pointers_before = [](std::size_t parameter) {
      return (std::size_t{0} + ... + (N < parameter && layout_of<std::decay_t<Params>>().pointer ? 1 : 0));
    };
    [[maybe_unused]] constexpr auto words_before = [](std::size_t parameter) {
      return (std::size_t{0} + ... + (N < parameter ? words_of<Params> : 0));
    };
    Body::hetero_run(
        narrow(index),
        read<std::decay_t<Params>, pointers_before(N), words_before(N) - pointers_before(N)>(arguments)...);
  }

  using Each = std::index_sequence_for<Params...>;

 private:
  static Item narrow(const Index3& index) {
    if constexpr (std::same_as<Item, Index>) {
      return index.x;
    } else if constexpr (std::same_as<Item, Index2>) {
      return {index.x, index.y};
    } else {
      return index;
    }
  }

  template <class P, std::size_t Pointer, std::size_t Place>
  static P read(const ItemArguments& arguments) {
    if constexpr (std::is_pointer_v<P>) {
      return static_cast<P>(arguments.pointers[Pointer]);
    } else if constexpr (SpanParameter<P>) {
      return {static_cast<typename P::pointer>(arguments.pointers[Pointer]), arguments.words[Place]};
    } else {
      struct {
        unsigned char each[sizeof(P)];
      } bytes;
      __builtin_memcpy(&bytes, arguments.words + Place, sizeof bytes);
      return std::bit_cast<P>(bytes);
    }
  }
};

/// A kernel of an unnamed namespace has no name that another file could call. This friend has one. Its first parameter
/// only makes that name, and is an integer to OpenCL C.
template <std::uint64_t Id, std::uint64_t... Layouts>
struct Symbol {
  enum class Tag : int {};
  friend void hetero_item(Tag name, const Word* words, void* const* pointers, Index x, Index y, Index z);
};

template <class Name, class Body>
struct DefineItem {
  friend void hetero_item(typename Name::Tag /*name*/, const Word* words, void* const* pointers, Index x, Index y,
                          Index z) {
    using Call = Unpack<decltype(Body::hetero_run)>;
    Call::template call<Body>({words, pointers}, {x, y, z}, typename Call::Each{});
  }
};

template <std::uint64_t Id>
struct Numbered {
  template <std::uint64_t... Layouts>
  using Name = Symbol<Id, Layouts...>;
};

/// Its own name ties the kernel's key to `Id`, which is unique in the file.
template <class Body, std::uint64_t File>
template <std::uint64_t Id>
void KernelEntry<Body, File>::instantiate() {
  using Name = typename SourceKernel<Body>::template Layouts<Numbered<Id>::template Name>;
  static_assert(sizeof(Name) + sizeof(DefineItem<Name, Body>) != 0);
  hetero_item(typename Name::Tag{}, nullptr, nullptr, 0, 0, 0);
}

/// `Number` counts the file's macros.
template <std::uint64_t Number, class... Bodies>
void instantiate_entries() {
  []<std::size_t... N>(std::index_sequence<N...> /*each*/) {
    (SourceKernel<Bodies>::Entry::template instantiate<(Number << 16U) + N>(), ...);
  }(std::index_sequence_for<Bodies...>{});
}

template <std::uint64_t Number, template <class> class Body, class... Types>
void instantiate_template() {
  instantiate_entries<Number, Body<Types>...>();
}

}  // namespace hetero::detail
