#include <functional>
#include <optional>
#include <utility>

#include "support/child.hpp"
#include "support/helpers.hpp"

namespace test {

TEST_CASE("a forked child gets errors from its parent's objects, and can destroy them", "[fork]") {
  std::optional<hetero::Manager<hetero::Cpu>> manager{std::in_place};
  auto device = manager->device(0);
  auto list = device.create_command_list();
  hetero::Buffer<int> buffer{device, 10};
  hetero::Counter gate{device};
  hetero::Event event = gate.at_least(1);
  auto recording = device.record([&](auto& recorder) { recorder.fill(buffer, 7); });
  list.wait(event);
  list.replay(recording);

  const std::vector<std::function<void()>> uses{[&] { manager->synchronize(); },
                                                [&] { (void)device.create_command_list(); },
                                                [&] { device.trim(); },
                                                [&] { hetero::Buffer<int>{device, 1}; },
                                                [&] { list.fill(buffer, 1); },
                                                [&] { list.synchronize(); },
                                                [&] { gate.set(1); },
                                                [&] { event.wait(); }};
  const ChildResult child = in_child([&] {
    int refused = 0;
    for (const auto& use : uses) {
      try {
        use();
      } catch (const hetero::Error& error) {
        refused += error.code() == Errc::invalid_state &&
                           std::string_view{error.what()}.find("forked") != std::string_view::npos
                       ? 1
                       : 0;
      }
    }
    list = {};
    recording = {};
    buffer = {};
    event = {};
    gate = {};
    device = {};
    manager.reset();
    return refused;
  });
  CHECK(std::cmp_equal(child.status, uses.size()));
  gate.set(1);
  CHECK(read(list, buffer) == std::vector(10, 7));
}

}  // namespace test
