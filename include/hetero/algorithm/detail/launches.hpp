// The checks of each algorithm's operands, and the launches that it takes.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/algorithm/detail/host_scan.hpp>
#include <hetero/algorithm/detail/host_sort.hpp>
#include <hetero/algorithm/detail/kernels.hpp>
#include <hetero/algorithm/detail/launcher.hpp>
#include <type_traits>
#include <utility>

// Hidden, as the algorithms that call these are.
#pragma GCC visibility push(hidden)
namespace hetero::detail::algorithm {

/// What adds numbers of type `T`. Integers wrap, so their sign makes no difference.
template <Number T>
using Adder = std::conditional_t<std::floating_point<T>, std::remove_const_t<T>, BitsOf<std::remove_const_t<T>>>;

template <Number T, class Bits = BitsOf<T>>
constexpr KeyOrder<Bits> order_of() noexcept {
  constexpr Bits sign = std::is_signed_v<T> ? Bits{1} << ((8 * sizeof(T)) - 1) : 0;
  return {sign, std::floating_point<T> ? ~Bits{0} : sign};
}

/// The widest unit in which `move_element` can copy between the two.
inline unsigned unit_for(const Column& to, const Column& from) noexcept {
  const std::uintptr_t all = from.element | address_of(to.memory.data) | address_of(from.memory.data);
  return all % 8 == 0 ? 8 : all % 4 == 0 ? 4 : 1;
}

/// Of the words that `scan_tiles` needs.
template <Summable Total>
std::size_t carry_bytes(Index size) noexcept {
  return size > tile_items ? TileCarry<Total>::words_for(size) * sizeof(std::uint64_t) : 0;
}

/// Launches a kernel that calls `scan_tiles` on `Total`s, through its phases.
template <class Total, Backend B, class Kernel, class... Args>
void launch_phases(Launcher<B>& launcher, const Column& scratch, const Kernel& kernel, Index size,
                   const Args&... args) {
  const Index tiles = tiles_for(size);
  const auto launch = [&](Index groups, Phase phase) {
    launcher.launch(groups, kernel, phase, scratch.as<std::uint64_t>(), size, args...);
  };
  if (tiles == 1) {
    launch(1, Phase::only);
    return;
  }
  launcher.begin_batch();
  if (launcher.single_pass) {
    launch(tiles_for(TileCarry<Total>::words_for(size)), Phase::clear);
    launch(tiles, Phase::single);
  } else {
    launch(tiles, Phase::totals);
    launch(tiles > lane_count ? 1 : 0, Phase::offsets);
    launch(tiles, Phase::results);
  }
}

template <class T, Backend B>
void scan_by_tiles(Launcher<B>& launcher, const Column& out, const Column& in, bool inclusive) {
  const auto values = in.as<const T>();
  launch_phases<T>(launcher, scratch_columns(launcher.call, carry_bytes<T>(in.size))[0], scan_values<T>, in.size,
                   values, out.as<T>(), inclusive);
}

/// `values` is empty if there are none. An even number of passes leaves the result where it began.
template <class Key, Backend B>
void sort_by_tiles(Launcher<B>& launcher, Column keys, Column values, KeyOrder<Key> order) {
  SortPass<Key> pass{keys.size, order, Phase::results, 0};
  const Index tiles = pass.tiles();
  pass.phase = tiles == 1                                             ? Phase::only
               : launcher.single_pass && keys.size >> count_bits == 0 ? Phase::single
                                                                      : pass.phase;
  const Index entries = pass.phase == Phase::results ? tiles * digits : 0;
  const Index word_count = pass.phase == Phase::single ? pass.states_at(tiles) : 0;
  std::array<Column, 5> scratch =
      scratch_columns(launcher.call, keys.memory.bytes, values.memory.bytes, entries * sizeof(std::uint64_t),
                      carry_bytes<std::uint64_t>(entries), word_count * sizeof(std::uint32_t));
  Column& spare_keys = scratch[0];
  Column& spare_values = scratch[1];
  const auto table = scratch[2].as<std::uint64_t>();
  const auto words = scratch[4].as<std::uint32_t>();
  const unsigned unit = unit_for(spare_values, values);
  const SortValues shape{unit, values.size != 0 ? values.element / unit : 0};
  const auto count = [&](Index groups, Phase phase) {
    launcher.launch(groups, count_digits<Key>, SortPass<Key>{pass.size, order, phase, pass.byte}, keys.as<const Key>(),
                    table, words);
  };
  launcher.begin_batch();
  if (pass.phase == Phase::single) {
    count(1, Phase::clear);
    count(divide_up(tiles, pass.span), Phase::single);
  }
  for (; pass.byte < sizeof(Key); ++pass.byte) {
    if (pass.phase == Phase::results) {
      count(tiles, Phase::results);
      launch_phases<std::uint64_t>(launcher, scratch[3], scan_values<std::uint64_t>, entries, table, table, false);
    }
    launcher.launch(tiles, move_by_digit<Key>, pass, keys.as<const Key>(), spare_keys.as<Key>(), table, words,
                    values.as<const Byte>(), spare_values.as<Byte>(), shape);
    std::swap(keys, spare_keys);
    std::swap(values, spare_values);
  }
}

/// Sums the tiles of `values`, and then those of the sums, until one tile is left. Returns that tile's size, and leaves
/// it in `values`.
template <class T, Backend B>
Index sum_by_tiles(Launcher<B>& launcher, Column& values) {
  Index size = values.size;
  std::array<Column, 2> sums =
      scratch_columns(launcher.call, tiles_for(size) * sizeof(T), tiles_for(tiles_for(size)) * sizeof(T));
  for (; size > tile_items; size = tiles_for(size), std::swap(sums[0], sums[1])) {
    launcher.begin_batch();
    launcher.launch(divide_up(tiles_for(size), Wide<T>::width), sum_tiles<T>, size, values.as<const T>(),
                    sums[0].as<T>());
    values = sums[0];
  }
  return size;
}

/// Calls one of the two, which is given the launcher. Only those that `B` can need are compiled.
template <Backend B, class OnHost, class OnGpu>
void choose(Launcher<B>& launcher, const OnHost& on_host, const OnGpu& on_gpu) {
  if (launcher.on_host) {
    if constexpr (Launcher<B>::may_be_host) {
      on_host(launcher);
    }
  } else if constexpr (Launcher<B>::may_be_gpu) {
    on_gpu(launcher);
  }
}

template <class T, Backend B>
void reduce(Launcher<B>& launcher, const Column& total, Column values) {
  total.require_size(1, launcher.call);
  total.require_apart({&values}, launcher.call);
  Index size = values.size;
  if (address_of(values.memory.data) % alignof(Wide<T>) == 0) {
    choose(launcher, [](auto& /*same*/) {}, [&](auto& same) { size = sum_by_tiles<T>(same, values); });
  }
  launcher.launch(size, sum_values<T>, values.as<const T>(), total.as<T>());
  launcher.commit();
}

template <class T, Backend B>
void scan(Launcher<B>& launcher, const Column& out, const Column& in, bool inclusive) {
  out.require_size(in.size, launcher.call);
  if (out.memory.data != in.memory.data) {
    out.require_apart({&in}, launcher.call);
  }
  if (in.size == 0) {
    return;
  }
  const auto by_tiles = [&](auto& same) { scan_by_tiles<T>(same, out, in, inclusive); };
  if constexpr (std::integral<T>) {
    const auto on_host = [&](auto& same) {
      same.launch(1, typename ScanChunks<T>::Kernel{}, in.size, in.as<const T>(), out.as<T>(), inclusive);
    };
    choose(launcher, on_host, by_tiles);
  } else {
    by_tiles(launcher);  // on the host too, for the same bits
  }
  launcher.commit();
}

template <std::size_t Bytes, Backend B>
void compact(Launcher<B>& launcher, const Column& out, const Column& count, const Column& in, const Column& flags) {
  flags.require_size(in.size, launcher.call);
  out.require_room(in.size, launcher.call);
  count.require_size(1, launcher.call);
  out.require_apart({&count, &in, &flags}, launcher.call);
  count.require_apart({&in, &flags}, launcher.call);
  if (in.size == 0) {
    launcher.zero(count);
    return;
  }
  const auto on_host = [&](auto& same) {
    same.launch(1, typename CompactChunks<Bytes>::Kernel{}, in.size, in.as<const Byte>(), flags.as<const Byte>(),
                out.as<Byte>(), count.as<std::uint64_t>());
  };
  const auto by_tiles = [&, unit = unit_for(out, in)](auto& same) {
    const auto as = [&]<class T>(T /*element*/) {
      launch_phases<std::uint64_t>(same, scratch_columns(same.call, carry_bytes<std::uint64_t>(in.size))[0],
                                   compact_values<T>, in.size, in.as<const T>(), flags.as<const Byte>(), out.as<T>(),
                                   count.as<std::uint64_t>(), unit, Bytes / unit);
    };
    if (unit == Bytes) {
      as(std::conditional_t < Bytes == 4, std::uint32_t, std::conditional_t < Bytes == 8, std::uint64_t, Byte >> {});
    } else {
      as(Byte{});
    }
  };
  choose(launcher, on_host, by_tiles);
  launcher.commit();
}

/// With `ValueBytes` of 0 there are no values, and `values` is empty.
template <Number T, std::size_t ValueBytes, Backend B>
void sort(Launcher<B>& launcher, const Column& keys, const Column& values) {
  using Key = BitsOf<T>;
  constexpr KeyOrder<Key> order = order_of<T>();
  if constexpr (ValueBytes != 0) {
    values.require_size(keys.size, launcher.call);
    values.require_apart({&keys}, launcher.call);
  }
  if (keys.size == 0) {
    return;
  }
  const auto on_host = [&](auto& same) {
    const std::array<Column, 2> spare = scratch_columns(same.call, keys.memory.bytes, values.memory.bytes);
    same.launch(1, typename SortJob<Key, order_of<T>(), ValueBytes>::Kernel{}, keys.size, keys.as<Key>(),
                values.as<Byte>(), spare[0].as<Key>(), spare[1].as<Byte>());
  };
  choose(launcher, on_host, [&](auto& same) { sort_by_tiles(same, keys, values, order); });
  launcher.commit();
}

template <class T, Backend B>
void reduce_by_key(Launcher<B>& launcher, const Column& out_keys, const Column& sums, const Column& count,
                   const Column& keys, const Column& values) {
  values.require_size(keys.size, launcher.call);
  out_keys.require_room(keys.size, launcher.call);
  sums.require_room(keys.size, launcher.call);
  count.require_size(1, launcher.call);
  out_keys.require_apart({&sums, &count, &keys, &values}, launcher.call);
  sums.require_apart({&count, &keys, &values}, launcher.call);
  count.require_apart({&keys, &values}, launcher.call);
  if (keys.size == 0) {
    launcher.zero(count);
    return;
  }
  launch_phases<Runs<T>>(launcher, scratch_columns(launcher.call, carry_bytes<Runs<T>>(keys.size))[0], sum_runs<T>,
                         keys.size, keys.as<const Byte>(), values.as<const T>(), out_keys.as<Byte>(), sums.as<T>(),
                         count.as<std::uint64_t>(), static_cast<unsigned>(keys.element));
  launcher.commit();
}

}  // namespace hetero::detail::algorithm
#pragma GCC visibility pop
