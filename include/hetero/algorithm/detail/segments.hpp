// Reduces segments of any lengths with even work. Each 256 elements that lie in one segment are reduced first, then
// each 256 of those results, and so on. A segment then takes a few of each level, from each of its ends.
#pragma once

#include <hetero/algorithm/detail/launcher.hpp>

namespace hetero::detail::algorithm {

template <class T, class Op>
struct Levels {
  using Sum = typename Monoid<T, Op>::Sum;
  static constexpr unsigned bits = 8;
  static constexpr Index block = Index{1} << bits;

  /// Where a level, from 1 on, starts among the sums.
  Index start(unsigned level) const noexcept {
    Index first = 0;
    for (unsigned below = 1; below < level; ++below) {
      first += most >> (bits * below);
    }
    return first;
  }

  Sum fold(const auto& in, const T* sums, unsigned level, Index begin, Index end) const {
    const auto over = [&](const auto& values) {
      const auto both = [&](const auto& left, const auto& right) {
        return static_cast<T>(add.op(static_cast<T>(left), static_cast<T>(right)));
      };
      const auto four = [&](Index i) {
        return both(both(values[i], values[i + 1]), both(values[i + 2], values[i + 3]));
      };
      auto sum = static_cast<T>(values[begin]);
      Index i = begin + 1;
      for (; i + 4 <= end; i += 4) {  // so that few sums wait for each other
        sum = both(sum, four(i));
      }
      for (; i < end; ++i) {
        sum = both(sum, values[i]);
      }
      return Sum{sum};
    };
    return begin == end ? Sum{} : level == 0 ? over(in) : over(sums + start(level));
  }

  T of_segment(const auto& in, const T* sums, Index begin, Index end) const {
    if (begin == end) {
      return result_of_no_values<T, Op>();
    }
    Sum left{};
    Sum right{};
    unsigned level = 0;
    for (; end - begin >= 2 * block; ++level, begin = divide_up(begin, block), end /= block) {
      left = add(left, fold(in, sums, level, begin, round_up(begin, block)));
      right = add(fold(in, sums, level, end - (end % block), end), right);
    }
    return add.result(add(add(left, fold(in, sums, level, begin, end)), right));
  }

  Monoid<T, Op> add;
  Index most;
};

namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

template <Backend B, class T, AnySequence In, AnySequence Offsets, class Op>
void reduce_segments(Launcher<B>& launcher, const Sequence<T*>& out, const In& in, const Offsets& offsets,
                     const Op& op) {
  const Size size = launcher.size_of(in);
  const Size bounds = launcher.size_of(offsets);
  const Levels<T, Op> levels{{op}, size.most};
  const auto sums = launcher.template scratch<T>(size.most / (levels.block - 1));
  const auto check = [](Index i, Index most, const Index* count, const auto& starts) {
    const auto begin = static_cast<Index>(starts[std::max<Index>(i, 1) - 1]);
    const auto end = static_cast<Index>(starts[i]);
    if (end > size_in(most, count)) {
      fail_index("segmented_reduce's offset % is outside an input of % elements", end, size_in(most, count));
    }
    if (begin > end) {
      fail_index("segmented_reduce's offset % comes before the smaller one %", begin, end);
    }
  };
  launcher.begin_batch();
  launcher.each(bounds, check, size.most, size.on_device(), offsets);  // first, as the levels rely on it
  const auto inside = launcher.template scratch<bool>(size.most / levels.block);
  // Apart from the folds, the searches run as the lanes of vectors.
  const auto test = [](Index i, unsigned shift, Index most, const Index* count, Index most_bounds,
                       const Index* bound_count, const auto& starts, bool* flags) {
    const Index known = size_in(most_bounds, bound_count);
    const Index next = partition_point(known, [&](Index at) { return static_cast<Index>(starts[at]) <= i << shift; });
    flags[i] = next != 0 && next != known &&
               (i + 1) << shift <= std::min(static_cast<Index>(starts[next]), size_in(most, count));
  };
  const auto build = [levels](Index i, unsigned level, const bool* flags, const auto& values, T* results) {
    if (flags[i]) {
      results[levels.start(level) + i] =
          levels.add.value(levels.fold(values, results, level - 1, i * levels.block, (i + 1) * levels.block));
    }
  };
  for (unsigned level = 1; level < 8 && size.most >> (levels.bits * level) >= 2; ++level) {
    const Size blocks{size.most >> (levels.bits * level)};
    launcher.each(blocks, test, levels.bits * level, size.most, size.on_device(), bounds.most, bounds.on_device(),
                  offsets, inside);
    launcher.each(blocks, build, level, inside.read_only(), in, sums);
  }
  const auto finish = [levels](Index i, const auto& values, const auto& starts, const T* blocks, T* results) {
    if (i != 0) {
      results[i - 1] =
          levels.of_segment(values, blocks, static_cast<Index>(starts[i - 1]), static_cast<Index>(starts[i]));
    }
  };
  launcher.each(bounds, finish, in, offsets, sums.read_only(), out);
}

}  // namespace
}  // namespace hetero::detail::algorithm
