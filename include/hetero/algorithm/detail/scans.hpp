// The launches of a reduction, a scan, a selection and a sum by key. Their operands have been checked.
#pragma once

#include <hetero/algorithm/detail/host_scan.hpp>
#include <hetero/algorithm/detail/integer_scan.hpp>
#include <hetero/algorithm/detail/launcher.hpp>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

/// Integers wrap, so all of one size share the kernels of the unsigned type.
template <class In, class T, class Op>
concept AddsAsUnsigned = std::same_as<Op, Add> && std::same_as<In, const T*> && std::integral<T> && WideNumber<T> &&
                         !std::same_as<T, BitsOf<T>>;

template <Backend B, class T, class In, std::size_t N, class Op>
void reduce(Launcher<B>& launcher, const Size& size, const Sequence<T*>& total, const Sequence<In, N>& in,
            const Op& op) {
  if constexpr (AddsAsUnsigned<In, T, Op>) {
    algorithm::reduce(launcher, size, total.template as<BitsOf<T>>(), in.template as<const BitsOf<T>>(), op);
  } else {
    Index tiles = std::max<Index>(tiles_for(size.most), 1);
    const auto results = [&] { return tiles > 1 ? launcher.template scratch<T>(tiles) : total; };
    Sequence<T*> sums = results();
    if (tiles > 1) {
      launcher.begin_batch();
    }
    bool done = false;
    if constexpr (IsPrebuilt<ReduceTiles<In, T, Op>> && InternalsOf<B>::gpu_kernels) {
      if (!launcher.on_host() && tiles > 1 && address_of(in.reader) % alignof(Wide<T>) == 0) {
        launcher.launch(divide_up(tiles, Wide<T>::width), SumTiles<T>{}, size, in, sums);
        done = true;
      }
    }
    if (!done) {
      launcher.launch(tiles, ReduceTiles<In, T, Op>{{}, op}, size, 0U, in, sums);
    }
    for (unsigned levels = 1; tiles > 1; ++levels) {
      tiles = tiles_for(tiles);
      const auto before = std::exchange(sums, results()).read_only();
      launcher.launch(tiles, ReduceTiles<const T*, T, Op>{{}, op}, size, levels, before, sums);
    }
  }
}

/// Launches a kernel that calls `scan_tiles`, through its phases.
template <class Sum, class Adder, Backend B, class Body, class... Args>
void launch_phases(Launcher<B>& launcher, const Body& body, const Size& size, const Args&... args) {
  using Carry = TileCarry<Sum, Adder>;
  const Index tiles = tiles_for(size.most);
  const auto words = launcher.template scratch<std::uint64_t>(Carry::scratch_for(size.most));
  const auto launch = [&](Index groups, Phase phase) { launcher.launch(groups, body, size, phase, words, args...); };
  if (tiles <= 1) {
    launch(1, Phase::only);
    return;
  }
  launcher.begin_batch();
  if (launcher.groups_may_wait()) {
    launch(tiles_for(Carry::words_for(size.most)), Phase::clear);
    launch(tiles, Phase::single);
  } else {
    launch(tiles, Phase::totals);
    launch(tiles > lane_count ? 1 : 0, Phase::offsets);
    launch(tiles, Phase::results);
  }
}

/// Launches a kernel whose groups take a `Turn`.
template <Backend B, class Body, class... Args>
void launch_chunks(Launcher<B>& launcher, const Body& body, const Size& size, const Args&... args) {
  using Links = Chain<typename Body::State>;
  const Index chunks = std::max<Index>(divide_up(size.most, Body::items), 1);
  const auto chain = launcher.template scratch<Links>(chunks > 1 ? 1 : 0);
  if (chunks > 1) {
    launcher.begin_batch();
    launcher.launch(1, ClearChain{}, {sizeof(Links)}, chain.memory[0].template as<Byte>());
  }
  launcher.launch(chunks, body, size, chain, args...);
}

