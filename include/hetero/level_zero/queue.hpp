// What runs one CommandList on a Level Zero device.
#pragma once

#include <hetero/core/backend.hpp>
#include <hetero/core/command.hpp>
#include <hetero/level_zero/kernel.hpp>
#include <hetero/level_zero/lane.hpp>
#include <hetero/level_zero/relay.hpp>
#include <hetero/level_zero/signals.hpp>

namespace hetero::detail::ze {

class Queue final : public DeviceQueue {
 public:
  Queue(const Hardware& device, const QueueGroup& group, const Call& call)
      : lane_{device, group, call}, relay_{device}, last_{call} {}

  ze_command_list_handle_t handle() const noexcept { return lane_.handle(); }

  bool takes(const Command& command) const noexcept override {
    const Hardware& device = lane_.device();
    switch (command.kind) {
      case Command::Kind::copy:
        return device.can_copy(command.as<CopyCommand>().to_block.get()) &&
               device.can_copy(command.as<CopyCommand>().from_block.get());
      case Command::Kind::fill:
        return device.can_address(command.as<FillCommand>().block.get());
      default:
        return lane_.computes();
    }
  }

  void submit(const Command& command) override {
    last_ = call_of(command);
    switch (command.kind) {
      case Command::Kind::copy:
        lane_.copy(command.as<CopyCommand>().shape, last_);
        break;
      case Command::Kind::fill: {
        const auto& fill = command.as<FillCommand>();
        lane_.fill(fill.to, fill.bytes, fill.pattern, fill.pattern_bytes, last_);
        break;
      }
      default:
        command.as<LaunchCommand>().append_to(lane_, last_);
    }
  }

  void perform(const Command& command) override { relay_.perform(command, call_of(command)); }

  Ref<Marker> mark(bool timed) override {
    try {
      Ref<Signal> signal = lane_.device().signals->take(last_);
      lane_.mark(*signal, timed, last_);
      return signal;
    } catch (...) {
      lane_.drain_quietly(last_);
      throw;
    }
  }

  bool follow(const Ref<Marker>& marker) override {
    auto* signal = dynamic_cast<Signal*>(marker.get());
    if (signal == nullptr || signal->pool() != lane_.device().signals.get()) {
      return false;
    }
    lane_.wait_for(*signal, last_);
    return true;
  }

 private:
  static Call call_of(const Command& command) noexcept {
    using Kind = Command::Kind;
    return {command.kind == Kind::copy ? "copy" : command.kind == Kind::fill ? "fill" : "launch", command.site};
  }

  WaitableLane lane_;
  Relay relay_;
  Call last_;  // a device's failure is laid at the last command that it was given
};

}  // namespace hetero::detail::ze
