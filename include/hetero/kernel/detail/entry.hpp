// What a device's compiler makes of a kernel: a function for cmake/kernels/entry.cl to call, under a name that says
// how its parameters are laid out.
#pragma once

#if defined(HETERO_DETAIL_DEVICE)

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/cooperate.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// Pointers arrive as parameters of their own, so that a driver knows which buffers a launch uses. After those of a
/// kernel that cooperates come its two records, and its local memory.
struct ItemArguments {
  const Packet* packet;
  void* const* pointers;
};

template <class Body, class Signature = decltype(Body::hetero_run)>
struct Unpack;

template <class Body, class Item, class... Params>
struct Unpack<Body, void(Item, Params...)> {
  using First = std::remove_cvref_t<Item>;
  using Each = std::index_sequence_for<Params...>;

  /// A `Group` has no room for copies of bins.
  static constexpr std::size_t histograms = AnyGroup<First> ? 0 : (0 + ... + (BinsOutput<Carried<Params>> ? 1 : 0));
  /// 0 unless it cooperates.
  static constexpr std::size_t local_bytes =
      !SourceKernel<Body>::cooperates
          ? 0
          : Steps::exchange_bytes + ItemTraits<First>::local_bytes + (histograms != 0 ? own_bins_bytes : 0);

  template <std::size_t... N>
  static void call([[maybe_unused]] ItemArguments arguments, const Index3& index, std::index_sequence<N...> /*each*/) {
    [[maybe_unused]] constexpr auto pointers_before = [](std::size_t parameter) {
      return (std::size_t{0} + ... + (N < parameter && layout_of<Carried<Params>>().pointer ? 1 : 0));
    };
    [[maybe_unused]] constexpr auto words_before = [](std::size_t parameter) {
      return (std::size_t{0} + ... + (N < parameter ? words_of<Carried<Params>> : 0));
    };
    if constexpr (local_bytes == 0) {
      Body::hetero_run(narrow_to<Item>(index.x, index.y, index.z),
                       read<Carried<Params>, pointers_before(N), words_before(N) - pointers_before(N)>(arguments)...);
    } else {
      constexpr std::size_t pointers = pointers_before(sizeof...(N));
      constexpr std::size_t values = words_before(sizeof...(N)) - pointers;
      constexpr std::size_t places[]{place_of<Carried<Params>, N>(Each{})..., 0};
      auto* local = static_cast<char*>(arguments.pointers[pointers + 2]);
      GroupState group{static_cast<Pass>(arguments.packet->words[values]),
                       arguments.packet->end,
                       index,
                       static_cast<const char*>(arguments.pointers[pointers]),
                       static_cast<char*>(arguments.pointers[pointers + 1]),
                       (std::size_t{0} + ... + record_bytes<Carried<Params>>),
                       local + Steps::exchange_bytes,
                       histograms,
                       true,
                       {local, &group.counts}};
      cooperate<Body, First, Carried<Params>...>(
          group, {read<Carried<Params>, pointers_before(N), words_before(N) - pointers_before(N)>(arguments), group,
                  std::integral_constant<std::size_t, places[N]>::value}...);
    }
  }

 private:
  /// A histogram's number among the histograms, or any other reducer's offset in a record.
  template <class A, std::size_t Position, std::size_t... N>
  static constexpr std::size_t place_of(std::index_sequence<N...> /*each*/) {
    return (0 + ... +
            (N >= Position   ? 0
             : BinsOutput<A> ? BinsOutput<Carried<Params>>
                             : record_bytes<Carried<Params>>));
  }

  template <class P, std::size_t Pointer, std::size_t Place>
  static P read(const ItemArguments& arguments) {
    if constexpr (std::is_pointer_v<P>) {
      return static_cast<P>(arguments.pointers[Pointer]);
    } else if constexpr (SizedParameter<P>) {
      return {static_cast<typename P::pointer>(arguments.pointers[Pointer]), arguments.packet->words[Place]};
    } else {
      struct {
        unsigned char each[sizeof(P)];
      } bytes;
      __builtin_memcpy(&bytes, arguments.packet->words + Place, sizeof bytes);
      return std::bit_cast<P>(bytes);
    }
  }
};

/// A kernel of an unnamed namespace has no name that another file could call. This friend has one. Its first parameter
/// only makes that name, and is an integer to OpenCL C.
template <std::uint64_t Id, std::uint64_t LocalBytes, std::uint64_t... Layouts>
struct Symbol {
  enum class Tag : int {};
  friend void hetero_item(Tag name, const Word* packet, void* const* pointers, Index x, Index y, Index z);
};

template <class Name, class Body>
struct DefineItem {
  friend void hetero_item(typename Name::Tag /*name*/, const Word* packet, void* const* pointers, Index x, Index y,
                          Index z) {
    Unpack<Body>::call({reinterpret_cast<const Packet*>(packet), pointers}, {x, y, z}, typename Unpack<Body>::Each{});
  }
};

template <std::uint64_t Id, std::uint64_t LocalBytes>
struct Numbered {
  template <std::uint64_t... Layouts>
  using Name = Symbol<Id, LocalBytes, Layouts...>;
};

/// Its own name ties the kernel's key to `Id`, which is unique in the file.
template <class Body, std::uint64_t File>
template <std::uint64_t Id>
void KernelEntry<Body, File>::instantiate() {
  using Name = typename SourceKernel<Body>::template Layouts<Numbered<Id, Unpack<Body>::local_bytes>::template Name>;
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

#endif
