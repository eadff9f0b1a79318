// What l0::BasicManager does on every backend.
#pragma once

#include <atomic>
#include <hetero/compat/basic_manager.hpp>

#include "support/helpers.hpp"

namespace test {

using Chars = std::vector<std::int8_t>;

/// Like `expect_error`, for the exception that callers of L0Manager catch.
template <class Action>
void expect_l0_error(Errc code, std::initializer_list<std::string_view> words, Action action,
                     std::source_location site = std::source_location::current()) {
  CHECK_THROWS_AS(action(), l0::L0Exception);
  expect_error(code, words, action, site);
}

/// `manager` has two devices.
template <hetero::Backend B>
void check_memory_calls(l0::BasicManager<B>& manager) {
  REQUIRE(manager.getDeviceCount() == 2);
  constexpr std::size_t size = 100'000;
  Chars expected = random_values<std::int8_t>(size);
  std::int8_t* first = manager.allocateDeviceMem(size, 0);
  std::int8_t* second = manager.allocateDeviceMem(size, 1);
  std::int8_t* pinned = manager.allocatePinnedHostMem(size);
  CHECK(hetero::detail::address_of(second) % manager.getPageSize(1) == 0);

  manager.copyHostToDeviceAsync(first, expected.data(), size, 0);
  manager.copyDeviceToDevice(second, first, size, 1, 0);
  manager.setDeviceMem(second + 10, 0xFE, 5, 1);
  manager.zeroDeviceMem(second + 20, 3, 1);
  manager.copyDeviceToHost(pinned, second, size, 1);
  std::fill_n(&expected[10], 5, -2);
  std::fill_n(&expected[20], 3, 0);
  CHECK(same(std::span{pinned, size}, expected));

  manager.copyHostToDeviceAsync(first, expected.data(), size, 0);
  manager.synchronizeStream(0);
  std::ranges::fill(expected, 0);
  manager.copyDeviceToHost(expected.data(), first, size, 0);
  CHECK(same(std::span{pinned, size}, expected));

  manager.copyHostToDeviceAsync(second, pinned, size, 1);
  manager.freePinnedHostMem(pinned);
  manager.freeDeviceMem(second);
  manager.synchronizeDevices();
  manager.freeDeviceMem(first);
  CHECK(manager.allocateDeviceMem(0, 0) == nullptr);
  manager.freeDeviceMem(nullptr);
  manager.copyHostToDevice(nullptr, nullptr, 0, 0);
}

template <hetero::Backend B>
void check_mistakes(l0::BasicManager<B>& manager) {
  Chars host(32, 7);
  std::int8_t* memory = manager.allocateDeviceMem(16, 0);
  expect_l0_error(Errc::out_of_range, {"allocateDeviceMem", "no device 2 among 2"},
                  [&] { manager.allocateDeviceMem(1, 2); });
  expect_l0_error(Errc::out_of_range, {"no device -1"}, [&] { manager.setContext(-1); });
  expect_l0_error(Errc::out_of_range, {"no device 9"},
                  [&] { manager.copyDeviceToDevice(memory, memory + 8, 1, 0, 9); });
  expect_l0_error(Errc::out_of_range, {"17", "16"}, [&] { manager.copyHostToDevice(memory, host.data(), 17, 0); });
  expect_l0_error(Errc::out_of_range, {}, [&] { manager.zeroDeviceMem(memory, SIZE_MAX, 0); });
  expect_l0_error(Errc::overlap, {}, [&] { manager.copyDeviceToDevice(memory, memory + 1, 8, 0, 0); });
  expect_l0_error(Errc::invalid_argument, {"null"}, [&] { manager.copyDeviceToHost(nullptr, memory, 8, 0); });
  expect_l0_error(Errc::invalid_argument, {"null"}, [&] { manager.zeroDeviceMem(nullptr, 8, 0); });
  expect_l0_error(Errc::out_of_memory, {}, [&] { manager.allocateDeviceMem(manager.getMaxAllocationSize(0) + 1, 0); });
  expect_l0_error(Errc::invalid_argument, {"freeDeviceMem"}, [&] { manager.freeDeviceMem(memory + 1); });
  expect_l0_error(Errc::invalid_argument, {"freePinnedHostMem"}, [&] { manager.freePinnedHostMem(memory); });

  manager.zeroDeviceMem(memory, 16, 0);
  manager.copyDeviceToHost(host.data(), memory, 16, 0);
  CHECK(std::ranges::count(host, 0) == 16);
  manager.freeDeviceMem(memory);
  expect_l0_error(Errc::invalid_argument, {"live allocation"}, [&] { manager.freeDeviceMem(memory); });
}

template <hetero::Backend B>
void check_threads(l0::BasicManager<B>& manager) {
  std::atomic<int> right{0};
  on_threads(4, [&](std::size_t thread) {
    for (std::size_t round = 0; round < 25; ++round) {
      const int device = static_cast<int>((thread + round) % 2);
      const Chars values = random_values<std::int8_t>(1 + (round * 4000), (100 * thread) + round);
      Chars back(values.size());
      std::int8_t* here = manager.allocateDeviceMem(values.size(), device);
      std::int8_t* there = manager.allocateDeviceMem(values.size(), 1 - device);
      manager.copyHostToDevice(here, values.data(), values.size(), device);
      manager.copyDeviceToDevice(there, here, values.size(), 1 - device, device);
      manager.copyDeviceToHost(back.data(), there, values.size(), 1 - device);
      manager.freeDeviceMem(here);
      manager.freeDeviceMem(there);
      manager.synchronizeDevices();
      right += back == values ? 1 : 0;
    }
  });
  CHECK(right == 100);
}

}  // namespace test
