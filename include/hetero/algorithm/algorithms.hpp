// Whole-array operations, each appended to a `CommandList` or a `Recorder`. None waits, and those of one list share
// their scratch memory, which comes from the device's pool. Numbers are integers and floating-point types of 4 and 8
// bytes; integers wrap. Results have the same bits on every backend.
//
// Each throws as `launch` does, and then has appended nothing; `size_mismatch` if sizes disagree; `overlap` if a result
// shares a byte with any other argument; and on a GPU `unsupported`, unless the kernel compiler builds the
// file or the program links hetero::algorithm.
#pragma once

#include <hetero/algorithm/detail/launches.hpp>
#include <hetero/algorithm/detail/mistakes.hpp>
#include <utility>

// Hidden, so that a call launches the code of its own executable or shared library, and never another's.
#pragma GCC visibility push(hidden)
namespace hetero {

/// Writes the sum of `values` to the one element of `total`, in the order of a `Sum`.
template <detail::algorithm::TakesCommands List, detail::algorithm::Numbers From, detail::algorithm::RoomFor<From> To>
void reduce(List& list, To&& total, From&& values, detail::Site site = {}) {
  using T = detail::algorithm::Adder<detail::ElementOf<From>>;
  auto launcher = detail::algorithm::launcher_for(list, {"reduce", site});
  detail::algorithm::reduce<T>(launcher, launcher.column("total", std::forward<To>(total)),
                               launcher.column("values", std::forward<From>(values)));
}

/// Sets `out[i]` to the sum of `in[0]` to `in[i]`. `out` may be `in`.
template <detail::algorithm::TakesCommands List, detail::algorithm::Numbers From, detail::algorithm::RoomFor<From> To>
void inclusive_scan(List& list, To&& out, From&& in, detail::Site site = {}) {
  using T = detail::algorithm::Adder<detail::ElementOf<From>>;
  auto launcher = detail::algorithm::launcher_for(list, {"inclusive_scan", site});
  detail::algorithm::scan<T>(launcher, launcher.column("out", std::forward<To>(out)),
                             launcher.column("in", std::forward<From>(in)), true);
}

/// Sets `out[i]` to the sum of the elements before `in[i]`. `out` may be `in`.
template <detail::algorithm::TakesCommands List, detail::algorithm::Numbers From, detail::algorithm::RoomFor<From> To>
void exclusive_scan(List& list, To&& out, From&& in, detail::Site site = {}) {
  using T = detail::algorithm::Adder<detail::ElementOf<From>>;
  auto launcher = detail::algorithm::launcher_for(list, {"exclusive_scan", site});
  detail::algorithm::scan<T>(launcher, launcher.column("out", std::forward<To>(out)),
                             launcher.column("in", std::forward<From>(in)), false);
}

/// Copies to the start of `out`, in order, the elements of `in` whose byte in `flags` is not 0, and writes how many to
/// `count`, which is one `std::uint64_t`. `out` has room for all of `in`; the rest of it stays as it was.
template <detail::algorithm::TakesCommands List, detail::Memory From, detail::algorithm::RoomFor<From> To,
          detail::algorithm::Count Count, detail::algorithm::Flags Flags>
void compact(List& list, To&& out, Count&& count, From&& in, Flags&& flags, detail::Site site = {}) {
  auto launcher = detail::algorithm::launcher_for(list, {"compact", site});
  detail::algorithm::compact<sizeof(detail::ElementOf<From>)>(
      launcher, launcher.column("out", std::forward<To>(out)), launcher.column("count", std::forward<Count>(count)),
      launcher.column("in", std::forward<From>(in)), launcher.column("flags", std::forward<Flags>(flags)));
}

/// Sorts numbers in place, from the least. Floating-point ones take the order of `std::strong_order`.
template <detail::algorithm::TakesCommands List, detail::algorithm::Numbers Keys>
  requires detail::algorithm::Writable<Keys>
void sort(List& list, Keys&& keys, detail::Site site = {}) {
  auto launcher = detail::algorithm::launcher_for(list, {"sort", site});
  detail::algorithm::sort<detail::ElementOf<Keys>, 0>(launcher, launcher.column("keys", std::forward<Keys>(keys)),
                                                      {"values", detail::MemorySpan<char>{}});
}

/// The same, and moves each of `values` with its key. Those of equal keys keep their order.
template <detail::algorithm::TakesCommands List, detail::algorithm::Numbers Keys, detail::algorithm::Writable Values>
  requires detail::algorithm::Writable<Keys>
void sort(List& list, Keys&& keys, Values&& values, detail::Site site = {}) {
  auto launcher = detail::algorithm::launcher_for(list, {"sort", site});
  detail::algorithm::sort<detail::ElementOf<Keys>, sizeof(detail::ElementOf<Values>)>(
      launcher, launcher.column("keys", std::forward<Keys>(keys)),
      launcher.column("values", std::forward<Values>(values)));
}

/// For each run of neighbouring keys that have the same bits, writes the key to `out_keys` and the sum of its values to
/// `sums`; and how many runs there are to `count`, which is one `std::uint64_t`. The two have room for a run of each
/// key; the rest of them stays as it was.
template <detail::algorithm::TakesCommands List, detail::algorithm::Numbers Keys, detail::algorithm::Numbers Values,
          detail::algorithm::RoomFor<Keys> OutKeys, detail::algorithm::RoomFor<Values> Sums,
          detail::algorithm::Count Count>
void reduce_by_key(List& list, OutKeys&& out_keys, Sums&& sums, Count&& count, Keys&& keys, Values&& values,
                   detail::Site site = {}) {
  using T = detail::algorithm::Adder<detail::ElementOf<Values>>;
  auto launcher = detail::algorithm::launcher_for(list, {"reduce_by_key", site});
  detail::algorithm::reduce_by_key<T>(
      launcher, launcher.column("out_keys", std::forward<OutKeys>(out_keys)),
      launcher.column("sums", std::forward<Sums>(sums)), launcher.column("count", std::forward<Count>(count)),
      launcher.column("keys", std::forward<Keys>(keys)), launcher.column("values", std::forward<Values>(values)));
}

}  // namespace hetero
#pragma GCC visibility pop
