// What runs one CommandList on a GPU.
#pragma once

#include <hetero/backends/gpu/fallback.hpp>
#include <hetero/detail/list/list_state.hpp>

namespace hetero::detail::gpu {

class GpuEngine final : public Engine {
 public:
  GpuEngine(const Device& device, std::unique_ptr<Stream> stream, const Call& call)
      : device_{&device}, stream_{std::move(stream)}, fallback_{device, *stream_}, last_{call} {}

  const Stream& stream() const noexcept { return *stream_; }

  /// A driver may read pageable memory during the append, or block in it, so such a copy is never taken.
  bool takes(const Command& command) const noexcept override {
    if (command.kind == Command::Kind::copy) {
      const auto& copy = command.as<CopyCommand>();
      return device_->can_address(copy.to_block.get()) && device_->can_address(copy.from_block.get()) &&
             stream_->starts_copy(*copy.to_block, *copy.from_block);
    }
    if (command.kind == Command::Kind::fill) {
      const auto& fill = command.as<FillCommand>();
      return device_->can_address(fill.block.get()) && stream_->can_start(fill);
    }
    return command.kind == Command::Kind::launch && stream_->computes() && !Launch::of(command).reports;
  }

  Submission submit(const Command& command, const ListResources& list) override {
    last_ = command.call();
    stream_->submit(command, list.scratch, last_);
    return {};
  }

  void perform(const Command& command, Scratch scratch) override {
    if (command.kind != Command::Kind::native) {
      fallback_.perform(command, scratch, command.call());
      return;
    }
    last_ = command.call();
    try {
      stream_->run_native(command.as<NativeCommand>(), last_);
    } catch (...) {
      stream_->drain_quietly(last_);
      throw;
    }
  }

  bool follow(Marker& marker) override { return stream_->follow(marker, last_); }

  Ref<Marker> mark(bool timed) override {
    try {
      return stream_->mark(timed, last_);
    } catch (...) {
      stream_->drain_quietly(last_);
      throw;
    }
  }

 private:
  const Device* device_;
  std::unique_ptr<Stream> stream_;
  Fallback fallback_;
  Call last_;  // a device's failure is reported at the last command that it was given
};

/// The stream behind a GPU's `CommandList`.
inline const Stream& stream_of(Sink& list) noexcept {
  return static_cast<const GpuEngine&>(ListState::of(list).engine()).stream();
}

}  // namespace hetero::detail::gpu
