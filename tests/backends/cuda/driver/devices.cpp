// Start-up, devices and contexts.
#include <algorithm>
#include <climits>
#include <cstdio>
#include <utility>

#include "state.hpp"

namespace soft_cuda {
namespace {

// Not a vector, as static destructors come after those of the main thread's variables.
struct ContextStack {
  std::array<CUctx_st*, 16> contexts;
  std::size_t depth;
};
thread_local ContextStack stack{};
thread_local CaptureMode thread_mode = CaptureMode::global;

CUctx_st& device_of(int ordinal) {
  require(ordinal >= 0 && static_cast<std::size_t>(ordinal) < state().devices.size(), "there is no such device");
  return state().devices[static_cast<std::size_t>(ordinal)];
}

bool can_be_peers() { return state().has("peer") || state().has("one-peer"); }

}  // namespace

CUctx_st* current_context() { return stack.depth != 0 ? stack.contexts[stack.depth - 1] : nullptr; }

CaptureMode capture_mode() { return thread_mode; }

CUctx_st& current(bool destroys) {
  CUctx_st* context = current_context();
  require(context != nullptr && context->references != 0, "no live context is current");
  if (context->failure != Result::success && !destroys) {
    throw Refusal{context->failure};
  }
  return *context;
}

Result cuInit(unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags are not 0");
    if (state().has("mismatch") || state().devices.empty()) {
      throw Refusal{state().has("mismatch") ? Result::system_driver_mismatch : Result::no_device};
    }
    state().process = getpid();
  });
}

Result cuDriverGetVersion(int* version) {
  return enter(__func__, [&] { *version = 12040; });
}

Result cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { *count = static_cast<int>(state().devices.size()); });
}

Result cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&] { *device = device_of(ordinal).ordinal; });
}

Result cuDeviceGetName(char* name, int length, int device) {
  return enter(__func__, [&] {
    std::snprintf(name, static_cast<std::size_t>(length), "Software %s", device_of(device).product.c_str());
  });
}

Result cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return enter(__func__, [&] { *bytes = (device_of(device), state().pose.device_memory); });
}

Result cuDeviceGetAttribute(int* value, Attribute attribute, int device) {
  return enter(__func__, [&] {
    using enum Attribute;
    const std::string& product = device_of(device).product;
    const std::map<Attribute, int> values{{max_threads_per_block, 1024},
                                          {max_block_x, 1024},
                                          {max_block_y, 1024},
                                          {max_block_z, 64},
                                          {max_grid_x, INT_MAX},
                                          {max_grid_y, 65535},
                                          {max_grid_z, 65535},
                                          {max_shared_memory_per_block, 48 * 1024},
                                          {max_shared_memory_per_block_optin, soft_gpu::most_shared_on_request},
                                          {max_pitch, INT_MAX},
                                          {multiprocessors, 4},
                                          {integrated, 0},
                                          {compute_mode, product == "prohibited" ? compute_mode_prohibited : 0},
                                          {compute_capability_major, product == "maxwell" ? 5 : 9},
                                          {host_native_atomics, state().has("host-atomics") ? 1 : 0},
                                          {concurrent_managed_access, product == "wsl" ? 0 : 1}};
    require(values.contains(attribute), "the attribute is unknown");
    *value = values.at(attribute);
  });
}

Result cuDeviceCanAccessPeer(int* answer, int device, int peer) {
  return enter(__func__, [&] { *answer = &device_of(device) != &device_of(peer) && can_be_peers() ? 1 : 0; });
}

Result cuDevicePrimaryCtxRetain(CUctx_st** context, int device) {
  return enter(__func__, [&] {
    if (device_of(device).product == "prohibited") {
      throw Refusal{Result::device_unavailable};
    }
    *context = &device_of(device);
    ++(*context)->references;
  });
}

Result cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, [&] {
    CUctx_st& context = device_of(device);
    require(context.references != 0, "the context is not retained");
    if (--context.references == 0) {
      const auto none_of = [&](const auto& objects) {
        return std::ranges::none_of(objects, [&](const auto& entry) { return entry.second->context == &context; });
      };
      context.failure = {};
      context.peers.clear();
      for (CUctx_st& other : state().devices) {
        other.peers.erase(&context);
      }
      require(
          none_of(state().streams) && none_of(state().events) && none_of(state().modules) && none_of(state().memory),
          "the last release frees objects that the program still has");
    }
  });
}

Result cuCtxPushCurrent_v2(CUctx_st* context) {
  return enter(__func__, [&] {
    require(context != nullptr && context->references != 0, "the context is not retained");
    require(stack.depth < stack.contexts.size(), "contexts are pushed, and never popped");
    stack.contexts[stack.depth++] = context;
  });
}

Result cuCtxPopCurrent_v2(CUctx_st** context) {
  return enter(__func__, [&] {
    require(stack.depth != 0, "no context is current");
    *context = stack.contexts[--stack.depth];
  });
}

Result cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return enter(__func__, [&] { std::swap(*mode, thread_mode); });
}

Result cuCtxEnablePeerAccess(CUctx_st* peer, unsigned flags) {
  return enter(__func__, [&] {
    constexpr auto too_many_peers = static_cast<Result>(711);
    require(flags == 0 && peer != &current() && peer->references != 0 && can_be_peers(), "the two cannot be peers");
    if (current().peers.contains(peer)) {
      throw Refusal{Result::peer_access_already_enabled};
    }
    if (state().has("one-peer") &&
        !std::ranges::all_of(state().devices, [](const CUctx_st& one) { return one.peers.empty(); })) {
      throw Refusal{too_many_peers};
    }
    current().peers.insert(peer);
  });
}

}  // namespace soft_cuda
