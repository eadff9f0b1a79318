// Chooses how to sort, and launches the radix sorts. The operands have been checked.
#pragma once

#include <cmath>
#include <hetero/algorithm/detail/host_sort.hpp>
#include <hetero/algorithm/detail/merges.hpp>
#include <hetero/algorithm/detail/scans.hpp>
#include <tuple>

namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): see launcher.hpp

/// By the lowest `bytes` of the keys. An even number of passes leaves the result where it began.
template <Backend B, class Key>
void sort_by_tiles(Launcher<B>& launcher, const Size& size, Sequence<Key*> keys, Column values, KeyOrder<Key> order,
                   unsigned bytes) {
  SortPass<Key> pass{divide_up(size.most, SortPass<Key>::items), order, Phase::results, 0};
  const Index tiles = pass.tiles;
  pass.phase = tiles <= 1                                                   ? Phase::only
               : launcher.groups_may_wait() && size.most >> count_bits == 0 ? Phase::single
                                                                            : pass.phase;
  auto spare_keys = launcher.template scratch<Key>(size.most);
  Column spare_values = launcher.template scratch<Byte>(values.bytes.size).memory[0];
  const auto table = launcher.template scratch<std::uint64_t>(pass.phase == Phase::results ? tiles * digits : 0);
  const auto words = launcher.template scratch<std::uint32_t>(pass.phase == Phase::single ? pass.states_at(tiles) : 0);
  const unsigned unit = unit_for(spare_values, values);
  const SortValues shape{unit, values.bytes.size != 0 ? values.element / unit : 0};
  const auto count = [&](Index groups, Phase phase) {
    launcher.launch(groups, CountDigits<Key>{}, size, SortPass<Key>{tiles, order, phase, pass.byte}, keys.read_only(),
                    table, words);
  };
  launcher.begin_batch();
  if (pass.phase == Phase::single) {
    count(1, Phase::clear);
    count(divide_up(tiles, pass.span), Phase::single);
  }
  for (; pass.byte < round_up(bytes, 2); ++pass.byte) {
    if (pass.phase == Phase::results) {
      count(tiles, Phase::results);
      using Scan = ScanTiles<const std::uint64_t*, std::uint64_t, Add>;
      launcher.with_scratch([&] {
        launch_phases<std::uint64_t, Scan::Adder>(launcher, Scan{}, table.size, table, table, std::uint64_t{0}, false);
      });
    }
    launcher.launch(tiles, MoveByDigit<Key>{}, size, pass, keys.read_only(), spare_keys, table, words,
                    values.as<const Byte>(), spare_values.as<Byte>(), shape);
    std::swap(keys, spare_keys);
    std::swap(values, spare_values);
  }
}

template <auto Order, Backend B, class Key, class V>
void radix_sort(Launcher<B>& launcher, const Size& size, const Sequence<Key*>& keys, const Sequence<V*>& values,
                unsigned bytes = sizeof(Key)) {
  const auto on_host = [&](auto& same) {
    using Job = SortJob<Key, Order, std::same_as<V, Nothing> ? 0 : sizeof(V)>;
    const auto spare_keys = same.template scratch<Key>(size.most);
    const auto spare_values = same.template scratch<Byte>(values.memory[0].bytes.size);
    same.launch(size.most != 0 ? 1 : 0, typename Job::Starter{}, size, keys, values.memory[0].template as<Byte>(),
                spare_keys, spare_values);
  };
  launcher.choose(on_host, [&](auto& same) { sort_by_tiles(same, size, keys, values.memory[0], Order, bytes); });
}

/// Sorts `moved` by `key` of each of `items`, which is an unsigned number of so many `Bytes`.
template <unsigned Bytes, Backend B, class T, class V, class KeyOf>
void sort_by_word(Launcher<B>& launcher, const Size& size, const Sequence<T*>& items, const Sequence<V*>& moved,
                  const KeyOf& key) {
  using Key = std::conditional_t<(Bytes > 4), std::uint64_t, std::uint32_t>;
  launcher.begin_batch();
  launcher.with_scratch([&] {
    const auto keys = launcher.template scratch<Key>(size.most);
    launcher.each(
        size, [key](Index i, const T* from, Key* to) { to[i] = static_cast<Key>(key(from[i])); }, items.read_only(),
        keys);
    radix_sort<KeyOrder<Key>{}>(launcher, size, keys, moved, Bytes);
  });
}

template <Backend B, class K, class V, class Less>
void sort(Launcher<B>& launcher, const Size& size, const Sequence<K*>& keys, const Sequence<V*>& values,
          const Less& less) {
  static constexpr Direction way = direction<K, Less>;
  if constexpr (!way.known) {
    launcher.with_scratch([&] { merge_sort(launcher, size, keys, values, less); });
  } else if constexpr (WideNumber<K>) {
    radix_sort<order_of<K>(way.reversed, way.zeros_equal)>(launcher, size, keys.template as<BitsOf<K>>(), values);
  } else {
    const auto key = [](K number) { return ordered(number) ^ (way.reversed ? (1U << (8 * sizeof(K))) - 1 : 0); };
    if constexpr (!std::same_as<V, Nothing>) {
      sort_by_word<sizeof(K)>(launcher, size, keys, values, key);
    }
    sort_by_word<sizeof(K)>(launcher, size, keys, keys, key);
  }
}

