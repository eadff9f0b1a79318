// The states behind a Doorbell, an Interrupt and a HashTable.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/os/file.hpp>
#include <hetero/dpa/detail/completion_state.hpp>
#include <mutex>
#include <unordered_map>

namespace hetero::detail {

class DoorbellState final : public RefCounted, public ContextMember, private Wakeable {
 public:
  DoorbellState(ContextState& context, CompletionState& completions, std::uint64_t id) noexcept
      : ContextMember{context},
        Wakeable{static_cast<RefCounted&>(*this), context.runtime().workers},
        completions_{&completions},
        id_{id} {}

  std::uint64_t value() const noexcept {
    const std::lock_guard lock{mutex_};
    return value_;
  }

  void ring(std::uint64_t value) noexcept {
    {
      const std::lock_guard lock{mutex_};
      value_ = value;
      // Whoever reads an element that is still unread will see this value too.
      rung_ = rung_ || completions_->was_read(element_);
    }
    wake_here();
  }

  void arm() noexcept {
    {
      const std::lock_guard lock{mutex_};
      armed_ = true;
    }
    wake_here();
  }

 private:
  bool runs_user_code() const noexcept override { return false; }

  void step(std::size_t /*unit*/) noexcept override {
    const std::lock_guard lock{mutex_};
    if (armed_ && rung_) {
      if (const auto number = completions_->push({.type = dpa::CompletionType::doorbell, .user_data = id_}, this)) {
        element_ = *number;
        armed_ = rung_ = false;
      }
    }
  }

  const Ref<CompletionState> completions_;
  const std::uint64_t id_;
  mutable std::mutex mutex_;
  std::uint64_t value_ = 0;
  std::uint64_t element_ = 0;  // the number of its last one in the queue
  bool armed_ = true;
  bool rung_ = false;
};

struct InterruptState final : RefCounted, ContextMember {
  InterruptState(ContextState& context, const Call& call) : ContextMember{context}, descriptor{call} {}

  /// Wakes a host that sleeps in `poll`, whose `clear` then throws.
  void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept override { descriptor.set(); }

  const EventDescriptor descriptor;
  /// The count is kept here, where it orders memory; the descriptor only wakes.
  std::atomic<std::uint64_t> raised{0};
};

struct HashTableState {
  Ref<Runtime> runtime;
  std::size_t capacity = 0;
  std::mutex mutex;
  std::unordered_map<std::uint32_t, std::uint64_t> entries;
};

}  // namespace hetero::detail
