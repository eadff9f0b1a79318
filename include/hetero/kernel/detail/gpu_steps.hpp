// A group's steps on a GPU, where each lane is a thread.
//
// A function here that comes to a barrier calls the user's code only through one that does not, and from all threads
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
  /// Of local memory, through which threads pass each other values of any size, a part at a time.
  static constexpr Index exchange_words = 4;
  static constexpr Index exchange_bytes = lane_count * exchange_words * sizeof(std::uint32_t);

  static Index lane() noexcept { return thread_index(0) % lane_count; }

  /// Calls `f` for this thread's share of the indices below `count`. Neighbours take neighbouring ones.
  template <std::invocable<Index> F>
  static void share(Index count, const F& f) {
    for (Index first = 0; first < count; first += lane_count) {
      if (first + lane() < count) {
        f(first + lane());
      }
    }
  }

  template <AnyIndex Item, std::invocable<Item> F>
  static void each(const Index3& size, const F& f) {
    begin();
    share(size.x * size.y * size.z, [&](Index number) { f(item_at<Item>(number, size)); });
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

  template <Summable T, std::invocable<Index> F, std::invocable<Index, T> Store>
  static T scan(Index count, const F& f, const Store& store) {
    T total{};
    begin();
    for (Index first = 0; first < count; first += lane_count) {
      T value{};
      only_if(first + lane() < count, [&] { value = f(first + lane()); });
      scan_lanes(value, total);
      only_if(first + lane() < count, [&] { store(first + lane(), canonical(value)); });
    }
    end();
    return total;
  }

  /// Folds the values of the first `used` lanes by halves, and gives the result to all. It passes a barrier.
  template <class T, Combines<T> Op>
  static T fold_lanes(const T& value, Index used, const Op& op) {
    if (!has_shuffles()) {
      const T column = fold_gathered<lane_count / row_items>(value, lane() % row_items, row_items, used, op);
      return fold_gathered<row_items>(column, 0, 1, used, op);
    }
    // Every sub-group does the whole of it, which saves a barrier.
    const Index place = lane() % sub_group;
    T result = fold_gathered<lane_count / sub_group>(value, place, sub_group, used, op);
#pragma unroll
    for (Index half = sub_group / 2; half != 0; half /= 2) {
      const T other = shuffle(result, place + half);
      only_if(place < half && place + half < used, [&] { result = static_cast<T>(op(result, other)); });
    }
    return shuffle(result, 0);
  }

  template <std::invocable F>
  static void only_if(bool condition, const F& f) {
    if (condition) {
      f();
    }
  }

 private:
  static constexpr Index sub_group = 32;

  static std::uint32_t* exchange() noexcept { return reinterpret_cast<std::uint32_t*>(local_memory()); }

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

  /// Gives each thread the values of the lanes `first`, `first + stride` and so on.
  template <Index Count, class T>
  static void gather(T (&values)[Count], const T& value, Index first, Index stride) {
    Words<T> own{};
    Words<T> found[Count];
    __builtin_memcpy(&own, &value, sizeof value);
    for (Index done = 0; done < own.count; done += exchange_words) {
      const Index part = own.count - done < exchange_words ? own.count - done : exchange_words;
      for (Index word = 0; word < part; ++word) {
        exchange()[(word * lane_count) + lane()] = own.at[done + word];
      }
      barrier();
      for (Index k = 0; k < Count; ++k) {
        for (Index word = 0; word < part; ++word) {
          found[k].at[done + word] = exchange()[(word * lane_count) + first + (k * stride)];
        }
      }
      barrier();
    }
    for (Index k = 0; k < Count; ++k) {
      __builtin_memcpy(&values[k], &found[k], sizeof value);
    }
  }

  template <Index Count, class T, Combines<T> Op>
  static T fold_gathered(const T& value, Index first, Index stride, Index used, const Op& op) {
    T values[Count];
    gather(values, value, first, stride);
    only_if(true, [&] {
      for (Index k = Count - 1, half = Count / 2; k != 0; half = k == half ? half / 2 : half, --k) {
        if (first + (k * stride) < used) {
          values[k - half] = static_cast<T>(op(values[k - half], values[k]));
        }
      }
    });
    return values[0];
  }

  /// Adds `values` to `total` in order, and gives what that was before the one at `place`.
  template <Index Count, Summable T>
  static T add_up(const T (&values)[Count], Index place, T& total) {
    T before = total;
    for (Index k = 0; k < Count; ++k) {
      before = k == place ? total : before;
      total = Add{}(total, values[k]);
    }
    return before;
  }

  /// Replaces `value` with the sum of `total` and the earlier lanes' values, and adds them all to `total`.
  template <Summable T>
  static void scan_lanes(T& value, T& total) {
    if constexpr (std::integral<T>) {  // any order gives their sum
      if (has_shuffles()) {
        scan_by_shuffles(value, total);
        return;
      }
    }
    T values[row_items];
    T row_total{};
    gather(values, value, lane() / row_items * row_items, 1);
    const T in_row = add_up(values, lane() % row_items, row_total);
    gather(values, row_total, 0, row_items);
    value = Add{}(add_up(values, lane() / row_items, total), in_row);
  }

  template <std::integral T>
  static void scan_by_shuffles(T& value, T& total) {
    const Index place = lane() % sub_group;
    T through = value;
#pragma unroll
    for (Index distance = 1; distance < sub_group; distance *= 2) {
      const T earlier = shuffle(through, place - distance);
      through = place >= distance ? Add{}(earlier, through) : through;
    }
    T totals[lane_count / sub_group];
    gather(totals, through, sub_group - 1, sub_group);
    const T before = shuffle(through, place - 1);
    value = Add{}(add_up(totals, lane() / sub_group, total), place != 0 ? before : T{});
  }

  /// The value of the thread at `place`, modulo 32, in this one's sub-group.
  template <class T>
  static T shuffle(T value, Index place) {
    Words<T> words{};
    __builtin_memcpy(&words, &value, sizeof value);
    for (std::uint32_t& word : words.at) {
      word = shuffle_word(word, static_cast<std::uint32_t>(place));
    }
    __builtin_memcpy(&value, &words, sizeof value);
    return value;
  }
};

}  // namespace hetero::detail

#endif
