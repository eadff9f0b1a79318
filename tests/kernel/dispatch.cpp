// How the backend is chosen.
#include <cstdlib>
#include <hetero/auto.hpp>
#include <hetero/dispatch.hpp>

#include "backends/cuda/posed.hpp"
#include "backends/level_zero/posed.hpp"
#include "kernel/kernels.hpp"

namespace test {
namespace {

/// The backend that is opened while HETERO_BACKEND is `variable`, or is not set.
std::string chosen(const char* variable, const hetero::DispatchOptions& options = {}) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no Manager is open
  REQUIRE((variable != nullptr ? setenv("HETERO_BACKEND", variable, 1) : unsetenv("HETERO_BACKEND")) == 0);
  return hetero::dispatch(options, []<class B>(hetero::Manager<B>& /*manager*/) -> std::string {
    return std::same_as<B, hetero::Cpu>    ? "cpu"
           : std::same_as<B, LevelZero>    ? "level_zero"
           : std::same_as<B, hetero::Cuda> ? "cuda"
                                           : "checked";
  });
}

}  // namespace

TEST_CASE("dispatch takes the option, then the variable, then a GPU") {
  const Posing posing;
  CHECK(chosen(nullptr) == "level_zero");
  CHECK(chosen("") == "level_zero");
  CHECK(chosen("cpu") == "cpu");
  CHECK(chosen("Checked") == "checked");
  CHECK(chosen("CPU") == "cpu");
  CHECK(chosen("Level_Zero") == "level_zero");
  CHECK(chosen("level_zero", {.backend = "Cpu"}) == "cpu");
}

TEST_CASE("dispatch takes a device that is no GPU only when asked") {
  const Posing posing{{.machine = "1.3 npu"}};
  CHECK(chosen(nullptr) == "cpu");
  CHECK(chosen("level_zero") == "level_zero");
}

TEST_CASE("dispatch lists the backends for an unknown name") {
  expect_error(Errc::invalid_argument,
               {"HETERO_BACKEND", "\"Metal\"", "cpu, cuda, level_zero, checked", "dispatch.cpp"},
               [] { chosen("Metal"); });
  expect_error(Errc::invalid_argument, {"option", "\"cpu \""}, [] { chosen("cpu", {.backend = "cpu\n"}); });
}

