// Algorithms that make one result of many elements. <hetero/algorithm.hpp> says what all algorithms share.
#pragma once

#include <hetero/algorithm/detail/scans.hpp>
#include <hetero/algorithm/detail/segments.hpp>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

inline constexpr Index search_block = 16 * tile_items;

/// Reduces positions, so that the elements themselves may have any size.
template <class List, class Result, class In, class Less>
void find_least(List& list, Result&& index, In&& in, const Less& given, const char* name, Site site) {
  const auto less = [given](const ValueIn<In>& a, const ValueIn<In>& b) -> bool {
    // The standard comparators are no order on NaNs, so those come last.
    if constexpr (std::floating_point<ValueIn<In>> && direction<ValueIn<In>, Less>.zeros_equal) {
      return given(a, b) || (b != b && a == a);  // NOLINT(misc-redundant-expression)
    } else {
      return static_cast<bool>(given(a, b));
    }
  };
  Launcher launcher{list, name, site};
  const auto to = launcher.take_count("index", std::forward<Result>(index));
  const auto from = launcher.read("in", std::forward<In>(in));
  require_apart(launcher.call, to, from);
  launcher.declare(from);
  const auto least = [less, values = from.reader](Index a, Index b) {
    const Index earlier = a < b ? a : b;
    const Index later = a < b ? b : a;
    return a != b && less(values[later], values[earlier]) ? later : earlier;
  };
  const Size size = launcher.size_of(from);
  // The host first finds each block's best, and passes over the stretches in which nothing beats that.
  const auto in_block = [less, values = from.reader](Index block, Index most, const Index* count, Index* bests) {
    constexpr Index stretch = 64;
    const Index end = std::min((block + 1) * search_block, size_in(most, count));
    Index best = block * search_block < end ? block * search_block : 0;
    for (Index first = block * search_block; first < end; first += stretch) {
      unsigned beaten = end - first < stretch ? 1 : 0;
      if (const auto& held = values[best]; beaten == 0) {
        for (Index k = 0; k < stretch; ++k) {
          beaten |= less(values[first + k], held) ? 1U : 0U;
        }
      }
      for (Index at = first; beaten != 0 && at < std::min(first + stretch, end); ++at) {
        best = less(values[at], values[best]) ? at : best;
      }
    }
    bests[block] = best;
  };
  const auto on_host = [&](auto& same) {
    const auto bests = same.template scratch<Index>(divide_up(size.most, search_block));
    same.begin_batch();
    same.template each<Side::host>(bests.size, in_block, size.most, size.on_device(), bests);
    algorithm::reduce(same, bests.size, to, bests.read_only(), least);
  };
  launcher.choose(on_host,
                  [&](auto& same) { algorithm::reduce(same, size, to, Sequence<Computed<Position>, 0>{}, least); });
  launcher.commit();
}

}  // namespace
}  // namespace hetero::detail::algorithm

