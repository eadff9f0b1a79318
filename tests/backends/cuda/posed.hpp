// The backend on the software driver, posing as a test asks.
#pragma once

#include <hetero/cuda.hpp>

#include "backends/cuda/driver/control.hpp"
#include "support/helpers.hpp"

namespace test::on_cuda {

using hetero::Cuda;
using soft_cuda::Result;
using Ints = std::vector<int>;

inline void ok(Result result) { REQUIRE(result == Result::success); }

/// Fails the test if, at its end, the driver has seen a violation or still has an object.
struct Posing {
  explicit Posing(const soft_cuda::Pose& pose = {}) { soft_cuda::pose(pose); }
  Posing(const Posing&) = delete;
  Posing& operator=(const Posing&) = delete;
  ~Posing() {
    CHECK(eventually([] { return soft_cuda::live_objects() == 0; }));
    CHECK(soft_cuda::take_violations().empty());
    CHECK(soft_cuda::current_context() == nullptr);
    CHECK(soft_cuda::capture_mode() == soft_cuda::CaptureMode::global);
    soft_cuda::pose({.machine = ""});
  }
};

struct Posed : Posing {
  explicit Posed(const soft_cuda::Pose& pose = {}, const Cuda::Options& options = {})
      : Posing{pose}, manager{options} {}

  hetero::Manager<Cuda> manager;
  hetero::Device<Cuda> device = manager.device(0);
  hetero::CommandList<Cuda> list = device.create_command_list();
};

/// What another library does: it retains a primary context, and makes it current.
struct Foreigner {
  explicit Foreigner(int ordinal = 0) : device{ordinal} {
    ok(soft_cuda::cuInit(0));
    ok(soft_cuda::cuDevicePrimaryCtxRetain(&context, device));
    ok(soft_cuda::cuCtxPushCurrent_v2(context));
    ok(soft_cuda::cuStreamCreate(&stream, soft_cuda::stream_non_blocking));
    ok(soft_cuda::cuMemAlloc_v2(&memory, 4 * sizeof(int)));
  }
  Foreigner(const Foreigner&) = delete;
  Foreigner& operator=(const Foreigner&) = delete;
  ~Foreigner() {
    soft_cuda::cuStreamSynchronize(stream);
    soft_cuda::cuMemFree_v2(memory);
    soft_cuda::cuStreamDestroy_v2(stream);
    soft_cuda::cuCtxPopCurrent_v2(&context);
    soft_cuda::cuDevicePrimaryCtxRelease_v2(device);
  }

  int device;
  CUctx_st* context = nullptr;
  CUstream_st* stream = nullptr;
  void* memory = nullptr;
};

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span{text}); }

/// `body` has the buffer's address in %rd1, and %tid.x in %r1.
inline std::string ptx_with(const std::string& body, const std::string& heading = "") {
  return ".version 6.0\n.target sm_60\n.address_size 64\n.extern .shared .align 4 .b8 tile[];\n"
         "// .entry in_a_comment(.param .u8 x)\n"
         ".visible .entry k(.param .u64 out, .param .f32 scale, .param .u32 count) " +
         heading +
         " {\n.reg .b32 %r<5>; .reg .b64 %rd<5>; .reg .pred %p;\nld.param.u64 %rd1, [out]; mov.u32 %r1, %tid.x;\n" +
         body + "\nret;\n}\n";
}

}  // namespace test::on_cuda
