// What runs one CommandList on a Level Zero device.
#pragma once

#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/detail/stream.hpp>
#include <hetero/backends/gpu/fallback.hpp>
#include <hetero/backends/level_zero/detail/signals.hpp>

namespace hetero::detail::ze {

class Queue final : public DeviceQueue {
 public:
  Queue(const Device& device, const QueueGroup& group, const Call& call)
      : stream_{device, group, call}, relay_{device}, last_{call} {}

  ze_command_list_handle_t handle() const noexcept { return stream_.handle(); }

  bool takes(const Command& command) const noexcept override {
    const Device& device = stream_.device();
    switch (command.kind) {
      case Command::Kind::copy:
        return device.can_copy(command.as<CopyCommand>().to_block.get()) &&
               device.can_copy(command.as<CopyCommand>().from_block.get());
      case Command::Kind::fill:
        return device.can_address(command.as<FillCommand>().block.get());
      default:
        return stream_.computes();
    }
  }

  void submit(const Command& command) override {
    last_ = call_of(command);
    switch (command.kind) {
      case Command::Kind::copy:
        stream_.copy(command.as<CopyCommand>().shape, last_);
        break;
      case Command::Kind::fill: {
        const auto& fill = command.as<FillCommand>();
        stream_.fill(fill.to, fill.bytes, fill.pattern, fill.pattern_bytes, last_);
        break;
      }
      default:
        command.as<LaunchCommand>().append_to(stream_, last_);
    }
  }

  void perform(const Command& command) override { relay_.perform(command, call_of(command)); }

  Ref<Marker> mark(bool timed) override {
    try {
      Ref<Signal> signal = stream_.device().signals->take(last_);
      stream_.mark(*signal, timed, last_);
      return signal;
    } catch (...) {
      stream_.drain_quietly(last_);
      throw;
    }
  }

  bool follow(const Ref<Marker>& marker) override {
    auto* signal = dynamic_cast<Signal*>(marker.get());
    if (signal == nullptr || signal->pool() != stream_.device().signals.get()) {
      return false;
    }
    stream_.wait_for(*signal, last_);
    return true;
  }

 private:
  static Call call_of(const Command& command) noexcept {
    using Kind = Command::Kind;
    return {command.kind == Kind::copy ? "copy" : command.kind == Kind::fill ? "fill" : "launch", command.site};
  }

  WaitableLane stream_;
  Fallback relay_;
  Call last_;  // a device's failure is laid at the last command that it was given
};

}  // namespace hetero::detail::ze
