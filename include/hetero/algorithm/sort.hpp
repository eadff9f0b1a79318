// Sorting and merging. All of it is stable. With no `less`, floating-point numbers take the order of
// `std::strong_order`, and other types that of their `<`. A `less` that is no strict weak order gives some order of the
// same elements. <hetero/algorithm.hpp> says what all algorithms share.
#pragma once

#include <hetero/algorithm/detail/sorts.hpp>

#pragma GCC visibility push(hidden)
namespace hetero {

/// Sorts `keys` in place, from the least, and equal keys keep their order. Numbers take a radix sort, also under
/// `std::less` and `std::greater`; anything else a merge sort.
///
/// Throws `out_of_memory` if the pool has no room for a copy of the keys.
///
///     hetero::sort(list, scores, std::greater<>{});
template <detail::TakesCommands List, detail::Writable Keys,
          detail::PredicateOn<Keys, Keys> Less = detail::algorithm::Ascending>
void sort(List& list, Keys&& keys, Less less = {}, detail::Site site = {}) {
  detail::algorithm::Launcher launcher{list, "sort", site};
  const auto by = launcher.take("keys", std::forward<Keys>(keys));
  detail::algorithm::sort(launcher, launcher.size_of(by), by, detail::algorithm::no_values(), less);
  launcher.commit();
}

/// Sorts `keys` in place by `less`, and moves each of `values` with its key. Equal keys keep their order.
///
/// Throws `size_mismatch` unless the two have one size, `overlap` if they share a byte, and `out_of_memory` if the pool
/// has no room for a copy of both.
///
///     hetero::sort(list, cells, particles);
template <detail::TakesCommands List, detail::Writable Keys, detail::Writable Values,
          detail::PredicateOn<Keys, Keys> Less = detail::algorithm::Ascending>
void sort(List& list, Keys&& keys, Values&& values, Less less = {}, detail::Site site = {}) {
  detail::algorithm::Launcher launcher{list, "sort", site};
  const auto by = launcher.take("keys", std::forward<Keys>(keys));
  const auto moved = launcher.take("values", std::forward<Values>(values));
  const auto size = launcher.size_of(by, moved);
  detail::algorithm::require_apart(launcher.call, moved, by);
  detail::algorithm::sort(launcher, size, by, moved, less);
  launcher.commit();
}

/// Sorts `items` in place by `key(item)`, with a radix sort. A key is a number or an enumeration; or a tuple, pair or
/// array of them, whose first counts most.
///
/// Throws `out_of_memory` if the pool has no room for a copy of the items and their keys.
///
///     hetero::sort_by(list, orders, [](const Order& o) { return std::tuple{o.customer, -o.cents}; });
template <detail::TakesCommands List, detail::Writable Items, detail::FunctionOn<Items> Key>
  requires detail::algorithm::RadixKey<detail::ResultOn<Key, Items>>
void sort_by(List& list, Items&& items, Key key, detail::Site site = {}) {
  using Fields = decltype(detail::algorithm::fields_of(std::declval<detail::ResultOn<Key, Items>>()));
  detail::algorithm::Launcher launcher{list, "sort_by", site};
  const auto all = launcher.take("items", std::forward<Items>(items));
  detail::algorithm::sort_by_fields<Fields, std::tuple_size_v<Fields>>(launcher, launcher.size_of(all), all, key);
  launcher.commit();
}

/// Writes the `out.size()` greatest elements of `in`, from the greatest. Of equal elements, the earlier come first. If
/// `in` has too few by a count on the device, that is a late failure, `out_of_range`.
///
/// Throws `size_mismatch` if `in` is shorter than `out`, `overlap` if they share a byte, and `out_of_memory` if the
/// pool has no room to sort a copy of `in`.
///
///     hetero::Buffer<float> best{device, 100};
///     hetero::top_k(list, best, scores);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Out,
          detail::PredicateOn<In, In> Less = detail::algorithm::Ascending>
  requires detail::Memory<Out> && std::is_trivially_copyable_v<detail::ValueIn<In>>
void top_k(List& list, Out&& out, In&& in, Less less = {}, detail::Site site = {}) {
  detail::algorithm::Launcher launcher{list, "top_k", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto from = launcher.read("in", std::forward<In>(in));
  detail::algorithm::require_room(from, to.size.most, launcher.call);
  detail::algorithm::require_apart(launcher.call, to, from);
  if (to.size.most != 0) {
    detail::algorithm::top_k(launcher, to, from, less);
  }
  launcher.commit();
}

/// Merges the sorted `a` and `b` into `out`, which has the size of both together. Of equal elements, those of `a` come
/// first.
///
/// Throws `size_mismatch` if `out` has another size, and `overlap` if it shares a byte with an input.
///
///     hetero::merge(list, all_events, old_events, new_events);
template <detail::TakesCommands List, detail::Input A, detail::Input B, detail::WritableFor<A> Out,
          detail::PredicateOn<B, A> Less = detail::algorithm::Ascending>
  requires detail::Memory<Out> && detail::WritableFor<Out, B>
void merge(List& list, Out&& out, A&& a, B&& b, Less less = {}, detail::Site site = {}) {
  detail::algorithm::Launcher launcher{list, "merge", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto first = launcher.read("a", std::forward<A>(a));
  const auto second = launcher.read("b", std::forward<B>(b));
  detail::algorithm::require_size(to, detail::checked_sum(first.size.most, second.size.most, launcher.call),
                                  launcher.call);
  detail::algorithm::require_apart(launcher.call, to, first, second);
  detail::algorithm::merge(launcher, to, first, second, less);
  launcher.commit();
}

///@{
/// `sort` with no function, for a caller that passes on its own caller's place.
template <detail::TakesCommands List, detail::Input Keys>
void sort(List& list, Keys&& keys, std::source_location site) {
  hetero::sort(list, std::forward<Keys>(keys), detail::algorithm::Ascending{}, site);
}
template <detail::TakesCommands List, detail::Input Keys, detail::Input Values>
void sort(List& list, Keys&& keys, Values&& values, std::source_location site) {
  hetero::sort(list, std::forward<Keys>(keys), std::forward<Values>(values), detail::algorithm::Ascending{}, site);
}
///@}

}  // namespace hetero
#pragma GCC visibility pop
