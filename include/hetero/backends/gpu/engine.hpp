// What runs one CommandList on a GPU.
#pragma once

#include <hetero/backends/gpu/failure_watch.hpp>
#include <hetero/backends/gpu/fallback.hpp>
#include <hetero/backends/gpu/graphs.hpp>
#include <hetero/backends/gpu/mover.hpp>
#include <hetero/detail/list/list_state.hpp>

namespace hetero::detail::gpu {

class GpuEngine final : public Engine {
 public:
  GpuEngine(const DeviceState& owner, std::unique_ptr<Stream> stream, const Call& call)
      : owner_{owner}, stream_{std::move(stream)}, last_{call} {}

  const Stream& stream() const noexcept { return *stream_; }

  bool takes(const Command& command) const noexcept override {
    return can_start(command, watch_.pending()) && (watch_.has_room() || !may_fail(command));
  }

  bool may_have_failed() const noexcept override { return watch_.pending(); }
  void abandon() noexcept override { watch_.forget(); }

  Submission submit(const Command& command, const ListResources& list) override {
    last_ = command.call();
    const bool guarded = watch_.pending();
    if (may_fail(command)) {
      watch_.arm(*stream_, last_);
    }
    if (command.kind != Command::Kind::batch) {
      start(*stream_, command, list.scratch, guarded);
      return {};
    }
    const auto append = [&](Stream& stream) {
      for (bool follows_risk = guarded; const Command* one : command.as<Batch>().commands) {
        start(stream, *one, list.scratch, follows_risk);
        follows_risk = follows_risk || may_fail(*one);
      }
    };
    const Graphs::Scratch scratch{list.scratch.data(), list.scratch.empty() ? 0 : device_.frees()};
    graphs_.replay(*stream_, command.as<Batch>(), guarded, scratch, append, last_);
    return {};
  }

  bool takes_batches() const noexcept override { return stream_->computes(); }

  std::shared_ptr<const Command> batch_of(std::span<const Command* const> commands) const override {
    const auto batch = std::make_shared<Batch>(commands);
    // A fill must suit the mover, as whether the driver has room for its pattern changes.
    const auto fits = [&](const Command& command, bool guarded) {
      return can_start(command, guarded || command.kind == Command::Kind::fill);
    };
    for (const Command* command : batch->commands) {
      if (!fits(*command, batch->may_fail)) {
        return nullptr;
      }
      batch->may_fail = batch->may_fail || may_fail(*command);
      batch->skippable = batch->skippable && fits(*command, true);
    }
    return batch;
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
      return watch_.mark(*stream_, timed, last_);
    } catch (...) {
      stream_->drain_quietly(last_);
      throw;
    }
  }

 private:
  static bool may_fail(const Command& command) noexcept {
    return command.kind == Command::Kind::launch ? !Launch::of(command).failures.empty()
                                                 : command.kind == Command::Kind::batch && command.as<Batch>().may_fail;
  }

  /// A command is `guarded` if the device must skip it after a failure. Only a fill that is not depends on the stream's
  /// state. A driver may read pageable memory during the append, or block in it, so such a copy is never started.
  bool can_start(const Command& command, bool guarded) const noexcept {
    switch (command.kind) {
      case Command::Kind::copy: {
        const auto& copy = command.as<CopyCommand>();
        return device_.can_address(copy.to_block.get()) && device_.can_address(copy.from_block.get()) &&
               stream_->starts_copy(*copy.to_block, *copy.from_block) && (!guarded || moves(command));
      }
      case Command::Kind::fill: {
        const auto& fill = command.as<FillCommand>();
        return device_.can_address(fill.block.get()) && ((!guarded && stream_->can_start(fill)) || moves(command));
      }
      case Command::Kind::launch:
        return stream_->computes() && !Launch::of(command).prints && (!guarded || Launch::of(command).skippable);
      default:
        return command.kind == Command::Kind::batch && (!guarded || command.as<Batch>().skippable);
    }
  }

  bool moves(const Command& command) const noexcept { return stream_->computes() && Mover{owner_, command}; }

  void start(Stream& stream, const Command& command, Scratch scratch, bool guarded) const {
    Report* report = guarded || may_fail(command) ? watch_.report() : nullptr;
    if (command.kind == Command::Kind::launch) {
      Launch::of(command).append_to(stream, scratch, report, command.call());
      return;
    }
    if (guarded || (command.kind == Command::Kind::fill && !stream.fills_at_once(command.as<FillCommand>()) &&
                    stream.computes())) {
      if (const Mover mover{owner_, command}) {
        mover.append_to(stream, report, command.call());
        return;
      }
    }
    stream.submit(command, command.call());
  }

  const DeviceState& owner_;
  const Device& device_ = Device::of(owner_);
  std::unique_ptr<Stream> stream_;
  Fallback fallback_{device_, *stream_};
  FailureWatch watch_{device_};
  Graphs graphs_;
  Call last_;  // a device's failure is reported at the last command that it was given
};

/// The stream behind a GPU's `CommandList`.
inline const Stream& stream_of(Sink& list) noexcept {
  return static_cast<const GpuEngine&>(ListState::of(list).engine()).stream();
}

}  // namespace hetero::detail::gpu
