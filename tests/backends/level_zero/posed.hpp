// The backend on the software driver, posing as a test asks.
#pragma once

#include <hetero/level_zero.hpp>

#include "backends/level_zero/driver/control.hpp"
#include "backends/level_zero/spirv_files.hpp"
#include "support/helpers.hpp"

namespace test {

using hetero::LevelZero;
using hetero::level_zero::Kernel;
using hetero::level_zero::LocalMemory;
using hetero::level_zero::Module;
using hetero::level_zero::native;
using Ints = std::vector<int>;

/// Fails the test if, at its end, the driver has seen a violation or still has an object.
struct Posing {
  explicit Posing(const soft_ze::Pose& pose = {}) { soft_ze::pose(pose); }
  Posing(const Posing&) = delete;
  Posing& operator=(const Posing&) = delete;
  ~Posing() {
    CHECK(soft_ze::take_violations().empty());
    // The last reference to a Manager's state may be dropped by one of its own threads.
    CHECK(eventually([] { return soft_ze::live_objects().empty(); }));
  }
};

struct Posed : Posing {
  explicit Posed(const soft_ze::Pose& pose = {}, const LevelZero::Options& options = {})
      : Posing{pose}, manager{options} {}

  Module basic() const { return {device, spirv_path("basic")}; }

  hetero::Manager<LevelZero> manager;
  hetero::Device<LevelZero> device = manager.device(0);
  hetero::CommandList<LevelZero> list = device.create_command_list();
};

}  // namespace test
