// A group's steps on a GPU, where each lane is a thread.
//
// A function here that meets other threads calls the user's code only through one that does not, and from all threads
// alike. After a failed assertion, tools/kernelc/failures.hpp can then end the whole group there.
#pragma once

#if defined(HETERO_DETAIL_KERNELC)

#include <concepts>
#include <cstdint>
#include <hetero/kernel/detail/builtins.hpp>
#include <hetero/kernel/detail/order.hpp>

namespace hetero::detail {

class GpuSteps {
 public:
  static Index lane() noexcept { return thread_index(0) % lane_count; }

  /// Calls `f` for this thread's share of the indices below `count`. Neighbours take neighbouring ones.
  template <std::invocable<Index> F>
  static void share(Index count, const F& f) {
    if (__builtin_constant_p(count) && count % lane_count == 0) {  // all threads have as many, so it can be unrolled
      for (Index first = 0; first != count; first += lane_count) {
        f(first + lane());
      }
    } else {
      for (Index i = lane(); i < count; i += lane_count) {
        f(i);
      }
    }
  }

  /// The same for `count` items of a range of `size`, from number `first`. Only a thread's first item takes divisions.
  template <AnyIndex Item, std::invocable<Item> F>
  static void walk(Index first, Index count, const Index3& size, const F& f) {
    if constexpr (std::same_as<Item, Index>) {
      share(count, [&](Index i) { f(first + i); });
    } else if (count != 0) {
      Item at = item_at<Item>(first + lane(), size);
      const Item stride = item_at<Item>(lane_count, size);
      const auto add = [](Index& digit, Index amount, Index base) -> Index {
        const bool carries = (digit += amount) >= base;
        digit -= carries ? base : 0;
        return carries ? 1 : 0;
      };
      share(count, [&](Index /*number*/) {
        f(Item{at});
        const Index rows = stride.y + add(at.x, stride.x, size.x);
        if constexpr (std::same_as<Item, Index2>) {
          at.y += rows;
        } else {
          at.z += stride.z + add(at.y, rows, size.y);
        }
      });
    }
  }

  template <AnyIndex Item, std::invocable<Item> F>
  static void each(const Index3& size, const F& f) {
    begin();
    walk<Item>(0, size.x * size.y * size.z, size, f);
    end();
  }

  /// `count` is not 0.
  template <class T, Combines<T> Op, std::invocable<Index> F>
  static T reduce(Index count, const Op& op, const F& f) {
    T value{};
    begin();
    share(count, [&](Index i) { value = i < lane_count ? f(i) : static_cast<T>(op(value, f(i))); });
    thread_state().counts = lane() == 0;
    return fold_lanes(value, count, op);
  }

  template <class T, std::invocable<Index> F, std::invocable<Index, T> Store, Combines<T> Op>
  static T scan(Index count, const F& f, const Store& store, const Op& add) {
    T total{};
    begin();
    for (Index first = 0; first < count; first += lane_count) {
      T value{};
      only_if(first + lane() < count, [&] { value = f(first + lane()); });
      scan_lanes(value, total, add);
      only_if(first + lane() < count, [&] { store(first + lane(), canonical(value)); });
    }
    end();
    return total;
  }

  /// Folds the values of the first `used` lanes by halves, and gives the result to all. It passes a barrier.
  template <class T, Combines<T> Op>
  static T fold_lanes(T value, Index used, const Op& op) {
    // Of a pair, the upper lane's result is not needed, and leaving it out would only cost a test.
    const auto take = [&](Index upper, const T& other) {
      only_if(upper < used, [&] { value = static_cast<T>(op(value, other)); });
    };
    // Each sub-group ends with all the last values, and folds them by itself, which saves a barrier.
    const Index width = sub_group_size();
    const Index place = lane() % width;
    if constexpr (sizeof(T) * lane_count <= exchange_bytes) {
      reinterpret_cast<T*>(exchange_memory())[lane()] = value;
      barrier();
      value = width == 32 ? fold_column<32, T>(place, used, op) : fold_column<16, T>(place, used, op);
      barrier();
    } else {
      for (Index half = lane_count / 2; half >= width; half /= 2) {
        take(lane() < half ? lane() + half : used,
             pass<lane_count / 2>(value, lane() / half == 1, lane() % half, lane() % half));
      }
      value = pass<32>(value, lane() < width, lane(), place);
    }
#pragma unroll
    for (Index half = width / 2; half != 0; half /= 2) {
      take(place | half, shuffle(value, place ^ half, width));
    }
    return shuffle(value, 0, width);
  }

