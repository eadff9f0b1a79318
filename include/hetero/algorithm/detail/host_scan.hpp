// The host's scans, selections and sums by key. A group does a chunk, on one thread. gpu_scan.hpp has their twins.
#pragma once

#include <hetero/algorithm/detail/chain.hpp>
#include <hetero/algorithm/detail/sums.hpp>

namespace hetero::detail::algorithm {

template <class T, class Op>
struct ScanChunks : Kernel<Side::host> {
  using Adder = Monoid<T, Op>;
  using Sum = typename Adder::Sum;
  using State = TileSums<Sum>;
  static constexpr const char* name = "scan";
  static constexpr Index items = chunk_items<T>;

  template <class In>
  void operator()(const Tile& group, Index size, Chain<State>* chain, In in, T* out, Sum start, bool inclusive) const {
    // The sums within each row wait here; or else in `out`, to which single stores are slow.
    constexpr bool staged = sizeof(T) <= 32;
    alignas(cache_line) alignas(T) std::byte stage[staged ? items * sizeof(T) : 1];
    const auto cells = [&](Index at) { return staged ? reinterpret_cast<T*>(stage) + (at % items) : out + at; };
    const auto load = [&](Index first, Index count) {
      item_loop(count, [&, to = cells(first)](Index i) { to[i] = static_cast<T>(in[first + i]); });
    };
    const auto scan_row = [&](Index at, Index length) {
      T* row = cells(at);
      const auto walk = [&](bool own) {
        T sum = add.value(add(Sum{}, row[0]));
        row[0] = sum;
        if constexpr (std::same_as<Op, Add>) {
          row[0] = own ? sum : T{};
        }
#pragma GCC unroll 16
        for (Index k = 1; k < length; ++k) {
          const T before = std::exchange(sum, static_cast<T>(add.op(sum, row[k])));
          row[k] = own ? sum : before;
        }
        return Sum{sum};
      };
      return inclusive ? walk(true) : walk(false);
    };
    const auto finish = [&](Index at, Index length, Sum tile, Sum row) {
      const auto write = [&](const auto& result) {
        item_loop(length, [result, to = out + at, sums = cells(at)](Index k) { to[k] = result(sums[k]); });
      };
      if constexpr (std::same_as<Op, Add>) {
        write([=, plus = add](const T& sum) { return canonical(plus(start, plus(tile, plus(row, sum)))); });
      } else if (inclusive && tile && row) {  // as nearly all are, with no test for each
        write([op = add.op, a = *tile, b = *row](const T& sum) {
          return canonical(static_cast<T>(op(a, static_cast<T>(op(b, sum)))));
        });
      } else {
        for (Index k = 0; k < length; ++k) {
          out[at + k] = Adder::result(add(start, add(tile, add(row, inclusive || k != 0 ? Sum{cells(at)[k]} : Sum{}))));
        }
      }
    };
    scan_chunk<items>(group.index, size, chain, add, load, scan_row, finish);
  }

  Adder add;
};

/// A byte for each item of a chunk, and zeros to the end of the last row.
template <Index Items>
struct ChunkMarks {
  template <std::predicate<Index> Test>
  void set(Index count, const Test& test) {
    item_loop(count, [&](Index i) { at[i] = test(i) ? 1 : 0; });
    std::memset(at + count, 0, row_items);
  }

  bool any_in_row(Index first) const noexcept {
    std::uint64_t halves[2];
    std::memcpy(halves, at + first, sizeof halves);
    return (halves[0] | halves[1]) != 0;
  }

  alignas(cache_line) Byte at[Items + row_items];
};

template <class T, class Keep>
struct SelectChunks : Kernel<Side::host> {
  using State = Index;
  static constexpr const char* name = "select";
  static constexpr Index items = chunk_items<T>;

  template <class In>
  void operator()(const Tile& group, Index size, Chain<State>* chain, In in, const Byte* extra, T* out, Index* count,
                  bool rest) const {
    if (group.index != 0 && group.index * items >= size) {
      return;
    }
    Turn turn{chain};
    const Index first = turn.chunk * items;
    const Index length = std::min(items, size - first);
    ChunkMarks<items> marks;
    marks.set(length, [&](Index i) { return keep(in, first + i, size, extra) != rest; });
    std::uint16_t own = 0;
    vector_loop(length, [&](Index i) { own = static_cast<std::uint16_t>(own + marks.at[i]); });
    Index to = 0;
    if (!turn.take([&](Index& sum) { to = std::exchange(sum, sum + own) + (rest ? *count : 0); })) {
      return;
    }
    // A predicate that changes its mind could fill more than there is.
    const Index end = std::min(to + own, size);
    Index i = 0;
    // With no branch, this writes each element, and moves on if that is kept. So it stops short of the next chunk's
    // places.
    for (; sizeof(T) <= cache_line && to + row_items <= end; i += row_items) {
      if (marks.any_in_row(i)) {
#pragma GCC unroll 16
        for (Index k = 0; k < row_items; ++k) {
          const Index kept = marks.at[i + k];
          put(out[to], in[first + i + k]);
          to += kept;
        }
      }
    }
    for (; to < end; i += i % row_items == 0 && !marks.any_in_row(i) ? row_items : 1) {
      if (marks.at[i] != 0) {
        put(out[to++], in[first + i]);
      }
    }
    if (first + length == size && !rest) {
      *count = end;
    }
  }

  Keep keep;
};

template <class T, class Op>
struct RunChunks : Kernel<Side::host> {
  using Values = Monoid<T, Op>;
  using Adder = AddRuns<Values>;
  using Sum = typename Adder::Sum;
  using State = TileSums<Sum>;
  static constexpr const char* name = "reduce_by_key";
  static constexpr Index items = chunk_items<T>;

  template <class Keys, class In, class Key>
  void operator()(const Tile& group, Index size, Chain<State>* chain, Keys keys, In in, Key* out_keys, T* out,
                  Index* count) const {
    if (size == 0 && group.index == 0) {
      *count = 0;
    }
    ChunkMarks<items> ends;
    const auto load = [&](Index first, Index length) {
      const bool last = first + length == size;
      ends.set(length - (last ? 1 : 0), [&](Index i) { return !Equal{}(keys[first + i], keys[first + i + 1]); });
      ends.at[length - 1] = last ? 1 : ends.at[length - 1];
    };
    const auto walk = [&](Index at, Index length, const auto& at_end) {
      Sum own{};
      for (Index k = 0; k < length; ++k) {
        own.open = add.add(own.open, Values::of(in[at + k]));
        if (ends.at[(at % items) + k] != 0) {
          at_end(at + k, own);
          own = {own.ended + 1, {}};
        }
      }
      return own;
    };
    const auto scan_row = [&](Index at, Index length) {
      if (ends.any_in_row(at % items)) {
        return walk(at, length, [](Index /*end*/, const Sum& /*own*/) {});
      }
      Sum own{};
#pragma GCC unroll 16
      for (Index k = 0; k < length; ++k) {
        own.open = add.add(own.open, Values::of(in[at + k]));
      }
      return own;
    };
    const auto finish = [&](Index at, Index length, const Sum& tile, const Sum& row) {
      if (ends.any_in_row(at % items)) {
        walk(at, length, [&](Index end, const Sum& own) {
          const Sum run = add(tile, add(row, own));
          out[run.ended] = Values::result(run.open);
          end_run(run.ended, end, size, keys, out_keys, count);
        });
      }
    };
    scan_chunk<items>(group.index, size, chain, add, load, scan_row, finish);
  }

  Adder add;
};

}  // namespace hetero::detail::algorithm
