// The state behind a Recording.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/core/command_queue.hpp>
#include <hetero/core/context.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Takes commands as a `Stream` does, but keeps them.
class Tape final : public RefCounted {
 public:
  explicit Tape(std::shared_ptr<DeviceState> device) : device_{std::move(device)} {}

  const std::shared_ptr<DeviceState>& device() const noexcept { return device_; }
  Runtime& runtime() const noexcept { return *device_->context->runtime(); }
  const std::vector<const Command*>& commands() const noexcept { return commands_; }

  /// Any list may replay it.
  static std::uint64_t user_bits() noexcept { return ~std::uint64_t{0}; }

  template <std::derived_from<Command> C, class... Args>
  void append(Args&&... args) {
    if (commands_.size() == commands_.capacity()) {
      commands_.reserve(2 * commands_.size() + 1);
    }
    commands_.push_back(&storage_.push<C>(std::forward<Args>(args)...));
  }

 private:
  ~Tape() override {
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
};

}  // namespace hetero::detail
