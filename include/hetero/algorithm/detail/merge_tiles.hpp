// The kernels that merge. Whatever a comparator answers, each element is read within its bounds and written once.
#pragma once

#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/algorithm/detail/order.hpp>
#include <hetero/algorithm/detail/sequence.hpp>

namespace hetero::detail::algorithm {

/// As `?:`, of which a compiler would make a branch.
inline Index pick(bool condition, Index yes, Index no) noexcept {
#if defined(__clang__)
  return __builtin_unpredictable(condition) ? yes : no;
#else
  return no ^ ((yes ^ no) & -Index{condition});
#endif
}

/// Two sorted runs, and where their merge starts. Throughout, `before(b, a)` says whether the second run's element `b`
/// is less than the first run's `a`, and `move(to, from)` writes one result.
struct Merge {
  /// The pair of runs of `width` that has the element `at`, among those before `end`.
  static Merge of_runs(Index at, Index width, Index end) noexcept {
    const Index first = at & ~((2 * width) - 1);
    const Index middle = std::min(first + width, end);
    return {first, middle, middle, std::min(middle + width, end), first};
  }

  Index size() const noexcept { return (a_end - a) + (b_end - b); }

  /// Keeps the `length` results, a power of two, among which is `at`. Each cut is searched for between the cuts before
  /// it, so the parts that different threads find cannot overlap.
  void narrow(Index at, Index length, const auto& before) {
    while (size() > length) {
      const Index half = ((size() + length - 1) / 2) & ~(length - 1);
      const Index low = half - std::min(half, b_end - b);
      const Index taken = low + partition_point(std::min(half, a_end - a) - low,
                                                [&](Index i) { return !before(b + half - 1 - low - i, a + low + i); });
      *this = at < to + half ? Merge{a, a + taken, b, b + half - taken, to}
                             : Merge{a + taken, a_end, b + half - taken, b_end, to + half};
    }
  }

  /// From both ends at once, with no branch and no test of bounds, as neither end takes more than the shorter run has.
  /// A GPU's thread has no registers for that, and goes from the front.
  void run(const auto& before, const auto& move) const {
    Merge rest = *this;
    while (on_gpu() && rest.a != rest.a_end && rest.b != rest.b_end) {
      const bool second = before(rest.b, rest.a);
      move(rest.to++, second ? rest.b++ : rest.a++);
    }
    for (Index steps = 0; !on_gpu() && (steps = std::min(rest.a_end - rest.a, rest.b_end - rest.b)) != 0;) {
      Merge next = rest;
      for (Index last = rest.to + rest.size() - 1; steps != 0; --steps) {
        const bool second = before(next.b, next.a);
        move(next.to++, pick(second, next.b, next.a));
        next.b += Index{second};
        next.a += Index{!second};
        const bool first = before(next.b_end - 1, next.a_end - 1);
        move(last--, pick(first, next.a_end, next.b_end) - 1);
        next.a_end -= Index{first};
        next.b_end -= Index{!first};
      }
      if (next.a > next.a_end || next.b > next.b_end) {
        break;  // the comparator is no order
      }
      rest = next;
    }
    for (; rest.a != rest.a_end; ++rest.a) {
      move(rest.to++, rest.a);
    }
    for (; rest.b != rest.b_end; ++rest.b) {
      move(rest.to++, rest.b);
    }
  }

  Index a;
  Index a_end;
  Index b;
  Index b_end;
  Index to;
};

/// What a GPU's thread merges, and its group.
inline constexpr Index thread_merge = 8;
inline constexpr Index gpu_merge = thread_merge * lane_count;

using MergeKernel = Kernel<Side::any, Index[gpu_merge]>;

/// Writes the results from `first` to `end`, in a tile of `tile`. `merge_at(at)` gives a merge that has the result
/// `at`. A GPU's threads note where each result comes from, so that neighbours then write neighbouring places.
void merge_tile(const MergeKernel::Tile& group, Index first, Index end, Index tile, const auto& merge_at,
                const auto& before, const auto& move) {
  const auto merge_some = [&](Index at, Index length, const auto& write) {
    for (const Index stop = std::min(at + length, end); at < stop;) {
      Merge part = merge_at(at);
      part.narrow(at, length, before);
      part.run(before, write);
      at += part.size();
    }
  };
  if (!on_gpu()) {
    merge_some(first, tile, move);
    return;
  }
  group.for_each(lane_count, [&](Index thread) {
    merge_some(first + (thread * thread_merge), thread_merge,
               [&](Index to, Index from) { group.local()[to - first] = from; });
  });
  group.for_each(end - first, [&](Index i) { move(first + i, group.local()[i]); });
}

/// A sort of keys alone has these as its values.
struct Nothing {};

/// Merges runs of `width` so many `rounds`, from side to side. With several rounds, each tile keeps to itself. `cuts`,
/// if not null, has each tile's merge.
template <class Less>
struct MergeRuns : MergeKernel {
  static constexpr const char* name = "merge_runs";

  template <class K, class V>
  void operator()(const Tile& group, Index size, Index tile, Index width, unsigned rounds, const Merge* cuts, K* keys,
                  V* values, K* to_keys, V* to_values) const {
    const Index first = group.index * tile;
    const Index end = std::min(first + tile, size);
    const bool own = width == 1;
    for (; first < size && rounds != 0; --rounds, width *= 2) {
      const auto merge_at = [&](Index at) {
        return cuts != nullptr        ? cuts[group.index]
               : own && width >= tile ? Merge{first, end, end, end, first}
                                      : Merge::of_runs(at, width, size);
      };
      merge_tile(
          group, first, end, tile, merge_at,
          [=, this](Index b, Index a) {
            return static_cast<bool>(less(std::as_const(keys[b]), std::as_const(keys[a])));
          },
          [=](Index to, Index from) {
            put(to_keys[to], keys[from]);
            if constexpr (!std::same_as<V, Nothing>) {
              put(to_values[to], values[from]);
            }
          });
      std::swap(keys, to_keys);
      std::swap(values, to_values);
    }
  }

  Less less;
};

/// The second input's elements are numbered on from the first's.
template <class Less>
struct MergeInputs : MergeKernel {
  static constexpr const char* name = "merge";

  auto before(Index size, const auto& first, const auto& second) const {
    return [=, this](Index b, Index a) { return static_cast<bool>(less(second[b - size], first[a])); };
  }

  template <class First, class Second, class T>
  void operator()(const Tile& group, Index size, Index most, const Index* count, First first, Second second, Index tile,
                  const Merge* cuts, T* out) const {
    const Index total = size + size_in(most, count);
    const auto move = [=](Index to, Index from) {
      if constexpr (std::is_pointer_v<First> && std::same_as<First, Second>) {  // with no branch
        put(out[to], (from < size ? first : second)[from - pick(from < size, 0, size)]);
      } else if (from < size) {
        put(out[to], first[from]);
      } else {
        put(out[to], second[from - size]);
      }
    };
    if (const Index start = group.index * tile; start < total) {
      const auto merge_at = [&](Index /*at*/) {
        return cuts != nullptr ? cuts[group.index] : Merge{0, size, size, total, 0};
      };
      merge_tile(group, start, std::min(start + tile, total), tile, merge_at, before(size, first, second), move);
    }
  }

  Less less;
};

}  // namespace hetero::detail::algorithm