inline Sequence<Nothing*> no_values() noexcept { return {}; }

template <class T>
concept Field = Number<T> || std::is_enum_v<T>;

/// A key's fields, from the most significant.
template <class Key>
auto fields_of(const Key& key) noexcept {
  const auto number = []<class T>(const T& field) -> auto {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<std::underlying_type_t<T>>(field);
    } else {
      return field;
    }
  };
  if constexpr (Field<Key>) {
    return std::tuple{number(key)};
  } else {
    return std::apply([&](const auto&... each) { return std::tuple{number(each)...}; }, key);
  }
}

template <class Key, std::size_t... N>
constexpr bool has_fields(std::index_sequence<N...> /*each*/) noexcept {
  return sizeof...(N) != 0 && (Field<std::remove_cvref_t<std::tuple_element_t<N, Key>>> && ...);
}

template <class Key>
concept RadixKey =
    // NOLINTNEXTLINE(modernize-type-traits): that form is an error for a type that is no tuple
    Field<Key> || requires { requires has_fields<Key>(std::make_index_sequence<std::tuple_size<Key>::value>{}); };

/// Sorts by the fields before `End`: first by as many of the last as fit a word.
template <class Fields, std::size_t End, std::size_t Begin = End - 1, Backend B, class T, class KeyOf>
void sort_by_fields(Launcher<B>& launcher, const Size& size, const Sequence<T*>& items, const KeyOf& key) {
  constexpr auto bytes = []<std::size_t... N>(std::size_t begin, std::index_sequence<N...> /*each*/) {
    return (0U + ... + (N >= begin ? unsigned{sizeof(std::tuple_element_t<N, Fields>)} : 0U));
  };
  constexpr std::make_index_sequence<End> each;
  if constexpr (Begin != 0 && bytes(Begin - 1, each) <= 8) {
    sort_by_fields<Fields, End, Begin - 1>(launcher, size, items, key);
  } else {
    sort_by_word<bytes(Begin, each)>(launcher, size, items, items, [key](const T& item) {
      std::uint64_t word = 0;
      std::size_t place = 0;
      const auto pack = [&](auto field) {
        word = place >= Begin && place < End ? (word << (8 * sizeof field % 64)) | ordered(field) : word;
        ++place;
      };
      std::apply([&](auto... field) { (pack(field), ...); }, fields_of(std::invoke(key, item)));
      return word;
    });
    if constexpr (Begin != 0) {
      sort_by_fields<Fields, Begin>(launcher, size, items, key);
    }
  }
}

/// The greatest `k` of a sample are no greater than those of all, so only what reaches the least of them is sorted.
template <Backend B, class Out, AnySequence In, class Less>
void top_k(Launcher<B>& launcher, const Sequence<Out*>& out, const In& in, const Less& less) {
  using T = typename In::Value;
  const Size size = launcher.size_of(in);
  const Index k = out.size.most;
  const Index samples =
      size.most / 16 > k ? static_cast<Index>(std::sqrt(static_cast<double>(size.most) * static_cast<double>(k))) : 0;
  const auto best = launcher.template scratch<T>(size.most);
  const auto sample = launcher.template scratch<T>(samples);
  const auto kept = launcher.template scratch<Index>(1);
  const Size candidates{size.most, kept.memory[0]};
  const auto take = [k, samples](Index i, Index most, const Index* count, const auto& from, T* to) {
    const Index all = size_in(most, count);
    if (k > all) {
      fail_index("top_k's out has % elements, and its input only %", k, all);
    }
    if (i < samples) {
      put(to[i], from[i * (all / samples)]);
    }
  };
  const auto reaches = [less, k, samples](const auto& from, Index at, Index all, const Byte* sorted) {
    return samples == 0 || all < samples || !less(from[at], reinterpret_cast<const T*>(sorted)[k - 1]);
  };
  launcher.begin_batch();
  launcher.each({std::max<Index>(samples, 1)}, take, size.most, size.on_device(), in, sample);
  algorithm::sort(launcher, sample.size, sample, no_values(), Reversed<Less>{less});
  algorithm::select(launcher, size, best, kept, in, reaches, sample.memory[0]);
  algorithm::sort(launcher, candidates, best, no_values(), Reversed<Less>{less});
  // A comparator that is no order may leave too few.
  const auto give = [](Index i, const Index* count, const T* sorted, const auto& from, Out* to) {
    if (i < *count) {
      put(to[i], sorted[i]);
    } else {
      put(to[i], from[i]);
    }
  };
  launcher.each(out.size, give, kept.read_only(), best.read_only(), in, out);
}

}  // namespace
}  // namespace hetero::detail::algorithm
