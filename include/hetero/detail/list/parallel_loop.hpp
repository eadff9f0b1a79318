// Shares one loop among the threads that join it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// Nothing is known of what an item costs, so each thread times its pieces and sizes the next from that. Workers take
/// pieces from the front and waiting threads from the back, so that a repeated loop finds its data in the same caches.
///
/// The atomics are sequentially consistent. Joining sees what `open` wrote, and `finished` sees what every piece wrote.
class alignas(cache_line) ParallelLoop {
 public:
  /// The previous loop has finished.
  void open(const Loop& loop, std::size_t threads) noexcept {
    loop_ = loop;
    unit_ = std::max(divide_up(loop.count, most_units),
                     loop.count >= loop.grain * threads ? loop.grain : divide_up(loop.count, threads));
    units_ = divide_up(loop.count, unit_);
    threads_ = static_cast<std::uint16_t>(std::min(threads, units_));
    const auto first_piece = static_cast<std::uint32_t>(std::clamp<std::size_t>(units_ / (256 * threads), 1, 32));
    // Relaxed: the store to `team_` publishes them.
    piece_size_.store({.least = 1, .most = first_piece}, std::memory_order_relaxed);
    left_.store({.front = 0, .back = static_cast<std::uint32_t>(units_)}, std::memory_order_relaxed);
    // With neither few items nor very many, one thread first finds out whether the others are worth waking.
    team_.store(
        {.wanted = loop.count < 64 * threads || loop.count >= surely_worth_sharing ? threads_ : std::uint16_t{1},
         .present = 0});
  }

  /// How many threads could work on it now.
  std::size_t wanted() const noexcept { return team_.load().wanted; }

  bool joinable() const noexcept {
    const Team team = team_.load();
    return team.present < team.wanted;
  }

  bool finished() const noexcept {
    const Team team = team_.load();
    return team.wanted == 0 && team.present == 0;
  }

  /// The first exception that a piece of the finished loop threw. Pieces that had not started were skipped.
  std::exception_ptr take_exception() noexcept {
    const std::lock_guard lock{exception_lock_};
    return std::exchange(exception_, nullptr);
  }

  /// Runs pieces until none is left or `stop(pieces run)`. Calls `add_threads` when `wanted` has risen. Returns whether
  /// this call finished the loop.
  template <std::predicate<std::size_t> Stop, std::invocable Recruit>
  bool work(bool from_back, Stop stop, Recruit add_threads) noexcept {
    Team team = team_.load();
    do {
      if (team.present >= team.wanted) {
        return false;
      }
    } while (!team_.compare_exchange_weak(team, {team.wanted, static_cast<std::uint16_t>(team.present + 1)}));

    bool shared = team.wanted == threads_;
    PieceSize limits = piece_size_.load(std::memory_order_relaxed);  // only a hint
    auto started = Clock::now();
    for (std::size_t pieces = 0; !stop(pieces); ++pieces) {
      const auto [begin, size, rest] = claim(from_back, limits);
      if (!run(begin, size) || rest == 0) {
        return leave(true);
      }
      const auto now = Clock::now();
      const std::chrono::nanoseconds took = now - std::exchange(started, now);
      limits = size_after(size, took);
      if (!shared && took >= measurable && rest > worth_sharing * limits.least) {
        shared = true;
        piece_size_.store(limits, std::memory_order_relaxed);  // only a hint
        want_all_threads();
        add_threads();
      }
    }
    return leave(false);
  }

 private:
  static constexpr std::size_t most_units = std::size_t{1} << 31U;
  static constexpr std::size_t worth_sharing = 3;  // times the least piece
  static constexpr std::size_t surely_worth_sharing = 65'536;
  /// Long pieces meet at multiples of this, so that a kernel's vectors do not straddle cache lines.
  static constexpr std::uint32_t aligned_items = 64;

  static constexpr std::chrono::nanoseconds measurable{100};  // less is mostly the clock's own time

  struct alignas(4) Team {
    std::uint16_t wanted;  // 0 once the last piece has been claimed
    std::uint16_t present;
  };

  struct alignas(8) Unclaimed {
    std::uint32_t front;
    std::uint32_t back;
  };

  struct Piece {
    std::size_t begin;
    std::size_t size;
    std::size_t rest;
  };

  struct alignas(8) PieceSize {
    std::uint32_t least;
    std::uint32_t most;
  };

  /// A piece lasts from 1 us, which pays for claiming it, to 100 us, after which other work gets its turn.
  PieceSize size_after(std::size_t size, std::chrono::nanoseconds took) const noexcept {
    // Never over a third: later items may cost far more than the first.
    const auto bounded = [&](std::size_t units) {
      return static_cast<std::uint32_t>(std::clamp<std::size_t>(units, 1, divide_up(units_, 3)));
    };
    if (took < measurable) {
      return {.least = bounded(16 * size), .most = bounded(16 * size)};
    }
    const auto nanoseconds = static_cast<std::size_t>(took.count());
    return {.least = bounded(size * 1'000 / nanoseconds), .most = bounded(size * 100'000 / nanoseconds)};
  }

  Piece claim(bool from_back, const PieceSize& limits) noexcept {
    for (Unclaimed left = left_.load();;) {
      const std::size_t available = left.back - left.front;
      const std::size_t fair = available * 3 / (4 * std::size_t{threads_});
      auto size =
          static_cast<std::uint32_t>(std::min(available, std::clamp<std::size_t>(fair, limits.least, limits.most)));
      if (size >= 4 * aligned_items && size != available) {
        size -= (from_back ? size - left.back : size + left.front) % aligned_items;
      }
      const Unclaimed after =
          from_back ? Unclaimed{left.front, left.back - size} : Unclaimed{left.front + size, left.back};
      if (size == 0 || left_.compare_exchange_weak(left, after)) {
        return {.begin = from_back ? after.back : left.front, .size = size, .rest = available - size};
      }
    }
  }

  bool run(std::size_t begin, std::size_t size) noexcept {
    try {
      if (size != 0) {
        loop_.run(begin * unit_, begin + size == units_ ? loop_.count : (begin + size) * unit_);
      }
      return true;
    } catch (...) {
      left_.store({});
      const std::lock_guard lock{exception_lock_};
      if (!exception_) {
        exception_ = std::current_exception();
      }
      return false;
    }
  }

  void want_all_threads() noexcept {
    Team team = team_.load();
    while (team.wanted != 0 && !team_.compare_exchange_weak(team, {threads_, team.present})) {
    }
  }

  bool leave(bool exhausted) noexcept {
    for (Team team = team_.load();;) {
      const Team after{exhausted ? std::uint16_t{0} : team.wanted, static_cast<std::uint16_t>(team.present - 1)};
      if (team_.compare_exchange_weak(team, after)) {
        return after.wanted == 0 && after.present == 0;
      }
    }
  }

  Loop loop_;
  std::size_t unit_ = 1;  // items: the grain, or more where their number would not fit in `Unclaimed`
  std::size_t units_ = 0;
  std::atomic<Unclaimed> left_{};
  std::atomic<PieceSize> piece_size_{};  // where a thread that joins starts from
  std::atomic<Team> team_{};
  std::uint16_t threads_ = 0;
  SpinLock exception_lock_;
  std::exception_ptr exception_;
};

}  // namespace hetero::detail
