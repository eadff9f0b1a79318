// The frame of every test that runs on each backend. `HETERO_TEST_RIG` names a header that defines:
//
//   test::Backend                  the backend
//   test::open(Setup)              a Manager with at least `devices` devices
//   test::kernels(device)          an object whose members are kernels, as in cpu/rig.hpp
#pragma once

#include <cstddef>
#include <hetero/hetero.hpp>

#include "support/helpers.hpp"

namespace test {

struct Setup {
  std::size_t devices = 1;
  std::size_t memory_limit = 0;
  std::size_t cache_limit = hetero::detail::default_cache_limit;
  std::size_t workers = 0;
  hetero::FailureHandler on_failure = nullptr;
};

}  // namespace test

#include HETERO_TEST_RIG

namespace test {

/// A device and a list on it, with a gate that can hold lists back.
template <hetero::Backend B>
struct Bench {
  explicit Bench(const Setup& setup = {}) : manager{open(setup)} {}

  void hold(hetero::CommandList<B>& held) const { held.wait(gate.at_least(1)); }
  void release() const { gate.set(1); }

  hetero::Manager<B> manager;
  hetero::Device<B> device = manager.device(0);
  hetero::Counter gate{device};
  hetero::CommandList<B> list = device.create_command_list();
};

}  // namespace test

/// In the body, `TestType` is the backend.
#define CONFORMANCE(name, tags) TEMPLATE_TEST_CASE(name, tags, Backend)
