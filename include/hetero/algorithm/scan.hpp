// Running sums. <hetero/algorithm.hpp> says what all algorithms share.
#pragma once

#include <hetero/algorithm/detail/scans.hpp>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

template <class List, class Out, class In, class Op>
void scan(List& list, Out&& out, In&& in, const ValueIn<Out>* start, const Op& op, const char* name, Site site) {
  Launcher launcher{list, name, site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto from = launcher.read("in", std::forward<In>(in));
  const Size size = launcher.size_of(from, to);
  require_apart<true>(launcher.call, to, from);
  algorithm::scan(launcher, size, to, from, operation_for<ValueIn<Out>>(op), start);
  launcher.commit();
}

}  // namespace
}  // namespace hetero::detail::algorithm

#pragma GCC visibility push(hidden)
namespace hetero {

/// Sets `out[i]` to `in[0]` to `in[i]`, combined in order with `op`, in the type of `out`. `op` is associative, and
/// needs no identity. `out` may be `in`.
///
/// Throws `size_mismatch` unless `out` and `in` have one size, and `overlap` if they share only a part.
///
///     hetero::inclusive_scan(list, highest_so_far, prices, std::ranges::max);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Out,
          detail::OperationOn<Out> Op = std::plus<>>
void inclusive_scan(List& list, Out&& out, In&& in, Op op = {}, detail::Site site = {}) {
  detail::algorithm::scan(list, std::forward<Out>(out), std::forward<In>(in), nullptr, op, "inclusive_scan", site);
}

/// Sets `out[i]` to `first` and the elements before `in[i]`, combined in order with `op`, in the type of `out`. `op` is
/// associative. `out` may be `in`.
///
/// Throws `size_mismatch` unless `out` and `in` have one size, and `overlap` if they share only a part.
///
///     hetero::exclusive_scan(list, row_starts, row_lengths, 0);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Out,
          detail::StorableIn<Out> First = detail::ValueIn<Out>, detail::OperationOn<Out> Op = std::plus<>>
void exclusive_scan(List& list, Out&& out, In&& in, First first = {}, Op op = {}, detail::Site site = {}) {
  const auto start = static_cast<detail::ValueIn<Out>>(first);
  detail::algorithm::scan(list, std::forward<Out>(out), std::forward<In>(in), std::addressof(start), op,
                          "exclusive_scan", site);
}

/// For each run of equal keys, writes its first key to `out_keys`, and to `out` its values, combined as a scan does. It
/// writes how many runs there are to `count`, which is one `std::uint64_t`. The two results have room for a run of each
/// key; the rest of them stays as it was.
///
/// Throws `size_mismatch` unless `values` has the size of `keys` and the results have room, and `overlap` if a result
/// shares a byte with another operand.
///
///     hetero::sort(list, customers, amounts);
///     hetero::reduce_by_key(list, distinct, totals, count, customers, amounts);
template <detail::TakesCommands List, detail::Input Keys, detail::Input Values, detail::WritableFor<Keys> OutKeys,
          detail::WritableFor<Values> Out, detail::WritableCount Count, detail::OperationOn<Out> Op = std::plus<>>
  requires detail::Memory<OutKeys> && detail::Memory<Out> && detail::PredicateOn<detail::algorithm::Equal, Keys, Keys>
void reduce_by_key(List& list, OutKeys&& out_keys, Out&& out, Count&& count, Keys&& keys, Values&& values, Op op = {},
                   detail::Site site = {}) {
  using namespace detail::algorithm;
  Launcher launcher{list, "reduce_by_key", site};
  const auto to_keys = launcher.take("out_keys", std::forward<OutKeys>(out_keys));
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto runs = launcher.take_count("count", std::forward<Count>(count));
  const auto by = launcher.read("keys", std::forward<Keys>(keys));
  const auto from = launcher.read("values", std::forward<Values>(values));
  const Size size = launcher.size_of(by, from);
  require_room(to_keys, size.most, launcher.call);
  require_room(to, size.most, launcher.call);
  require_apart(launcher.call, to_keys, to, runs, by, from);
  require_apart(launcher.call, to, runs, by, from);
  require_apart(launcher.call, runs, by, from);
  detail::algorithm::reduce_by_key(launcher, size, to_keys, to, runs, by, from,
                                   operation_for<detail::ValueIn<Out>>(op));
  launcher.commit();
}

///@{
/// The scans and `reduce_by_key` with no function, for a caller that passes on its own caller's place.
template <detail::TakesCommands List, detail::Input Out, detail::Input In>
void inclusive_scan(List& list, Out&& out, In&& in, std::source_location site) {
  hetero::inclusive_scan(list, std::forward<Out>(out), std::forward<In>(in), std::plus<>{}, site);
}
template <detail::TakesCommands List, detail::Input Out, detail::Input In>
void exclusive_scan(List& list, Out&& out, In&& in, std::source_location site) {
  hetero::exclusive_scan(list, std::forward<Out>(out), std::forward<In>(in), detail::ValueIn<Out>{}, std::plus<>{},
                         site);
}
template <detail::TakesCommands List, detail::Input OutKeys, detail::Input Out, detail::Input Count, detail::Input Keys,
          detail::Input Values>
void reduce_by_key(List& list, OutKeys&& out_keys, Out&& out, Count&& count, Keys&& keys, Values&& values,
                   std::source_location site) {
  hetero::reduce_by_key(list, std::forward<OutKeys>(out_keys), std::forward<Out>(out), std::forward<Count>(count),
                        std::forward<Keys>(keys), std::forward<Values>(values), std::plus<>{}, site);
}
///@}

}  // namespace hetero
#pragma GCC visibility pop
