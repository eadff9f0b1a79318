// The state behind a Recording.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/command_queue.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Takes commands as a `ListState` does, but keeps them.
class RecordingState final : public RefCounted {
 public:
  explicit RecordingState(std::shared_ptr<DeviceState> device) : device_{std::move(device)} {}

  const std::shared_ptr<DeviceState>& device() const noexcept { return device_; }
  Runtime& runtime() const noexcept { return *device_->manager->runtime(); }
  const std::vector<const Command*>& commands() const noexcept { return commands_; }

  /// Until `disown`, the block is not one that an allocation could wait for.
  void note_use(Allocation& block) {
    if (owned_.emplace_back(&block); !block.pool->adopt(block)) {
      owned_.pop_back();
    }
  }

  void note_replay(const RecordingState& inner) {
    for (const Ref<Allocation>& block : inner.owned_) {
      note_use(*block);
    }
  }

  void replayed_on(std::uint64_t list_bit) noexcept {
    if ((lists_.load() & list_bit) == 0) {
      lists_.fetch_or(list_bit);
    }
  }

  /// The recording has gone, so only the replays in flight still need its blocks.
  void disown() noexcept {
    for (const Ref<Allocation>& block : std::exchange(owned_, {})) {
      block->note_users(lists_.load());
      block->pool->disown(*block);
    }
  }

  template <std::derived_from<Command> C, class... Args>
  void append(Args&&... args) {
    if (commands_.size() == commands_.capacity()) {
      commands_.reserve(2 * commands_.size() + 1);
    }
    commands_.push_back(&storage_.push<C>(std::forward<Args>(args)...));
  }

 private:
  ~RecordingState() override {
    disown();
    for (std::size_t left = commands_.size(); left != 0; --left) {
      storage_.pop();
    }
  }

  void expire() noexcept override {
    if (!runtime().process.forked()) {
      delete this;
    }
  }

  std::shared_ptr<DeviceState> device_;
  CommandQueue storage_;
  std::vector<const Command*> commands_;
  std::vector<Ref<Allocation>> owned_;
  std::atomic<std::uint64_t> lists_{0};
};

}  // namespace hetero::detail
