// The state behind a Recording.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Keeps the commands that it takes. Its handle holds one reference, and each replayed command another.
class RecordingState final : public RefCounted, public Sink {
 public:
  explicit RecordingState(std::shared_ptr<DeviceState> device) : Sink{*device} { device_ = std::move(device); }

  std::size_t count() const noexcept { return count_; }

  void replayed_on(std::uint64_t list_bit) noexcept {
    if ((lists_.load() & list_bit) == 0) {
      lists_.fetch_or(list_bit);
    }
  }

  /// The whole recording as one command for `engine`, or null. Making it costs more than it saves in one replay.
  const Command* batch_for(const Engine& engine) {
    if (count_ < 2 || !engine.takes_batches() || !replayed_.exchange(true)) {
      return nullptr;
    }
    const std::lock_guard lock{batch_mutex_};
    if (!batch_) {
      std::vector<const Command*> all;
      commands_.for_each(count_, [&](const Command& command) { all.push_back(&ForwardCommand::resolve(command)); });
      batch_ = engine.batch_of(all);
    }
    return batch_->get();
  }

  void label(std::string_view text, bool replayed) override {
    labels.push_back({count_, std::string{replayed && text.empty() ? own_label_ : text}});
    if (!replayed) {
      own_label_ = text;
    }
  }

  Ref<Allocation> claim_scratch(const ScratchSize& size, const Call& call) override {
    if (size.least > pool_->largest()) {
      call.fail(Errc::out_of_memory, size.least, " bytes of scratch memory are needed; the most that device ",
                device_->index, " can give is ", pool_->largest());
    }
    scratch.cover(size);
    return {};
  }

  /// From now on only the replays in flight need its blocks.
  void close() noexcept override {
    if (!device_->runtime().process.forked()) {
      for (const Ref<Allocation>& block : std::exchange(owned_, {})) {
        block->note_users(lists_.load());
        block->pool->disown(*block);
      }
      release();
    }
  }

  struct Label {
    std::size_t first_command;
    std::string text;
  };
  std::vector<Label> labels;
  /// What a list needs to replay it.
  ScratchSize scratch;
  /// What each replay writes of the program's own memory.
  std::vector<WrittenRange> writes;

 private:
  ~RecordingState() override {
    for (; count_ != 0; --count_) {
      commands_.pop();
    }
  }

  /// Its commands may hold other recordings, to any depth. Those are destroyed after it, and not within it.
  void expire() noexcept override {
    static constinit thread_local RecordingState* expired = nullptr;
    static constinit thread_local bool destroying = false;
    next_expired_ = std::exchange(expired, this);
    if (!std::exchange(destroying, true)) {
      while (expired != nullptr) {
        delete std::exchange(expired, expired->next_expired_);
      }
      destroying = false;
    }
  }

  void publish(const Command& /*command*/) noexcept override { ++count_; }

  /// Until `close`, the block is not one that an allocation could wait for.
  void note_use(Allocation& block) override {
    if (owned_.emplace_back(&block); !block.pool->adopt(block)) {
      owned_.pop_back();
    }
  }

  void prepare_writes(std::span<const WrittenRange> written) override {
    writes.insert(writes.end(), written.begin(), written.end());
  }

  const Command* note_replay(RecordingState& inner) override {
    for (const Ref<Allocation>& block : inner.owned_) {
      note_use(*block);
    }
    return nullptr;
  }

  std::string own_label_;
  std::vector<Ref<Allocation>> owned_;
  std::atomic<std::uint64_t> lists_{0};
  std::atomic<bool> replayed_{false};
  std::mutex batch_mutex_;
  std::optional<std::shared_ptr<const Command>> batch_;
  RecordingState* next_expired_ = nullptr;
};

}  // namespace hetero::detail
