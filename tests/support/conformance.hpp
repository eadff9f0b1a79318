// The frame of every test that runs on each backend. It opens a `Manager<>`, so HETERO_BACKEND chooses the backend.
// Without that variable the first device is a GPU, if there is one, and CPUs make up the number of devices.
#pragma once

#include <hetero/auto.hpp>

#include "backends/auto/kernels.hpp"
#include "support/helpers.hpp"

namespace test {

using Setup = hetero::Manager<>::Options;

inline hetero::Manager<> open(const Setup& setup) { return hetero::Manager<>{setup}; }

inline constexpr portable::Kernels kernels;

/// A device and a list on it, with a gate that can hold lists back.
struct Bench {
  explicit Bench(const Setup& setup = {}) : manager{setup} {}

  void hold(hetero::CommandList<>& held) const { held.wait(gate.at_least(1)); }
  void release() const { gate.set(1); }

  hetero::Manager<> manager;
  hetero::Device<> device = manager.device(0);
  hetero::Counter gate{device};
  hetero::CommandList<> list = device.create_command_list();
};

}  // namespace test
