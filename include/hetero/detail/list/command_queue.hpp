// Storage for commands of any size, in order. A command never moves, and the queue grows as needed.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <hetero/detail/backend/command.hpp>
#include <new>
#include <utility>

namespace hetero::detail {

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
      auto box = make_ref<Box<C>>(std::forward<Args>(args)...);
      return push<ForwardCommand>(box->command, box);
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

  /// The first command that has not been passed.
  const Command& peek() noexcept {
    while (at(read_).kind == Command::Kind::jump) {
      read_ = at(read_).as<Jump>().segment->bytes.data();
    }
    return ForwardCommand::resolve(at(read_));
  }

  /// Moves past the command that `peek` gave.
  void pass() noexcept { read_ += at(read_).stride; }

  /// Destroys the oldest command, and returns its `positions`.
  std::size_t pop() noexcept {
    while (at(oldest_).kind == Command::Kind::jump) {
      leave_segment();
    }
    Command& command = at(oldest_);
    oldest_ += command.stride;
    const std::size_t positions = command.positions;
    command.~Command();
    return positions;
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
  struct Box final : RefCounted {
    template <class... Args>
    explicit Box(Args&&... args) : command(std::forward<Args>(args)...) {}
    C command;
  };

  static Command& at(std::byte* place) noexcept { return *std::launder(reinterpret_cast<Command*>(place)); }

  [[gnu::noinline]] void add_segment() {
    Segment* segment = spare_.exchange(nullptr);
    if (segment == nullptr) {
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

  alignas(cache_line) std::byte* read_;
  std::byte* oldest_;
  Segment* oldest_segment_;
  std::atomic<Segment*> spare_{nullptr};
};

}  // namespace hetero::detail