/// `start` is null for an inclusive scan.
template <Backend B, class T, class In, std::size_t N, class Op>
void scan(Launcher<B>& launcher, const Size& size, const Sequence<T*>& out, const Sequence<In, N>& in, const Op& op,
          const T* start) {
  if constexpr (AddsAsUnsigned<In, T, Op>) {
    const auto bits = static_cast<BitsOf<T>>(start != nullptr ? *start : 0);
    algorithm::scan(launcher, size, out.template as<BitsOf<T>>(), in.template as<const BitsOf<T>>(), op,
                    start != nullptr ? &bits : nullptr);
  } else {
    using Adder = Monoid<T, Op>;
    using Sum = typename Adder::Sum;
    const Sum first = start != nullptr ? Sum{*start} : Sum{};
    const auto on_host = [&](auto& same) {
      if constexpr (IsPrebuilt<ScanTiles<In, T, Op>> && std::integral<T>) {
        same.launch(1, typename IntegerScan<T>::Starter{}, size, in, out, first, start == nullptr);
      } else {
        launch_chunks(same, ScanChunks<T, Op>{{}, {op}}, size, in, out, first, start == nullptr);
      }
    };
    launcher.choose(on_host, [&](auto& same) {
      launch_phases<Sum, Adder>(same, ScanTiles<In, T, Op>{{}, {op}}, size, in, out, first, start == nullptr);
    });
  }
}

/// The widest unit in which `move_element` can copy between the two.
inline unsigned unit_for(const Column& to, const Column& from) noexcept {
  const std::uintptr_t all = from.element | address_of(to.bytes.data) | address_of(from.bytes.data);
  return all % 8 == 0 ? 8 : all % 4 == 0 ? 4 : 1;
}

/// See `SelectTiles` for `keep` and `extra`, and `Selection` for `rest`.
template <Backend B, class T, class In, std::size_t N, class Keep>
void select(Launcher<B>& launcher, const Size& size, const Sequence<T*>& out, const Sequence<Index*>& count,
            const Sequence<In, N>& in, const Keep& keep, const Column& extra = {}, bool rest = false) {
  const auto more = extra.as<const Byte>();
  const auto on_gpu = [&](auto& same) {
    if constexpr (std::same_as<Keep, Flagged> &&
                  std::same_as<In, const T*>) {  // any elements, by the kernels of hetero::algorithm
      const unsigned unit = unit_for(out.memory[0], in.memory[0]);
      const auto as = [&]<class Unit>(Unit /*element*/) {
        launch_phases<Index, Add>(same, SelectTiles<const Unit*, Unit, Keep>{}, size, in.template as<const Unit>(),
                                  more, out.template as<Unit>(), count, Selection{rest, unit, sizeof(T) / unit});
      };
      using Whole =
          std::conditional_t<sizeof(T) == 4, std::uint32_t, std::conditional_t<sizeof(T) == 8, std::uint64_t, Byte>>;
      unit == sizeof(T) ? as(Whole{}) : as(Byte{});
    } else {
      launch_phases<Index, Add>(same, SelectTiles<In, T, Keep>{{}, keep}, size, in, more, out, count, Selection{rest});
    }
  };
  launcher.choose(
      [&](auto& same) { launch_chunks(same, SelectChunks<T, Keep>{{}, keep}, size, in, more, out, count, rest); },
      on_gpu);
}

template <Backend B, class Key, class T, class Keys, std::size_t M, class In, std::size_t N, class Op>
void reduce_by_key(Launcher<B>& launcher, const Size& size, const Sequence<Key*>& out_keys, const Sequence<T*>& out,
                   const Sequence<Index*>& count, const Sequence<Keys, M>& keys, const Sequence<In, N>& in,
                   const Op& op) {
  if constexpr (AddsAsUnsigned<In, T, Op>) {
    algorithm::reduce_by_key(launcher, size, out_keys, out.template as<BitsOf<T>>(), count, keys,
                             in.template as<const BitsOf<T>>(), op);
  } else if constexpr (requires {
                         requires std::same_as<Keys, const Key*> && WideNumber<Key> && !std::same_as<Key, BitsOf<Key>>;
                       }) {
    algorithm::reduce_by_key(launcher, size, out_keys.template as<BitsOf<Key>>(), out, count,
                             keys.template as<const BitsOf<Key>>(), in, op);
  } else {
    using Tiles = RunTiles<Keys, Key, In, T, Op>;
    const auto on_gpu = [&](auto& same) {
      const auto spare = same.template scratch<T>(Cells<T>::are_local ? 0 : size.most);
      launch_phases<typename Tiles::Sum, typename Tiles::Adder>(same, Tiles{{}, {{op}}}, size, keys, in, out_keys, out,
                                                                count, spare);
    };
    launcher.choose(
        [&](auto& same) { launch_chunks(same, RunChunks<T, Op>{{}, {{op}}}, size, keys, in, out_keys, out, count); },
        on_gpu);
  }
}

}  // namespace
}  // namespace hetero::detail::algorithm
