// The suite runs on `Manager<>` with hetero::compiled. Here one program runs on each typed Manager too, header-only.
#include <hetero/auto.hpp>
#include <hetero/checked.hpp>
#include <hetero/cuda.hpp>
#include <hetero/level_zero.hpp>

#include "backends/auto/kernels.hpp"
#include "support/helpers.hpp"

#if defined(HETERO_COMPILED)
#error "This file tests the header-only form"
#endif

namespace test {
namespace {

/// Gives each kind of command to the first device, and returns all that it saw.
template <hetero::Backend B>
std::string transcript(const hetero::Manager<B>& manager) {
  const hetero::Device<B> device = manager.device(0);
  std::string text = device.properties().name + "; " + std::to_string(device.memory_stats().capacity) + ";";
  auto first = device.create_command_list();
  auto second = device.create_command_list();
  const hetero::Counter gate{device};
  hetero::Buffer values{first, Words{1, 2, 3, 4}};
  hetero::HostBuffer<std::uint32_t> pinned{device, 4};
  const auto step = device.record([&](auto& recorder) { recorder.launch(4, portable::affine, 2U, 1U, values); });

  first.wait(gate.at_least(1));
  first.fill(values.subspan(3), 10);
  first.replay(step);
  second.wait(first.record_event());
  second.launch({2, 2}, portable::number_2d, 2U, values);
  second.copy(pinned, values);
  second.call([&] { text += " called;"; });
  second.signal(hetero::add_to(gate, 1));
  gate.set(1);
  gate.at_least(2).wait();
  for (const std::uint32_t value : pinned) {
    text += " " + std::to_string(value);
  }

  expect_error(Errc::size_mismatch, {"copy", "forms.cpp"}, [&] { first.copy(pinned.subspan(1), values); });
  first.call([] { throw Boom{}; });
  CHECK_THROWS_AS(first.synchronize(), Boom);
  return text;
}

template <hetero::Backend B>
void check_agreement(const char* name) {
  const std::string typed = transcript(hetero::Manager<B>{{.memory_limit = mib}});
  CHECK(typed == transcript(hetero::Manager{{.backend = name, .memory_limit = mib}}));
  CHECK(typed.substr(typed.find("; 1048576;")) == "; 1048576; called; 3 6 1007 1022");
}

}  // namespace

TEST_CASE("each typed Manager agrees with Manager<>, in the header-only form") {
  SECTION("cpu") { check_agreement<hetero::Cpu>("cpu"); }
  SECTION("checked") { check_agreement<hetero::Checked>("checked"); }
  SECTION("level_zero") { check_agreement<hetero::LevelZero>("level_zero"); }
  SECTION("cuda") { check_agreement<hetero::Cuda>("cuda"); }
}

}  // namespace test
