// What a device's compiler makes of a kernel: a function for cmake/kernels/entry.cl to call, under a name that says
// how its parameters are laid out.
#pragma once

#if defined(HETERO_DETAIL_DEVICE)

#include <bit>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/cooperate.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// A kernel of an unnamed namespace has no name that another file could call. This friend has one. Its first parameter
/// only makes that name, and is an integer to OpenCL C.
template <std::uint64_t Id, std::uint64_t LocalBytes, std::uint64_t... Layouts>
struct Symbol {
  enum class Tag : int {};
  friend void hetero_item(Tag name, const Word* packet, void* const* pointers, Index x, Index y, Index z);
};

/// Of the first `count` sizes.
constexpr std::size_t sum_of(std::size_t count, std::initializer_list<std::size_t> sizes) {
  return count == 0 ? 0 : sum_of(count - 1, sizes) + sizes.begin()[count - 1];
}

template <class Body, class Signature = decltype(Body::hetero_run)>
struct Unpack;

template <class Body, class Item, class... Params>
struct Unpack<Body, void(Item, Params...)> {
  using First = std::remove_cvref_t<Item>;
  using Each = std::index_sequence_for<Params...>;
  static constexpr std::size_t all = sizeof...(Params);

  // What the parameters before the `N`th take.
  template <std::size_t N>
  static constexpr std::size_t pointers = sum_of(N, {layout_of<Carried<Params>>().pointer...});
  template <std::size_t N>
  static constexpr std::size_t words = sum_of(N, {words_of<Carried<Params>>...}) - pointers<N>;
  template <std::size_t N>
  static constexpr std::size_t record = sum_of(N, {record_bytes<Carried<Params>>...});
  /// A `Group` has no room for copies of bins.
  template <std::size_t N>
  static constexpr std::size_t histograms = AnyGroup<First> ? 0 : sum_of(N, {BinsOutput<Carried<Params>>...});

  /// 0 unless the kernel cooperates.
  static constexpr std::size_t local_bytes =
      !SourceKernel<Body>::cooperates
          ? 0
          : Steps::exchange_bytes + ItemTraits<First>::local_bytes + (histograms<all> != 0 ? own_bins_bytes : 0);

  template <std::uint64_t Id>
  using Name = Symbol<Id, local_bytes, layout_of<Carried<Params>>().code()...>;

  /// Pointers arrive as parameters of their own, so that a driver knows which buffers a launch uses. After those of a
  /// kernel that cooperates come its two records, and its local memory.
  template <std::size_t... N>
  static void call([[maybe_unused]] const Packet& packet, [[maybe_unused]] void* const* given, const Index3& index,
                   std::index_sequence<N...> /*each*/) {
    if constexpr (local_bytes == 0) {
      Body::hetero_run(narrow_to<Item>(index.x, index.y, index.z), read<Carried<Params>, N>(packet, given)...);
    } else {
      auto* local = static_cast<char*>(given[pointers<all> + 2]);
      GroupState group{static_cast<Pass>(packet.words[words<all>]),
                       packet.end,
                       index,
                       static_cast<const char*>(given[pointers<all>]),
                       static_cast<char*>(given[pointers<all> + 1]),
                       record<all>,
                       local + Steps::exchange_bytes,
                       histograms<all>,
                       true,
                       {local, &group.counts}};
      cooperate<Body, First, Carried<Params>...>(group, {read<Carried<Params>, N>(packet, given), group,
                                                         BinsOutput<Carried<Params>> ? histograms<N> : record<N>}...);
    }
  }

 private:
  template <class P, std::size_t N>
  static P read(const Packet& packet, void* const* given) {
    if constexpr (std::is_pointer_v<P>) {
      return static_cast<P>(given[pointers<N>]);
    } else if constexpr (SizedParameter<P>) {
      return {static_cast<typename P::pointer>(given[pointers<N>]), packet.words[words<N>]};
    } else {
      struct {
        unsigned char each[sizeof(P)];
      } bytes;
      __builtin_memcpy(&bytes, packet.words + words<N>, sizeof bytes);
      return std::bit_cast<P>(bytes);
    }
  }
};

template <class Name, class Body>
struct DefineItem {
  friend void hetero_item(typename Name::Tag /*name*/, const Word* packet, void* const* pointers, Index x, Index y,
                          Index z) {
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): `instantiate`, which passes null, never runs
    Unpack<Body>::call(*reinterpret_cast<const Packet*>(packet), pointers, {x, y, z}, typename Unpack<Body>::Each{});
  }
};

/// Its own name ties the kernel's key to `Id`, which is unique in the file.
template <class Body, std::uint64_t File>
template <std::uint64_t Id>
void KernelEntry<Body, File>::instantiate() {
  using Name = typename Unpack<Body>::template Name<Id>;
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
