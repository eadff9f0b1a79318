// The host's sums of stored integers. Any order gives the same, so a vector's lanes add up their neighbours.
#pragma once

#include <array>
#include <hetero/algorithm/detail/chain.hpp>
#include <hetero/algorithm/detail/sequence.hpp>
#include <hetero/detail/backend/member_loop.hpp>
#include <hetero/detail/memory/streaming.hpp>
#include <memory>
#include <numeric>

namespace hetero::detail::algorithm {

template <std::unsigned_integral T>
class IntegerScan final : public Job {
 public:
  struct Starter {
    static constexpr const char* name = "scan";
    static constexpr Side side = Side::host;

    std::unique_ptr<Job> operator()(Team /*team*/, Index most, const Index* count, const T* in, T* out, T start,
                                    bool inclusive) const {
      return std::make_unique<IntegerScan>(size_in(most, count), in, out, start, inclusive);
    }
  };

  IntegerScan(Index size, const T* in, T* out, T start, bool inclusive) noexcept
      : size_{size}, in_{in}, out_{out}, inclusive_{inclusive}, chain_{0, 0, false, start} {}

  // NOLINTNEXTLINE(portability-template-virtual-member-function): it is valid for every `T`
  Loop next() override { return wide_loop<&IntegerScan::run>(*this, std::exchange(left_, 0)); }

 private:
  static constexpr Index items = chunk_items<T>;

  void run(std::size_t begin, std::size_t end) noexcept {
    for (; begin != end; ++begin) {
      Turn turn{&chain_};
      const Index count = std::min(items, size_ - (turn.chunk * items));
      T sum = total(turn.chunk * items, count);
      turn.take([&](T& before) { sum = std::exchange(before, before + sum); });
      finish(turn.chunk * items, count, sum);
    }
  }

  T total(std::size_t first, std::size_t count) const noexcept {
    // At -O2, GCC does not find a loop with one sum worth vectorising.
    std::array<T, 64> sums{};
    for (std::size_t done = 0; done < count; done += sums.size()) {
      vector_loop(std::min(sums.size(), count - done),
                  [&sums, values = in_ + first + done](Index i) { sums[i] += values[i]; });
    }
    return std::accumulate(sums.begin(), sums.end(), T{0});
  }

  void finish(std::size_t first, std::size_t count, T sum) const noexcept {
    const auto one_by_one = [&](std::size_t end) {
      for (; first < end; ++first) {
        const T value = in_[first];
        out_[first] = inclusive_ ? sum + value : sum;
        sum += value;
      }
    };
    const std::size_t end = first + count;
    one_by_one(std::min(end, first + (bytes_to_next_line(reinterpret_cast<std::byte*>(out_ + first)) / sizeof(T))));
    if (const std::size_t whole = (end - first) & ~((cache_line / sizeof(T)) - 1); has_wide_vectors()) {
      sum = scan_wide(out_ + first, in_ + first, whole, sum);
      first += whole;
    }
    one_by_one(end);
  }

  /// `to` is aligned, and `count` is whole cache lines.
  HETERO_DETAIL_WIDE T scan_wide(T* to, const T* from, std::size_t count, T start) const noexcept {
    using Vector [[gnu::vector_size(32)]] = T;
    constexpr Vector zero{};
    const Vector own = inclusive_ ? zero : ~zero;
    const bool streams = in_ != out_ && should_stream(2 * size_ * sizeof(T));  // in place, the lines are cached already
    Vector sum = zero + start;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < count; i += sizeof(Vector) / sizeof(T)) {
      Vector values;
      std::memcpy(&values, from + i, sizeof values);
      Vector through = values;
      Vector total;
      if constexpr (sizeof(T) == 4) {
        through += __builtin_shufflevector(through, zero, 8, 0, 1, 2, 12, 4, 5, 6);
        through += __builtin_shufflevector(through, zero, 8, 9, 0, 1, 12, 13, 4, 5);
        through +=
            __builtin_shufflevector(through, through, 3, 3, 3, 3, 3, 3, 3, 3) & Vector{0, 0, 0, 0, ~0U, ~0U, ~0U, ~0U};
        total = __builtin_shufflevector(through, through, 7, 7, 7, 7, 7, 7, 7, 7);
      } else {
        through += __builtin_shufflevector(through, zero, 4, 0, 6, 2);
        through += __builtin_shufflevector(through, zero, 4, 5, 1, 1);
        total = __builtin_shufflevector(through, through, 3, 3, 3, 3);
      }
      const Vector result = sum + through - (values & own);
      sum += total;
      if (streams) {
        stream_lines(reinterpret_cast<std::byte*>(to + i), reinterpret_cast<const std::byte*>(&result), sizeof result);
      } else {
        std::memcpy(to + i, &result, sizeof result);
      }
    }
    if (streams) {
      end_streaming();
    }
    return sum[0];
  }

  Index size_;
  const T* in_;
  T* out_;
  bool inclusive_;
  Index left_ = divide_up(size_, items);  // the chunks that no loop has been given
  alignas(cache_line) Chain<T> chain_;
};

}  // namespace hetero::detail::algorithm