TEST_CASE("dispatch hides no failure behind the CPU") {
  const Posing posing;
  soft_ze::fail("zeContextCreate", ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  expect_error(Errc::out_of_memory, {"zeContextCreate"}, [] { chosen(nullptr); });

  int calls = 0;
  expect_error(Errc::no_device, {"the user's own"}, [&] {
    hetero::dispatch([&](auto& /*manager*/) {
      ++calls;
      throw hetero::Error{Errc::no_device, "the user's own"};
    });
  });
  CHECK(calls == 1);
}

TEST_CASE("dispatch passes on its options, and returns what the function does") {
  const Posing posing;
  const auto open = [](const char* backend) {
    return hetero::dispatch({.backend = backend, .devices = 3, .memory_limit = mib, .workers = 5}, [](auto& manager) {
      const auto device = manager.device(0);
      return std::array{manager.device_count(), device.memory_stats().capacity, device.properties().compute_units};
    });
  };
  CHECK(open("cpu") == std::array<std::size_t, 3>{3, mib, 5});
  CHECK(open("level_zero")[1] == mib);
  CHECK(open("checked")[0] == 3);
  expect_error(Errc::invalid_argument, {"no such folder"},
               [] { chosen("cpu", {.trace = "no such folder/trace.json"}); });
  int value = 0;
  CHECK(&hetero::dispatch([&](auto& /*manager*/) -> int& { return value; }) == &value);
}

TEST_CASE("every way to open a backend takes the same options") {
  const Posing posing;
  const hetero::ManagerOptions options{.backend = "Checked", .fail_allocation = 1};
  const auto allocate = [](const auto& manager) { const hetero::Buffer<int> values{manager.device(0), 1}; };
  expect_error(Errc::out_of_memory, {"fail_allocation"}, [&] { allocate(hetero::Manager{options}); });
  expect_error(Errc::out_of_memory, {"fail_allocation"}, [&] { allocate(hetero::Manager<hetero::Checked>{options}); });
  expect_error(Errc::out_of_memory, {"fail_allocation"}, [&] { hetero::dispatch(options, allocate); });
  expect_error(Errc::invalid_argument, {"\"Checked\"", "opens cpu"},
               [&] { (void)hetero::Manager<hetero::Cpu>{options}; });
  expect_error(Errc::invalid_argument, {"loader", "option backend"}, [] { chosen("cpu", {.loader = "libabsent.so"}); });
  std::array ordinals{2, 0, 1};
  CHECK(hetero::ManagerOptions{.native_devices = {ordinals.begin(), ordinals.end()}}.native_devices.size() == 3);
  CHECK(hetero::ManagerOptions{.native_devices = std::vector{2, 0}}.native_devices.at(0).ordinal == 2);
  expect_error(Errc::no_device, {"libabsent.so"}, [] { chosen("cpu", {.backend = "cuda", .loader = "libabsent.so"}); });
}

TEST_CASE("on the checked backend, dispatch reports a kernel's hazard to on_failure") {
  bool reported = false;
  const auto race = [](auto& manager) {
    auto first = manager.device(0).create_command_list();
    auto second = manager.device(0).create_command_list();
    hetero::Buffer<int> visits{manager.device(0), 4};
    first.fill(visits, 0);
    second.launch(visits.size(), count_visits, visits);
  };
  hetero::dispatch({.backend = "checked", .on_failure = [&](const std::exception_ptr& /*hazard*/) { reported = true; }},
                   race);
  CHECK(reported);
}

TEST_CASE("without a driver, dispatch takes the CPU unless Level Zero was asked for", "[.no-driver]") {
  CHECK(chosen(nullptr) == "cpu");
  expect_error(Errc::no_device, {"no Level Zero driver"}, [] { chosen("level_zero"); });
}

template <class B>
constexpr bool checks_types =
    hetero::Launchable<B, decltype(add<float>), hetero::Index, float, hetero::Buffer<float>&> &&
    !hetero::Launchable<B, decltype(add<float>), hetero::Index, float, hetero::Buffer<int>&> &&
    !hetero::Launchable<B, decltype(add<float>), hetero::Index, float, const hetero::Buffer<float>&> &&
    !hetero::Launchable<B, decltype(add<float>), hetero::Index, hetero::Buffer<float>&, float> &&
    !hetero::Launchable<B, decltype(add<float>), hetero::Index, float> &&
    !hetero::Launchable<B, decltype(add<float>), hetero::Index, float, hetero::Buffer<float>&, int> &&
    !hetero::Launchable<B, decltype(add<float>), hetero::Index2, float, hetero::Buffer<float>&>;
static_assert(checks_types<hetero::Cpu> && checks_types<LevelZero> && checks_types<hetero::Checked> &&
              checks_types<hetero::Cuda> && checks_types<hetero::Auto>);

TEST_CASE("a lambda that is compiled for the host's backends alone leaves dispatch its GPU") {
  const Posing posing;
  REQUIRE(chosen(nullptr) == "level_zero");
  const auto type = hetero::dispatch([]<class B>(hetero::Manager<B>& manager) {
    if constexpr (std::same_as<B, hetero::Cpu> || std::same_as<B, hetero::Checked>) {
      manager.device(0).create_command_list().launch(1, [](hetero::Index) {});
    }
    return manager.device(0).properties().type;
  });
  CHECK(type == hetero::DeviceType::gpu);
}

TEST_CASE("dispatch takes CUDA before Level Zero") {
  const Posing level_zero;
  const on_cuda::Posing cuda;
  CHECK(chosen(nullptr) == "cuda");
  CHECK(chosen("level_zero") == "level_zero");
  soft_cuda::fail("cuInit", soft_cuda::Result::system_driver_mismatch);
  expect_error(Errc::system, {"cuInit returned 803"}, [] { chosen(nullptr); });
}

}  // namespace test
