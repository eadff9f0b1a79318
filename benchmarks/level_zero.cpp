// hetero against the raw calls that do the same, on a Level Zero device.
#include <hetero/backends/level_zero/detail/stream.hpp>
#include <hetero/level_zero.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "groups.hpp"
#include "harness.hpp"
#include "rows.hpp"

namespace bench::level_zero_rows {
namespace {

using Device = hetero::Device<hetero::LevelZero>;

void require_success(ze_result_t result) {
  if (result != ZE_RESULT_SUCCESS) {
    throw std::runtime_error{"a raw call returned " + std::to_string(result)};
  }
}

const hetero::detail::ze::Device& port_of(const Device& device) {
  return hetero::detail::ze::Device::of(*hetero::detail::Access::state(device, hetero::detail::Call{}));
}

/// An immediate list as an expert would use it: in order where the driver can, and with barriers where it cannot.
class RawList {
 public:
  explicit RawList(const Device& device) : api_{port_of(device).api()} {
    auto [driver, context, handle] = hetero::level_zero::native(device);

    const auto& hardware = port_of(device);
    in_order_ = hardware.has_in_order_lists();
    auto queue = hetero::detail::ze::queue_desc(hardware.compute_group);
    queue.flags = in_order_ ? hetero::detail::ze::in_order_queue : 0;
    if (api_.zeCommandListCreateImmediate.raw(context, handle, &queue, &list_) != ZE_RESULT_SUCCESS) {
      // An old loader's validation layer refuses the flag.
      in_order_ = false;
      queue.flags = 0;
      require_success(api_.zeCommandListCreateImmediate.raw(context, handle, &queue, &list_));
    }
    const ze_event_pool_desc_t pool{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    require_success(api_.zeEventPoolCreate.raw(context, &pool, 0, nullptr, &pool_));
    const ze_event_desc_t event{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, 0, ZE_EVENT_SCOPE_FLAG_HOST,
                                ZE_EVENT_SCOPE_FLAG_HOST};
    require_success(api_.zeEventCreate.raw(pool_, &event, &event_));
  }
  RawList(const RawList&) = delete;
  RawList& operator=(const RawList&) = delete;
  ~RawList() {
    api_.zeCommandListDestroy.raw(list_);
    api_.zeEventDestroy.raw(event_);
    api_.zeEventPoolDestroy.raw(pool_);
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    if (std::exchange(needs_barrier_, !in_order_)) {
      require_success(api_.zeCommandListAppendBarrier.raw(list_, nullptr, 0, nullptr));
    }
    require_success(api_.zeCommandListAppendMemoryCopy.raw(list_, to, from, bytes, nullptr, 0, nullptr));
  }

  void synchronize() {
    require_success(api_.zeCommandListAppendBarrier.raw(list_, event_, 0, nullptr));
    require_success(api_.zeEventHostSynchronize.raw(event_, UINT64_MAX));
    require_success(api_.zeEventHostReset.raw(event_));
    needs_barrier_ = false;
  }

 private:
  const hetero::detail::ze::Api& api_;
  ze_command_list_handle_t list_ = nullptr;
  ze_event_pool_handle_t pool_ = nullptr;
  ze_event_handle_t event_ = nullptr;
  bool in_order_ = false;
  bool needs_barrier_ = false;
};

struct Copies {
  std::size_t bytes;
  std::size_t times;
  /// How many copies go between two waits.
  std::size_t batch;
  /// Whether every other copy is between a second pair of buffers.
  bool alternate = false;
};

template <template <class> class To, template <class> class From>
void compare_copies(benchmark::State& state, const Copies& copies) {
  const Device device = hetero::Manager<hetero::LevelZero>{}.device(flags().device);
  To<std::uint8_t> to{device, copies.bytes};
  From<std::uint8_t> from{device, copies.bytes};
  To<std::uint8_t> other_to{device, copies.alternate ? copies.bytes : 0};
  From<std::uint8_t> other_from{device, other_to.size()};
  const std::array tos{&to, copies.alternate ? &other_to : &to};
  const std::array froms{&from, copies.alternate ? &other_from : &from};
  hetero::HostBuffer<std::uint8_t> result{device, copies.bytes};
  auto list = device.create_command_list();
  RawList raw{device};
  list.fill(from, 7);
  list.fill(other_from, 7);

  const auto in_batches = [&](auto& target, auto copy) {
    return [&target, copy, batch = copies.batch](std::size_t times) {
      for (std::size_t left = times; left != 0;) {
        for (const std::size_t end = left - std::min(left, batch); left != end; --left) {
          copy(left % 2);
        }
        target.synchronize();
      }
    };
  };
  const auto reset = [&] {
    list.fill(to, 0);
    list.fill(other_to, 0);
    list.synchronize();
  };
  const auto check = [&](std::size_t /*times*/) {
    return std::ranges::all_of(tos, [&](const auto* buffer) {
      list.copy(result, *buffer);
      list.synchronize();
      return std::ranges::all_of(result, [](std::uint8_t byte) { return byte == 7; });
    });
  };
  const auto ours = [&](std::size_t pair) { list.copy(*tos[pair], *froms[pair]); };
  const auto theirs = [&](std::size_t pair) { raw.copy(tos[pair]->data(), froms[pair]->data(), copies.bytes); };
  compare(state, {.times = copies.times,
                  .reset = reset,
                  .check = check,
                  .sides = {{"hetero", in_batches(list, ours)}, {"raw calls", in_batches(raw, theirs)}}});
}

}  // namespace
}  // namespace bench::level_zero_rows

void bench::add_level_zero_rows() {
  using namespace level_zero_rows;
  using hetero::Buffer;
  using hetero::HostBuffer;
  const auto add = [](const std::string& name, const auto& body) {
    add_plain_row("level_zero/" + name, body, usual_rounds);
  };
  for (const bool alternate : {false, true}) {
    add(alternate ? "append a copy, other buffers" : "append a copy", [=](benchmark::State& state) {
      compare_copies<Buffer, Buffer>(state, {.bytes = 64, .times = 10'000, .batch = 1000, .alternate = alternate});
      // The target is 50 ns more than the raw calls, as a ratio. A wrong result leaves no counters.
      if (const auto raw = state.counters.find("raw calls ns"); raw != state.counters.end()) {
        state.counters["target"] = raw->second.value / (raw->second.value + 50);
      }
    });
  }
  add("copy 64 B and synchronize", [](auto& state) { compare_copies<Buffer, HostBuffer>(state, {64, 1000, 1}); });
  constexpr Copies large{.bytes = 256 * mib, .times = 2, .batch = 2};
  add("copy 256 MiB to the device", [=](auto& state) { compare_copies<Buffer, HostBuffer>(state, large); });
  add("copy 256 MiB from the device", [=](auto& state) { compare_copies<HostBuffer, Buffer>(state, large); });
  add("copy 256 MiB on the device", [=](auto& state) { compare_copies<Buffer, Buffer>(state, large); });
}