#pragma GCC visibility push(hidden)
namespace hetero {

/// Combines the elements of `in` with `op`, in the type of `total` and in the order of a reducer, and writes the one
/// element of `total`. `op` is associative and commutative, and needs no identity. No elements give what they give a
/// `Reduce`.
///
/// Throws `size_mismatch` unless `total` has one element, and `overlap` if that lies in `in`.
///
///     hetero::Buffer<double> total{device, 1};
///     hetero::reduce(list, total, floats);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Total,
          detail::OperationOn<Total> Op = std::plus<>>
  requires detail::Memory<Total> && std::default_initializable<detail::ValueIn<Total>>
void reduce(List& list, Total&& total, In&& in, Op op = {}, detail::Site site = {}) {
  using namespace detail::algorithm;
  Launcher launcher{list, "reduce", site};
  const auto to = launcher.take("total", std::forward<Total>(total));
  const auto from = launcher.read("in", std::forward<In>(in));
  require_size(to, 1, launcher.call);
  require_apart(launcher.call, to, from);
  detail::algorithm::reduce(launcher, launcher.size_of(from), to, from, operation_for<detail::ValueIn<Total>>(op));
  launcher.commit();
}

/// Writes how many elements pass `predicate` to `count`, which is one `std::uint64_t`.
///
/// Throws `size_mismatch` unless `count` has one element, and `overlap` if that lies in `in`.
///
///     hetero::count_if(list, count, values, [](float x) { return x < 0; });
template <detail::TakesCommands List, detail::WritableCount Count, detail::Input In, detail::PredicateOn<In> Predicate>
void count_if(List& list, Count&& count, In&& in, Predicate predicate, detail::Site site = {}) {
  using namespace detail::algorithm;
  Launcher launcher{list, "count_if", site};
  const auto to = launcher.take_count("count", std::forward<Count>(count));
  const auto from = launcher.read(
      "in", mapped(launcher.call, Passes<Predicate>{predicate}, detail::sequence_of<In>(in, launcher.call)));
  require_apart(launcher.call, to, from);
  detail::algorithm::reduce(launcher, launcher.size_of(from), to, from, detail::Add{});
  launcher.commit();
}

/// Writes the position of the least element of `in` to `index`, which is one `std::uint64_t`. Of equal elements it
/// takes the first. No elements give 0.
///
/// Throws `size_mismatch` unless `index` has one element, and `overlap` if that lies in `in`.
///
///     hetero::min_element(list, nearest, distances);
template <detail::TakesCommands List, detail::WritableCount Result, detail::Input In,
          detail::PredicateOn<In, In> Less = detail::algorithm::Ascending>
void min_element(List& list, Result&& index, In&& in, Less less = {}, detail::Site site = {}) {
  detail::algorithm::find_least(list, std::forward<Result>(index), std::forward<In>(in), less, "min_element", site);
}

/// Writes the position of the greatest element of `in` to `index`, which is one `std::uint64_t`. Of equal elements it
/// takes the first. No elements give 0.
///
/// Throws `size_mismatch` unless `index` has one element, and `overlap` if that lies in `in`.
///
///     hetero::max_element(list, heaviest, bodies, [](const Body& a, const Body& b) { return a.mass < b.mass; });
template <detail::TakesCommands List, detail::WritableCount Result, detail::Input In,
          detail::PredicateOn<In, In> Less = detail::algorithm::Ascending>
void max_element(List& list, Result&& index, In&& in, Less less = {}, detail::Site site = {}) {
  detail::algorithm::find_least(list, std::forward<Result>(index), std::forward<In>(in),
                                detail::algorithm::Reversed<Less>{less}, "max_element", site);
}

/// Sets `out[i]` to the elements of `in` from `offsets[i]` up to `offsets[i + 1]`, combined in order with `op`, which
/// is associative. So there is one more offset than results. An empty segment gives what it gives `reduce`. An offset
/// that falls, or is beyond `in`, is a late failure, `out_of_range`.
///
/// Throws `size_mismatch` unless `offsets` has one element more than `out`, and `overlap` if `out` shares a byte with
/// an input.
///
///     hetero::segmented_reduce(list, row_sums, entries, row_starts);
template <detail::TakesCommands List, detail::Input In, detail::WritableFor<In> Out, detail::IntegerInput Offsets,
          detail::OperationOn<Out> Op = std::plus<>>
  requires detail::Memory<Out> && std::default_initializable<detail::ValueIn<Out>>
void segmented_reduce(List& list, Out&& out, In&& in, Offsets&& offsets, Op op = {}, detail::Site site = {}) {
  using namespace detail::algorithm;
  Launcher launcher{list, "segmented_reduce", site};
  const auto to = launcher.take("out", std::forward<Out>(out));
  const auto from = launcher.read("in", std::forward<In>(in));
  const auto bounds = launcher.read("offsets", std::forward<Offsets>(offsets));
  require_size(bounds, to.size.most + 1, launcher.call);
  require_apart(launcher.call, to, from, bounds);
  reduce_segments(launcher, to, from, bounds, operation_for<detail::ValueIn<Out>>(op));
  launcher.commit();
}

///@{
/// `reduce` with no function, for a caller that passes on its own caller's place.
template <detail::TakesCommands List, detail::Input Total, detail::Input In>
void reduce(List& list, Total&& total, In&& in, std::source_location site) {
  hetero::reduce(list, std::forward<Total>(total), std::forward<In>(in), std::plus<>{}, site);
}
///@}

}  // namespace hetero
#pragma GCC visibility pop
