// Algorithms that work out each element by itself. <hetero/algorithm.hpp> says what all algorithms share.
#pragma once

#include <hetero/algorithm/detail/launcher.hpp>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

template <class List, class Out, class T>
void iota(List& list, Out&& out, T first, Site site) {
  Launcher launcher{list, "iota", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  launcher.each(
      launcher.size_of(to), [first](Index i, T* results) { results[i] = Add{}(first, static_cast<T>(i)); }, to);
  launcher.commit();
}

template <bool Gathers, class List, class Out, class In, class Indices>
void move_by_index(List& list, Out&& out, In&& in, Indices&& indices, Site site) {
  Launcher launcher{list, Gathers ? "gather" : "scatter", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto from = launcher.read("in", std::forward<In>(in));
  const auto places = launcher.read("indices", std::forward<Indices>(indices));
  require_apart(launcher.call, to, from);
  require_apart<Gathers>(launcher.call, to, places);
  const Size size = Gathers ? launcher.size_of(places, to) : launcher.size_of(places, from);
  const Size indexed = Gathers ? launcher.size_of(from) : launcher.size_of(to);
  const auto move = [](Index i, Index most, const Index* count, ValueIn<Out>* results, const auto& values,
                       const auto& all) {
    const auto index = static_cast<Index>(all[i]);  // NOLINT(bugprone-signed-char-misuse): a negative one is outside
    if (index >= size_in(most, count)) {
      fail_index("the index % is outside % elements", index, size_in(most, count));
    }
    put(results[Gathers ? i : index], values[Gathers ? index : i]);
  };
  launcher.each(size, move, indexed.most, indexed.on_device(), to, from, places);
  launcher.commit();
}

template <bool Upper, class List, class Out, class Sorted, class Needles, class Less>
void search(List& list, Out&& out, Sorted&& sorted, Needles&& needles, const Less& less, Site site) {
  Launcher launcher{list, Upper ? "upper_bound" : "lower_bound", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto table = launcher.read("sorted", std::forward<Sorted>(sorted));
  const auto from = launcher.read("needles", std::forward<Needles>(needles));
  require_apart(launcher.call, to, table);
  require_apart<true>(launcher.call, to, from);
  if (constexpr auto most = static_cast<Index>((std::numeric_limits<ValueIn<Out>>::max)()); table.size.most > most) {
    launcher.call.fail(Errc::invalid_argument, "sorted has ", table.size.most,
                       " elements, and the type of out holds at most ", most);
  }
  const Size size = launcher.size_of(table);
  const auto find = [less](Index i, Index most, const Index* count, ValueIn<Out>* results, const auto& elements,
                           const auto& all) {
    const ValueIn<Needles> needle = all[i];
    results[i] = static_cast<ValueIn<Out>>(partition_point(size_in(most, count), [&](Index at) {
      if constexpr (Upper) {
        return !less(needle, elements[at]);
      } else {
        return static_cast<bool>(less(elements[at], needle));
      }
    }));
  };
  launcher.each(launcher.size_of(from, to), find, size.most, size.on_device(), to, table, from);
  launcher.commit();
}

template <class List, class Out, class F, class... Inputs>
void transform(List& list, Out&& out, const F& f, Site site, Inputs&&... inputs) {
  Launcher launcher{list, "transform", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto append = [&](const auto&... from) {
    require_apart<true>(launcher.call, to, from...);
    const auto apply = [f](Index i, ValueIn<Out>* results, const auto&... values) {
      results[i] = static_cast<ValueIn<Out>>(std::invoke(f, values[i]...));
    };
    launcher.each(launcher.size_of(from..., to), apply, to, from...);
  };
  append(launcher.read("an input", std::forward<Inputs>(inputs))...);
  launcher.commit();
}

}  // namespace
}  // namespace hetero::detail::algorithm

#pragma GCC visibility push(hidden)
namespace hetero {

/// Sets `out[i]` to `first + i`. Integers wrap.
///
///     hetero::iota(list, order, 0);
template <detail::TakesCommands List, detail::Writable Out, detail::StorableIn<Out> First = int>
  requires std::is_arithmetic_v<detail::ValueIn<Out>> && detail::Summable<detail::ValueIn<Out>>
void iota(List& list, Out&& out, First first = {}, detail::Site site = {}) {
  detail::algorithm::iota(list, std::forward<Out>(out), static_cast<detail::ValueIn<Out>>(first), site);
}

/// Sets `out[i]` to `f(in[i])`. `out` may be `in`.
///
/// Throws `size_mismatch` unless `out` and `in` have one size, and `overlap` if they share only a part.
///
///     hetero::transform(list, roots, values, [](float x) { return std::sqrt(x); });
template <detail::TakesCommands List, detail::Writable Out, detail::Input In, detail::FunctionOn<In> F>
  requires detail::StorableIn<detail::ResultOn<F, In>, Out>
void transform(List& list, Out&& out, In&& in, F f, detail::Site site = {}) {
  detail::algorithm::transform(list, std::forward<Out>(out), f, site, std::forward<In>(in));
}

/// Sets `out[i]` to `f(a[i], b[i])`. `out` may be `a` or `b`.
///
/// Throws `size_mismatch` unless all three have one size, and `overlap` if `out` shares only a part of an input.
///
///     hetero::transform(list, y, x, y, std::plus<>{});
template <detail::TakesCommands List, detail::Writable Out, detail::Input A, detail::Input B,
          detail::FunctionOn<A, B> F>
  requires detail::StorableIn<detail::ResultOn<F, A, B>, Out>
void transform(List& list, Out&& out, A&& a, B&& b, F f, detail::Site site = {}) {
  detail::algorithm::transform(list, std::forward<Out>(out), f, site, std::forward<A>(a), std::forward<B>(b));
}

/// Sets `out[i]` to `in[indices[i]]`. `out` may be `indices`. An index outside `in` is a late failure, `out_of_range`.
///
/// Throws `size_mismatch` unless `out` and `indices` have one size, and `overlap` if `out` shares a byte with `in`.
///
///     hetero::gather(list, sorted_names, names, order);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Out, detail::IntegerInput Indices>
void gather(List& list, Out&& out, In&& in, Indices&& indices, detail::Site site = {}) {
  detail::algorithm::move_by_index<true>(list, std::forward<Out>(out), std::forward<In>(in),
                                         std::forward<Indices>(indices), site);
}

/// Sets `out[indices[i]]` to `in[i]`, and leaves the rest of `out` as it was. An index outside `out` is a late failure,
/// `out_of_range`. Two equal indices are a race.
///
/// Throws `size_mismatch` unless `in` and `indices` have one size, and `overlap` if `out` shares a byte with either.
///
///     hetero::scatter(list, rank, hetero::indices(n), order);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Out, detail::IntegerInput Indices>
void scatter(List& list, Out&& out, In&& in, Indices&& indices, detail::Site site = {}) {
  detail::algorithm::move_by_index<false>(list, std::forward<Out>(out), std::forward<In>(in),
                                          std::forward<Indices>(indices), site);
}

/// Sets `out[i]` to how many elements of `sorted` are less than `needles[i]`. `out` has integers, and may be `needles`.
/// Throws `invalid_argument` if those cannot hold the size of `sorted`.
///
/// Throws `size_mismatch` unless `out` and `needles` have one size, and `overlap` if `out` shares a byte with `sorted`.
///
///     hetero::lower_bound(list, cell_starts, sorted_cells, hetero::indices(cells + 1));
template <detail::TakesCommands List, detail::Writable Out, detail::Input Sorted, detail::Input Needles,
          detail::PredicateOn<Sorted, Needles> Less = detail::algorithm::Ascending>
  requires detail::IntegerInput<Out>
void lower_bound(List& list, Out&& out, Sorted&& sorted, Needles&& needles, Less less = {}, detail::Site site = {}) {
  detail::algorithm::search<false>(list, std::forward<Out>(out), std::forward<Sorted>(sorted),
                                   std::forward<Needles>(needles), less, site);
}

/// Sets `out[i]` to how many elements of `sorted` are not greater than `needles[i]`. `out` has integers, and may be
/// `needles`. Throws `invalid_argument` if those cannot hold the size of `sorted`.
///
/// Throws `size_mismatch` unless `out` and `needles` have one size, and `overlap` if `out` shares a byte with `sorted`.
///
///     hetero::upper_bound(list, bins, edges, samples);
template <detail::TakesCommands List, detail::Writable Out, detail::Input Sorted, detail::Input Needles,
          detail::PredicateOn<Needles, Sorted> Less = detail::algorithm::Ascending>
  requires detail::IntegerInput<Out>
void upper_bound(List& list, Out&& out, Sorted&& sorted, Needles&& needles, Less less = {}, detail::Site site = {}) {
  detail::algorithm::search<true>(list, std::forward<Out>(out), std::forward<Sorted>(sorted),
                                  std::forward<Needles>(needles), less, site);
}

}  // namespace hetero
#pragma GCC visibility pop