  template <std::invocable F>
  static void only_if(bool condition, const F& f) {
    if (condition) {
      f();
    }
  }

 private:
  static Index column() noexcept { return lane() % row_items; }

  template <class T>
  struct Words {
    static constexpr Index count = (sizeof(T) + 3) / 4;
    std::uint32_t at[count];
  };

  /// The first barrier keeps the step from what slower threads still read between the steps.
  static void begin() {
    barrier();
    thread_state().counts = true;
  }

  static void end() {
    thread_state().counts = lane() == 0;
    barrier();
  }

  /// Each thread that `writes` puts its value in the slot `to`, and all get that of the slot `from`.
  template <Index Slots, class T>
  static T pass(T value, bool writes, Index to, Index from) {
    constexpr Index part = exchange_bytes / sizeof(std::uint32_t) / Slots;
    auto* exchange = reinterpret_cast<std::uint32_t*>(exchange_memory());
    Words<T> words{};
    __builtin_memcpy(&words, &value, sizeof value);
#pragma unroll
    for (Index done = 0; done < words.count; done += part) {
#pragma unroll
      for (Index word = 0; word < (words.count < part ? words.count : part) && done + word < words.count; ++word) {
        if (writes) {
          exchange[(word * Slots) + to] = words.at[done + word];
        }
      }
      barrier();
#pragma unroll
      for (Index word = 0; word < (words.count < part ? words.count : part) && done + word < words.count; ++word) {
        words.at[done + word] = exchange[(word * Slots) + from];
      }
      barrier();
    }
    __builtin_memcpy(static_cast<void*>(&value), &words, sizeof value);
    return value;
  }

  /// The lanes `first`, `first + Stride` and so on, from the exchange. Depth first, so that few are held at once.
  template <Index Stride, class T, Combines<T> Op>
  static T fold_column(Index first, Index used, const Op& op) {
    if constexpr (Stride == lane_count) {
      return reinterpret_cast<const T*>(exchange_memory())[first];
    } else {
      T left = fold_column<2 * Stride, T>(first, used, op);
      if (const T right = fold_column<2 * Stride, T>(first + Stride, used, op); first + Stride < used) {
        left = static_cast<T>(op(left, right));
      }
      return left;
    }
  }

  /// Adds the values of this thread's row to `total` in order, and gives what that was before the one at `place`.
  template <class T, Combines<T> Op>
  static T add_row(const T& value, Index place, T& total, const Op& add) {
    T before = total;
    if constexpr (std::integral<T>) {  // any grouping gives their sum
      T through = value;
#pragma unroll
      for (Index distance = 1; distance < row_items; distance *= 2) {
        const T earlier = shuffle(through, (lane() - distance) % row_items);
        through = add(column() >= distance ? earlier : T{}, through);
      }
      const T earlier = shuffle(through, (place - 1) % row_items);
      before = add(total, place != 0 ? earlier : T{});
      total = add(total, shuffle(through, row_items - 1));
    } else {
      for (Index k = 0; k < row_items; ++k) {
        if (k == place) {
          before = total;
        }
        total = add(total, shuffle(value, k));
      }
    }
    return before;
  }

  /// Replaces `value` with the sum of `total` and the earlier lanes' values, and adds them all to `total`.
  template <class T, Combines<T> Op>
  static void scan_lanes(T& value, T& total, const Op& add) {
    const Index row = lane() / row_items;
    T row_total{};
    const T in_row = add_row(value, column(), row_total, add);
    value = add(add_row(pass<row_items>(row_total, column() == 0, row, column()), row, total, add), in_row);
  }

  /// The value of the thread at `place` in this one's row, or in its sub-group.
  template <class T>
  static T shuffle(T value, Index place, Index width = row_items) {
    Words<T> words{};
    __builtin_memcpy(&words, &value, sizeof value);
#pragma unroll
    for (std::uint32_t& word : words.at) {
      word = shuffle_word(word, static_cast<std::uint32_t>(place), static_cast<std::uint32_t>(width));
    }
    __builtin_memcpy(static_cast<void*>(&value), &words, sizeof value);
    return value;
  }
};

}  // namespace hetero::detail

#endif
