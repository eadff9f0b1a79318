// The released dispatch, kernels, checked backend and timeline. Run it once for each HETERO_BACKEND.
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <hetero/checked.hpp>
#include <hetero/dispatch.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "check.hpp"
#include "kernels.hpp"

namespace {

using namespace std::chrono_literals;
using hetero::Checked;
using released::contains;
using released::equal;

static_assert(hetero::Backend<Checked> && std::same_as<hetero::Manager<Checked>::Options, Checked::Options>);
static_assert(released::aggregates<hetero::DispatchOptions, Checked::Options>);

template <class T, hetero::Backend B>
std::vector<T> fetch(hetero::CommandList<B>& list, const hetero::Buffer<T>& buffer) {
  std::vector<T> host(buffer.size());
  list.copy(host, buffer);
  list.synchronize();
  return host;
}

template <class T, hetero::Backend B>
void atomics(hetero::CommandList<B>& list) {
  hetero::Buffer<T> values{list.device(), 7};
  list.fill(values, 5);
  list.launch(1, released::atomics<T>, hetero::unchecked(values));
  EXPECT(equal(fetch(list, values), {8, 5, 7, 3, 9, 4, 4}));
}

template <hetero::Backend B>
void kernels(const hetero::Device<B>& device) {
  static_assert(hetero::Launchable<B, decltype(released::box), hetero::Index3, hetero::Buffer<int>&>);
  static_assert(!hetero::Launchable<B, decltype(released::box), hetero::Index3, hetero::Buffer<float>&>);
  auto list = device.create_command_list();
  list.set_label("released label");
  const std::array host{1.0F, 2.0F};
  const hetero::Buffer x{list, host};
  hetero::Buffer y{list, host};
  list.launch(y.size(), released::saxpy, std::int16_t{2}, x, y);  // the integer is converted, as in a call
  list.replay(device.record([&](auto& recorder) { recorder.launch(1, released::add<float>, 1.0F, y.subspan(1)); }));
  EXPECT(equal(fetch(list, y), {3, 7}));
  list.set_label("");
  hetero::Buffer<int> out{device, 4};
  list.launch({2, 2}, released::plane, released::Scale{10, 1}, out);
  EXPECT(equal(fetch(list, out), {1, 2, 11, 12}));
  list.launch({1, 2, 2}, released::box, out);
  list.launch(1, released::maths, 1.0F, out.data());
  EXPECT(equal(fetch(list, out), {10, 1, 10, 11}));
  atomics<int>(list);
  atomics<std::uint64_t>(list);
  atomics<float>(list);
}

template <hetero::Backend B>
std::string_view name_of(const hetero::Manager<B>& /*manager*/) {
  return std::same_as<B, hetero::Cpu> ? "cpu" : std::same_as<B, Checked> ? "checked" : "level_zero";
}

void dispatch() {
  const auto name = [](auto& manager) { return name_of(manager); };
  const char* wanted = std::getenv("HETERO_BACKEND");  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  EXPECT(wanted != nullptr && hetero::dispatch(name) == wanted && hetero::dispatch(name, released::here) == wanted);
  EXPECT(hetero::dispatch({.backend = "CPU"}, name, released::here) == "cpu");
  EXPECT(hetero::dispatch<decltype((name))>({.backend = "checked"}, name) == "checked");
  EXPECT_ERROR(invalid_argument, hetero::dispatch({.backend = "no such backend"}, name));

  const released::TemporaryFile trace;
  const hetero::DispatchOptions options{.backend = "",
                                        .devices = 2,
                                        .memory_limit = 1U << 26U,
                                        .cache_limit = 1U << 20U,
                                        .workers = 2,
                                        .on_failure = [](const std::exception_ptr&) { EXPECT(false); },
                                        .trace = trace.path};
  hetero::dispatch(options, [](auto& manager) {
    EXPECT(manager.device_count() == 2 || name_of(manager) == "level_zero");
    EXPECT(manager.device(0).memory_stats().capacity == 1U << 26U);
    kernels(manager.device(0));
  });
  const std::string timeline = released::read_file(trace.path);
  for (const char* part : {"released label", "device 0 list", "dispatch.cpp", "launch", "copy", "fill", "\"command\"",
                           "\"site\"", "\"bytes\"", "\"items\""}) {
    EXPECT(contains(timeline, part));
  }
  std::int16_t value = 1;
  released::add<std::int16_t>(0, 2, &value);
  EXPECT(value == 3);
}

std::vector<hetero::Index> order_of_items(const Checked::Options& options) {
  std::vector<hetero::Index> order;
  const hetero::Manager<Checked> manager{options};
  auto list = manager.device(0).create_command_list();
  list.launch(64, [&](hetero::Index i) { order.push_back(i); });
  list.synchronize();
  return order;
}

// NOLINTBEGIN(concurrency-mt-unsafe): no Manager is open when a variable changes
void variables() {
  const auto seeded = order_of_items({.seed = 5});
  const released::TemporaryFile trace;
  EXPECT(setenv("HETERO_SEED", "5", 1) == 0 && setenv("HETERO_TRACE", trace.path.c_str(), 1) == 0);
  EXPECT(order_of_items({}) == seeded && contains(released::read_file(trace.path), "launch"));
  EXPECT(unsetenv("HETERO_SEED") == 0 && unsetenv("HETERO_TRACE") == 0 && order_of_items({}) != seeded);
}
// NOLINTEND(concurrency-mt-unsafe)

void checked() {
  const auto first_order = order_of_items({.seed = 1});
  EXPECT(order_of_items({.seed = 1}) == first_order && order_of_items({.seed = 2}) != first_order);
  const hetero::Manager<Checked> manager{{.devices = 1,
                                          .memory_limit = 1U << 20U,
                                          .cache_limit = 0,
                                          .workers = 1,
                                          .on_failure = nullptr,
                                          .trace = "",
                                          .seed = 7,
                                          .deadlock_timeout = 50ms,
                                          .fail_allocation = 1,
                                          .lose_device_at = 3}};
  const auto device = manager.device(0);
  EXPECT_ERROR(out_of_memory, hetero::Buffer<int>{device, 1});
  hetero::Buffer<int> values{device, 1};
  auto first = device.create_command_list();
  auto second = device.create_command_list();
  const hetero::Counter idle{device};
  EXPECT_ERROR(deadlock, idle.at_least(1).wait());
  first.fill(values, 1);
  second.fill(values, 2);
  EXPECT_ERROR(hazard, device.synchronize());
  first.fill(values, 3);
  EXPECT_ERROR(device_lost, first.synchronize());
}

}  // namespace

int main() {
  dispatch();
  variables();
  checked();
}
