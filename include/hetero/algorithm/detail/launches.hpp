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
inline std::size_t carry_bytes(Index size) noexcept {
  return size > tile_items ? carry_words(size) * sizeof(std::uint64_t) : 0;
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
  static_assert(sizeof(Total) <= 2 * sizeof(std::uint64_t));
  if (launcher.single_pass && std::integral<Total>) {
    launch(tiles_for(carry_words(size)), Phase::clear);
    launch(tiles, Phase::single);
  } else {
    launch(tiles, Phase::totals);
    launch(1, Phase::offsets);
    launch(tiles, Phase::results);
  }
}

template <class T, Backend B>
void scan_by_tiles(Launcher<B>& launcher, const Column& out, const Column& in, bool inclusive) {
  const auto values = in.as<const T>();
  launch_phases<T>(launcher, scratch_columns(launcher.call, carry_bytes(in.size))[0], scan_values<T>, in.size, values,
                   out.as<T>(), inclusive);
}

/// `values` is empty if there are none. An even number of passes leaves the result where it began.
template <Backend B>
void sort_by_tiles(Launcher<B>& launcher, Column keys, Column values, KeyOrder<std::uint64_t> order) {
  const Index size = keys.size;
  const auto key_bytes = static_cast<unsigned>(keys.element);
  const Index entries = tiles_for(size) * digits;
  std::array<Column, 4> scratch = scratch_columns(launcher.call, keys.memory.bytes, values.memory.bytes,
                                                  entries * sizeof(std::uint64_t), carry_bytes(entries));
  auto& [spare_keys, spare_values, table, carry] = scratch;
  const unsigned unit = unit_for(spare_values, values);
  const Index units = values.size != 0 ? values.element / unit : 0;
  launcher.begin_batch();
  for (unsigned byte = 0; byte < key_bytes; ++byte) {
    launcher.launch(tiles_for(size), count_digits, size, keys.as<const Byte>(), key_bytes, order.sign,
                    order.if_negative, byte, table.as<std::uint64_t>());
    launch_phases<std::uint64_t>(launcher, carry, scan_values<std::uint64_t>, entries, table.as<const std::uint64_t>(),
                                 table.as<std::uint64_t>(), false);
    launcher.launch(tiles_for(size), move_by_digit, size, keys.as<const Byte>(), key_bytes, order.sign,
                    order.if_negative, byte, table.as<const std::uint64_t>(), spare_keys.as<Byte>(),
                    values.as<const Byte>(), spare_values.as<Byte>(), unit, units);
    std::swap(keys, spare_keys);
    std::swap(values, spare_values);
  }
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
void reduce(Launcher<B>& launcher, const Column& total, const Column& values) {
  total.require_size(1, launcher.call);
  total.require_apart({&values}, launcher.call);
  launcher.launch(values.size, sum_values<T>, values.as<const T>(), total.as<T>());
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
    launch_phases<std::uint64_t>(same, scratch_columns(same.call, carry_bytes(in.size))[0], compact_values, in.size,
                                 in.as<const Byte>(), flags.as<const Byte>(), out.as<Byte>(), count.as<std::uint64_t>(),
                                 unit, Bytes / unit);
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
  choose(launcher, on_host, [&](auto& same) { sort_by_tiles(same, keys, values, {order.sign, order.if_negative}); });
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
  launch_phases<Runs<T>>(launcher, scratch_columns(launcher.call, carry_bytes(keys.size))[0], sum_runs<T>, keys.size,
                         keys.as<const Byte>(), values.as<const T>(), out_keys.as<Byte>(), sums.as<T>(),
                         count.as<std::uint64_t>(), static_cast<unsigned>(keys.element));
  launcher.commit();
}

}  // namespace hetero::detail::algorithm
#pragma GCC visibility pop
