// The released core API on the CPU, and the memory calls of l0::BasicManager.
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <future>
#include <gsl/span>
#include <hetero/compat/basic_manager.hpp>
#include <hetero/hetero.hpp>
#include <memory>
#include <memory_resource>
#include <ranges>
#include <ratio>
#include <set>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "check.hpp"

namespace {

using namespace hetero;
using namespace std::chrono_literals;
using released::equal;
using released::here;

static_assert(Backend<Cpu> && !Backend<int> && std::same_as<Manager<Cpu>::Options, Cpu::Options>);
static_assert(released::copyable<Manager<Cpu>, Driver<Cpu>, Device<Cpu>, AnyDevice, Event, Counter, CounterUpdate,
                                 Timestamp, DeviceSpan<int>>);
static_assert(released::move_only<Buffer<int>, HostBuffer<int>, SharedBuffer<int>, CommandList<Cpu>, Recording<Cpu>>);
static_assert(released::aggregates<Cpu::Options, BufferOptions, ListOptions, Region, Region::Layout>);
static_assert(released::plain<Index, Index2, Index3> && std::same_as<Index, std::size_t>);
static_assert(std::derived_from<Device<Cpu>, AnyDevice> && std::derived_from<Error, std::runtime_error>);
static_assert(std::ranges::contiguous_range<HostBuffer<int>> && std::ranges::contiguous_range<SharedBuffer<int>>);
static_assert(!std::ranges::range<Buffer<int>> && !std::ranges::range<DeviceSpan<int>>);
static_assert(std::same_as<Buffer<int>::value_type, int> && std::same_as<DeviceSpan<int>::element_type, int>);
static_assert(std::same_as<HostBuffer<int>::value_type, SharedBuffer<int>::value_type>);

bool aligned(const void* address, std::uintptr_t to) { return reinterpret_cast<std::uintptr_t>(address) % to == 0; }

template <Backend B>
Device<B> last_device(const Manager<B>& manager) {
  return manager.device(manager.device_count() - 1);
}

void devices(auto... at) {
  const Manager<Cpu>::Options options{.devices = 2, .memory_limit = 1U << 20U, .cache_limit = 1U << 16U, .workers = 2};
  const Manager<Cpu> manager{options, at...};
  const Device<Cpu> device = manager.device(1, at...);
  const AnyDevice& any = device;
  const Driver<Cpu> driver = manager.drivers(at...)[0];
  EXPECT(manager && device && driver && manager.device_count(at...) == 2 && !driver.name(at...).empty());
  EXPECT(any == last_device(manager) && any != manager.device(0) && driver.devices(at...)[1] == device);
  const auto all = manager.devices(at...);
  EXPECT(!all.empty() && all.size() == 2 && all.end() - all.begin() == 2 && all.begin()->index(at...) == 0);
  EXPECT_ERROR(out_of_range, all[2]);
  const DeviceProperties& about = any.properties(at...);
  EXPECT(!about.name.empty() && about.type == DeviceType::cpu && about.compute_units == 2 && about.fp64);
  EXPECT(about.memory > 0 && about.max_allocation > 0 && DeviceProperties{}.type == DeviceType::other);
  {
    const Buffer<char> used{any, 1000};
    const HostBuffer<char> pinned{any, 500};
    const MemoryStats stats = any.memory_stats(at...);
    EXPECT(stats.in_use == 1000 && stats.reserved >= 1000 && stats.peak == 1000 && stats.capacity == 1U << 20U);
    EXPECT(any.pinned_stats(at...).in_use == 500 && stats == any.memory_stats());
    EXPECT_ERROR(out_of_memory, Buffer<char>{any, 1U << 20U});
  }
  any.trim();
  any.trim(0, at...);
  EXPECT(any.memory_stats().reserved == 0 && Manager<Cpu>{at...}.device_count() == 1);
}

template <template <class> class Owner>
void host_visible(CommandList<Cpu>& list, auto... at) {
  const std::array values{1, 2, 3};
  Owner<int> owner{list, values, {.alignment = 256}, at...};
  list.synchronize();
  const Owner<int>& fixed = owner;
  owner[1] = 5;
  const std::span<int> whole = owner;
  const std::span<int> part = owner.subspan(1, 1, at...);
  const std::span<const int> rest = fixed.subspan(1, std::dynamic_extent, at...);
  EXPECT(owner && !owner.empty() && owner.size() == 3 && owner.size_bytes() == 12 && aligned(fixed.data(), 256));
  EXPECT(equal(whole, {1, 5, 3}) && equal(part, {5}) && equal(rest, {5, 3}) && equal(fixed, {1, 5, 3}));
  EXPECT(fixed[2] == 3 && owner.begin() == owner.data() && owner.end() == owner.data() + 3);
  const std::span<const std::byte> bytes = span_cast<std::byte>(fixed, at...);
  EXPECT(bytes.size() == 12 && owner.subspan(2).size() == 1 && Owner<int>(list.device(), 0, {}, at...).empty());
}

void memory(const Device<Cpu>& device, auto... at) {
  CommandList<Cpu> list = device.create_command_list(ListOptions{.copy_engine = true}, at...);
  EXPECT(list && list.device(at...) == device);
  host_visible<HostBuffer>(list, at...);
  host_visible<SharedBuffer>(list, at...);
  std::vector<int> host{1, 2, 3, 4};
  static_assert(std::same_as<decltype(HostBuffer{list, host}), HostBuffer<int>>);
  static_assert(std::same_as<decltype(SharedBuffer{list, std::as_const(host), {.alignment = 64}}), SharedBuffer<int>>);
  Buffer source{list, host};
  Buffer<int> buffer{device, 4, BufferOptions{.alignment = 4096}, at...};
  EXPECT(buffer && !buffer.empty() && buffer.size() == 4 && buffer.size_bytes() == 16 && aligned(buffer.data(), 4096));
  const DeviceSpan<int> whole = buffer;
  const DeviceSpan<const int> fixed = std::as_const(source);
  const DeviceSpan<const int> converted = whole;
  const DeviceSpan foreign{device, buffer.data(), 1, at...};
  const DeviceSpan<std::uint32_t> cast = span_cast<std::uint32_t>(buffer.subspan(3, 1, at...), at...);
  EXPECT(whole.data() == buffer.data() && whole.size() == 4 && whole.size_bytes() == 16 && !whole.empty());
  EXPECT(DeviceSpan<int>{}.empty() && whole.subspan(1).size() == 3 && std::as_const(buffer).subspan(4).empty());
  list.copy(whole, fixed, at...);
  list.fill(foreign, 7, at...);
  list.fill(whole.subspan(1, 1, at...), 8);
  list.fill(cast, 9);
  PinnedResource resource{device, at...};
  std::pmr::vector<int> pinned(4, &resource);
  int raw[4] = {};
  list.copy(pinned, converted);
  list.copy(raw, pinned);
  list.copy<gsl::span<int>, int(&)[4]>(gsl::span<int>{host}, raw);
  list.fill<Buffer<int>&>(source, 0);
  list.synchronize(at...);
  EXPECT(equal(host, {7, 8, 3, 9}) && resource.is_equal(resource));
  const Region::Layout second_column{.offset = 1, .row_pitch = 1, .slice_pitch = 2};
  list.copy(host, source, {.width = 1, .height = 2, .destination = {.row_pitch = 2}});
  list.copy(host, buffer, Region{.width = 1, .height = 1, .depth = 2, .destination = second_column, .source = {}},
            at...);
  device.synchronize(at...);
  EXPECT(equal(host, {0, 7, 0, 8}));
  EXPECT_ERROR(out_of_range, buffer.subspan(3, 2));
  EXPECT_ERROR(size_mismatch, list.copy(host, foreign));
  EXPECT_ERROR(overlap, list.copy(buffer.subspan(0, 2), buffer.subspan(1, 2)));
  EXPECT_ERROR(invalid_argument, Buffer<int>{device, 1, {.alignment = 3}});
  EXPECT_ERROR(invalid_state, PinnedResource{}.allocate(8));
}

void commands(const Manager<Cpu>& manager, auto... at) {
  const Device<Cpu> device = manager.device(0);
  CommandList<Cpu> list = device.create_command_list();
  SharedBuffer<int> values{device, 4};
  const auto add = [](Index i, std::array<int, 2> by, int* out) { out[i] += by[i % 2]; };
  const auto rows = [](Index2 i, int* out) { out[i.y * 2 + i.x] += static_cast<int>(i.y) * 10; };
  const auto slices = [](Index3 i, int* out) { out[i.z * 2 + i.y + i.x] += static_cast<int>(i.z) * 100; };
  static_assert(Launchable<Cpu, decltype(rows), Index2, Buffer<int>&> && !Launchable<Cpu, decltype(rows), Index2>);
  list.set_label("kernels", at...);
  const Timestamp start = list.record_time(at...);
  list.fill(values, 0);
  list.launch(4, add, std::array{1, 2}, values);
  list.launch({values.size(), at...}, add, std::array{1, 2}, unchecked(values, at...));
  list.launch({2, 2U, at...}, rows, values);
  list.launch(Index2{.x = 2, .y = 2}, rows, values.data());
  list.launch({1, 2, 2, at...}, slices, values.subspan(0));
  list.launch(Index3{.x = 1, .y = 2, .z = 2}, slices, values);
  int seen = 0;
  list.call([&, one = std::make_unique<int>(1)] { seen = values[0] + *one; }, at...);
  const Timestamp end = list.record_time();
  const std::chrono::nanoseconds took = elapsed(start, end, at...);
  EXPECT(took >= 0ns && end && end.event().ready() && seen == 3 && equal(values, {2, 4, 222, 224}));
  EXPECT_ERROR(invalid_argument, list.launch({-1, 1}, rows, values));

  const Counter runs{device};
  const Recording<Cpu> inner = device.record([&](auto& recorder) { recorder.signal(add_to(runs, 1)); });
  const auto step = [&](Recorder<Cpu>& recorder) {
    recorder.wait(Event{}, at...);
    recorder.fill(values.subspan(0, 1), 5, at...);
    recorder.copy(values.subspan(1, 1), values.subspan(0, 1), at...);
    recorder.copy(values, values, {.width = 2, .destination = {.offset = 2}}, at...);
    recorder.launch({2, 2}, rows, values);
    recorder.call([&] { ++seen; }, at...);
    recorder.replay(inner, at...);
  };
  const Recording<Cpu> outer = device.record(step, at...);
  list.replay(outer);
  list.replay(outer, at...);
  manager.synchronize(at...);
  EXPECT(outer && runs.value() == 2 && seen == 5 && equal(values, {5, 5, 15, 15}));
}

void waiting(const Device<Cpu>& device, auto... at) {
  CommandList<Cpu> list = device.create_command_list();
  const Counter gate{device, 1, at...};
  const Counter done{device};
  const std::vector<Event> events{gate.at_least(9, at...), gate.greater_than(0, 0xF0, at...), gate.not_equal(1, at...)};
  list.wait(gate.greater_than(8), at...);
  list.signal(set_to(done, 5, at...), at...);
  list.signal(add_to(done, 2, at...));
  list.signal(CounterUpdate{});
  const Event end = list.record_event(at...);
  EXPECT(gate && !end.ready(at...) && !end.wait_for(0s, at...) && wait_any({end, Event{}}, at...) == 1);
  gate.add(1, at...);
  EXPECT(wait_any(events, at...) == 2 && gate.value(at...) == 2);
  gate.set(16, at...);
  wait_all(events, at...);
  wait_all({end, done.at_least(7)}, at...);
  end.wait(at...);
  EXPECT(end.wait_for<double, std::ratio<1>>(0.5s) && done.value() == 7);
  const Event orphan = Counter{device}.at_least(1);
  EXPECT_ERROR(cancelled, orphan.wait());
}

void failures() {
  EXPECT(released::start_empty<Driver<Cpu>, Device<Cpu>, AnyDevice, Counter, Timestamp, Buffer<int>, HostBuffer<int>,
                               SharedBuffer<int>, CommandList<Cpu>, Recording<Cpu>>());
  const Error own{Errc::system, "text", here, 5};
  EXPECT(own.code() == Errc::system && own.where().line() == here.line() && own.native_status() == 5);
  EXPECT(released::contains(own.what(), "text") && Error(Errc::timeout, "").where().line() == __LINE__);
  using enum Errc;
  EXPECT(std::set{Errc{}, no_device, out_of_memory, invalid_argument, out_of_range, size_mismatch, overlap, unsupported,
                  invalid_state, queue_full, cancelled, timeout, device_lost, peer_lost, hazard, deadlock, system}
             .size() == 17);
  const auto unseen = std::make_shared<std::promise<Errc>>();  // the handler may run on any thread
  std::future<Errc> reported = unseen->get_future();
  const FailureHandler handler = [unseen](const std::exception_ptr& failure) {
    unseen->set_value(released::thrown<Error>([&] { std::rethrow_exception(failure); }));
  };
  {
    const Manager<Cpu> manager{{.on_failure = handler, .trace = ""}};
    unsigned line = 0;
    try {
      static_cast<void>(manager.device(1, here));
    } catch (const Error& error) {
      line = error.where().line();
    }
    EXPECT(line == here.line());
    auto list = manager.device(0).create_command_list();
    list.launch(1, [](Index) { throw Error{unsupported, "seen"}; });
    EXPECT_ERROR(unsupported, list.synchronize());
    auto moved = std::move(list);
    EXPECT_ERROR(invalid_state, list.synchronize());  // NOLINT(bugprone-use-after-move): it is documented to throw
    moved.call([] { throw Error{timeout, "unseen"}; });
  }
  EXPECT(reported.get() == timeout);
}

void basic_manager(auto... at) {
  using Basic = l0::BasicManager<Cpu>;
  static_assert(std::has_virtual_destructor_v<Basic> && !std::is_copy_constructible_v<Basic>);
  Basic manager{{.devices = 2, .memory_limit = 1U << 20U}, at...};
  EXPECT(Basic{at...}.getDeviceCount() == 1 && manager.getDeviceCount() == 2 && manager.getPageSize(0, at...) == 4096);
  EXPECT(manager.getTotalMem(1, at...) == 1U << 20U && manager.getMaxAllocationSize(1, at...) == 1U << 20U);
  manager.setContext(1, at...);
  std::int8_t* first = manager.allocateDeviceMem(4, 0, at...);
  std::int8_t* second = manager.allocateDeviceMem(4, 1);
  std::int8_t* pinned = manager.allocatePinnedHostMem(4, at...);
  EXPECT(aligned(first, 4096) && aligned(pinned, 4096) && manager.allocateDeviceMem(0, 0) == nullptr);
  const std::array<std::int8_t, 4> host{1, 2, 3, 4};
  manager.copyHostToDevice(first, host.data(), 4, 0, at...);
  manager.copyHostToDeviceAsync(first + 3, host.data(), 1, 0, at...);
  manager.synchronizeStream(0, at...);
  manager.copyDeviceToDevice(second, first, 4, 1, 0, at...);
  manager.zeroDeviceMem(second, 1, 1, at...);
  manager.setDeviceMem(second + 1, 7, 1, 1, at...);
  manager.copyDeviceToHost(pinned, second, 4, 1, at...);
  manager.synchronizeDevices(at...);
  EXPECT(equal(std::span{pinned, 4}, {0, 7, 3, 1}));
  manager.freeDeviceMem(first, at...);
  manager.freePinnedHostMem(pinned, at...);
  EXPECT_THROWS(l0::L0Exception, invalid_argument, manager.freeDeviceMem(first));
  EXPECT_THROWS(l0::L0Exception, out_of_range, manager.setContext(2));
  const l0::L0Exception native{7, at...};
  const Error& base = native;
  EXPECT(base.native_status() == 7 && l0::L0Exception{Error{Errc::overlap, ""}}.code() == Errc::overlap);
}

void run(auto... at) {
  const Manager<Cpu> manager;
  devices(at...);
  memory(manager.device(0), at...);
  commands(manager, at...);
  waiting(manager.device(0), at...);
  basic_manager(at...);
}

}  // namespace

int main() {
  run();
  run(here);
  failures();
}
