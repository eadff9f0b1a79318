// The launches of a merge, and of a merge sort. Their operands have been checked.
#pragma once

#include <bit>
#include <hetero/algorithm/detail/launcher.hpp>
#include <hetero/algorithm/detail/merge_tiles.hpp>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

/// The host's tiles have up to `bytes`, as far as that leaves its threads enough of them.
template <Backend B>
Index merge_tile_for(const Launcher<B>& launcher, Index size, Index element, Index bytes) noexcept {
  const Index share = std::min(size / (4 * launcher.threads()), bytes / element);
  return launcher.on_host() ? std::bit_floor(std::max<Index>(share, 1024)) : gpu_merge;
}

/// A GPU finds each tile's merge in a launch of its own, as `cut(at, args...)`, since a search takes one thread long.
template <Backend B, class Cut, class... Args>
Sequence<const Merge*> find_cuts(Launcher<B>& launcher, Index tiles, const Cut& cut, const Args&... args) {
  const auto cuts = launcher.template scratch<Merge>(launcher.on_host() ? 0 : tiles);
  if constexpr (InternalsOf<B>::gpu_kernels) {
    if (!launcher.on_host()) {
      launcher.begin_batch();
      const auto find = [cut](Index i, Merge* all, const auto&... given) { all[i] = cut(i * gpu_merge, given...); };
      launcher.template each<Side::gpu>({tiles}, find, cuts, args...);
    }
  }
  return cuts.read_only();
}

template <Backend B, class K, class V, class Less>
void merge_sort(Launcher<B>& launcher, const Size& size, Sequence<K*> keys, Sequence<V*> values, const Less& less) {
  // The first rounds stay in a core's own cache, and the next in the one that cores share.
  const Index first_tile = merge_tile_for(launcher, size.most, sizeof(K) + sizeof(V), 256 * kib);
  const Index tile = merge_tile_for(launcher, size.most, sizeof(K) + sizeof(V), 5 * mib);
  const Index tiles = divide_up(size.most, tile);
  auto spare_keys = launcher.template scratch<K>(size.most);
  auto spare_values = launcher.template scratch<V>(values.size.most);
  const auto merge = [&](Index length, Index width, unsigned rounds, const Sequence<const Merge*>& cuts) {
    launcher.launch(divide_up(size.most, length), MergeRuns<Less>{{}, less}, size, length, width, rounds, cuts, keys,
                    values, spare_keys, spare_values);
    if (rounds % 2 != 0) {
      std::swap(keys, spare_keys);
      std::swap(values, spare_values);
    }
  };
  const auto cut = [less](Index at, Index most, const Index* count, Index width, const K* all) {
    Merge part = at < size_in(most, count) ? Merge::of_runs(at, width, size_in(most, count)) : Merge{};
    part.narrow(at, gpu_merge, [&](Index b, Index a) { return less(all[b], all[a]); });
    return part;
  };
  const auto halvings = [](Index count) {
    return static_cast<unsigned>(std::bit_width(std::max<Index>(count, 1) - 1));
  };
  if (size.most > first_tile) {
    launcher.begin_batch();
  }
  // An even number of rounds in all leaves the result where it began.
  const Sequence<const Merge*> no_cuts{};
  merge(first_tile, 1, halvings(std::min(first_tile, size.most)) + (halvings(size.most) % 2), no_cuts);
  if (tile != first_tile) {
    merge(tile, first_tile, halvings(tile / first_tile), no_cuts);
  }
  for (Index width = tile; width < size.most; width *= 2) {
    launcher.with_scratch([&] {
      merge(tile, width, 1, find_cuts(launcher, tiles, cut, size.most, size.on_device(), width, keys.read_only()));
    });
  }
}

template <Backend B, class T, AnySequence First, AnySequence Second, class Less>
void merge(Launcher<B>& launcher, const Sequence<T*>& out, const First& a, const Second& b, const Less& less) {
  const Size of_a = launcher.size_of(a);
  const Size of_b = launcher.size_of(b);
  const Index tile = merge_tile_for(launcher, out.size.most, sizeof(T), 256 * kib);
  const Index tiles = divide_up(out.size.most, tile);
  const MergeInputs<Less> kernel{{}, less};
  const auto cut = [kernel](Index at, Index most_a, const Index* count_a, Index most_b, const Index* count_b,
                            const auto& first, const auto& second) {
    const Index size = size_in(most_a, count_a);
    Merge part{0, size, size, size + size_in(most_b, count_b), 0};
    part.narrow(at, gpu_merge, kernel.before(size, first, second));
    return part;
  };
  const auto cuts =
      find_cuts(launcher, tiles > 1 ? tiles : 0, cut, of_a.most, of_a.on_device(), of_b.most, of_b.on_device(), a, b);
  launcher.launch(tiles, kernel, of_a, of_b.most, of_b.on_device(), a, b, tile, cuts, out);
}

}  // namespace
}  // namespace hetero::detail::algorithm
