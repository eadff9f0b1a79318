// Storage for commands of any size, in order. A command never moves, and the queue grows as needed.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/list/commands.hpp>
#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Only a hint: any address will do.
inline void prefetch_for_writing([[maybe_unused]] std::uintptr_t address) noexcept {
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(address));  // without -march, the builtin would fetch it only for reading
#elif defined(__aarch64__)
  asm("prfm pstl1keep, [%0]" : : "r"(address));
#endif
}

/// One producer pushes, and one consumer reads and later pops. The owner tells the consumer how many there are, and
/// pops them all in the end.
class CommandQueue : Immovable {
 public:
  CommandQueue() : oldest_segment_{new Segment} {
    write_ = read_ = oldest_ = oldest_segment_->bytes.data();
    write_end_ = write_ + usable_bytes;
  }

  ~CommandQueue() {
    while (write_end_ != oldest_segment_->bytes.data() + usable_bytes) {
      leave_segment();  // a constructor threw after the producer had moved on
    }
    delete oldest_segment_;
    delete spare_.load();
  }

  /// If it throws, nothing has been added.
  template <std::derived_from<Command> C, class... Args>
  const Command& push(Args&&... args) {
    if constexpr (sizeof(C) > largest_in_place || alignof(C) > cache_line) {
      auto stored = make_ref<OnHeap<C>>(std::forward<Args>(args)...);
      return push<ForwardCommand>(stored->command, stored);
    } else {
      // Whole lines, so that the producer never writes one that the consumer is reading.
      constexpr auto stride = static_cast<std::uint32_t>(round_up(sizeof(C), cache_line));
      if (write_end_ - write_ < std::ptrdiff_t{stride}) {
        add_segment();
      }
      C* command = new (write_) C(std::forward<Args>(args)...);
      command->stride = stride;
      write_ += stride;
      // The consumer's core has the lines ahead, and publishing a command waits for them.
      prefetch_for_writing(address_of(write_) + 8 * cache_line);
      prefetch_for_writing(address_of(write_) + 9 * cache_line);
      return *command;
    }
  }

  /// Afterwards, pushing `count` commands of one cache line each allocates nothing.
  void reserve(std::size_t count) {
    const auto room = static_cast<std::size_t>(write_end_ - write_) / cache_line;
    while (room + (reserved_.size() * (usable_bytes / cache_line)) < count) {
      std::unique_ptr<Segment> segment{spare_.exchange(nullptr)};
      reserved_.push_back(segment ? std::move(segment) : std::make_unique_for_overwrite<Segment>());
    }
  }

  /// The first command that has not been passed.
  const Command& peek() noexcept { return ForwardCommand::resolve(skip_jumps(read_)); }

  /// That of the command that `peek` gave.
  Scratch scratch() const noexcept { return at(read_).scratch(); }

  /// Moves past the command that `peek` gave.
  void pass() noexcept { read_ += at(read_).stride; }

  /// Visits the `count` oldest commands, as they are stored. Several threads may do so at once, if nobody pushes or
  /// pops.
  template <std::invocable<const Command&> Visit>
  void for_each(std::size_t count, Visit visit) const {
    for (std::byte* place = oldest_; count != 0; --count, place += at(place).stride) {
      visit(skip_jumps(place));
    }
  }

  /// Destroys the oldest command.
  void pop() noexcept {
    while (at(oldest_).kind == Command::Kind::jump) {
      leave_segment();
    }
    Command& command = at(oldest_);
    oldest_ += command.stride;
    command.~Command();
  }

 private:
  static constexpr std::size_t segment_bytes = 16 * kib;
  static constexpr std::size_t usable_bytes = segment_bytes - cache_line;  // the last line is for the jump
  static constexpr std::size_t largest_in_place = 2 * kib;

  struct alignas(cache_line) Segment {
    std::array<std::byte, segment_bytes> bytes;
  };

  struct Jump final : Command {
    explicit Jump(Segment* next) noexcept : Command{Kind::jump, {}}, segment{next} {}
    Segment* segment;
  };

  template <std::derived_from<Command> C>
  struct OnHeap final : RefCounted {
    template <class... Args>
    explicit OnHeap(Args&&... args) : command(std::forward<Args>(args)...) {}
    C command;
  };

  static Command& at(std::byte* place) noexcept { return *std::launder(reinterpret_cast<Command*>(place)); }

  static const Command& skip_jumps(std::byte*& place) noexcept {
    while (at(place).kind == Command::Kind::jump) {
      place = at(place).as<Jump>().segment->bytes.data();
    }
    return at(place);
  }

  [[gnu::noinline]] void add_segment() {
    Segment* segment = reserved_.empty() ? spare_.exchange(nullptr) : reserved_.back().release();
    if (!reserved_.empty()) {
      reserved_.pop_back();
    } else if (segment == nullptr) {
      segment = new Segment;
    }
    new (write_) Jump{segment};
    write_ = segment->bytes.data();
    write_end_ = write_ + usable_bytes;
  }

  void leave_segment() noexcept {
    delete spare_.exchange(std::exchange(oldest_segment_, at(oldest_).as<Jump>().segment));
    oldest_ = oldest_segment_->bytes.data();
  }

  alignas(cache_line) std::byte* write_;
  std::byte* write_end_;
  std::vector<std::unique_ptr<Segment>> reserved_;

  alignas(cache_line) std::byte* read_;
  std::byte* oldest_;
  Segment* oldest_segment_;
  std::atomic<Segment*> spare_{nullptr};
};

}  // namespace hetero::detail
