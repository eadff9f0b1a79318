// The user's own modules; and what the software driver makes of bad ones.
#include "backends/cuda/posed.hpp"
#include "support/lambda_refusal.hpp"

namespace test::on_cuda {
namespace {

using hetero::cuda::Module;

/// Each thread gives its neighbour, through shared memory, its own index plus `count`.
constexpr const char* exchange =
    "mov.u64 %rd2, tile; mul.wide.u32 %rd3, %r1, 4; add.s64 %rd4, %rd2, %rd3; ld.param.u32 %r2, [count];"
    "add.s32 %r2, %r2, %r1; st.shared.u32 [%rd4], %r2; bar.sync 0; xor.b64 %rd4, %rd4, 4; ld.shared.u32 %r3, [%rd4];"
    "add.s64 %rd1, %rd1, %rd3; st.global.u32 [%rd1], %r3;";

}  // namespace

TEST_CASE("a lambda is refused at the call, as the device has no code for it") {
  Posed posed;
  check_lambda_is_refused(posed.list);
  auto list = hetero::Manager{{.backend = "cuda"}}.device(0).create_command_list();
  check_lambda_is_refused(list);
}

TEST_CASE("a module's kernel runs, from PTX as editors save it and from a cubin") {
  std::string code = ptx_with(exchange);
  const int form = GENERATE(0, 1, 2);
  if (form == 1) {
    for (std::size_t place = 0; (place = code.find('\n', place)) != std::string::npos; place += 2) {
      code.insert(place, "\r");
    }
  }
  code.insert(0, form == 1 ? "\xEF\xBB\xBF" : form == 2 ? "\177ELF" + std::string(60, '\0') : "");
  Posed posed;
  const auto& device = posed.device;
  auto& list = posed.list;
  const Module module{device, bytes_of(code)};
  const auto kernel = module.kernel("k", {.group_size = {4, 1, 1}, .shared_bytes = 16});
  hetero::Buffer<int> out{device, 4};
  list.launch(4, kernel, out, 1.F, 10);  // four threads, in one block
  CHECK(read(posed.list, out) == Ints{11, 10, 13, 12});
  posed.list.launch(4, kernel.bind(out).bind(1.F), 20);
  CHECK(read(posed.list, out) == Ints{21, 20, 23, 22});
  CHECK((native(module) != nullptr && native(kernel) != nullptr && module.build_log().empty()));
  expect_error(Errc::invalid_argument, {"argument 1", "4 bytes"}, [&] { posed.list.launch(4, kernel, out, 1.0, 10); });
  expect_error(Errc::size_mismatch, {"3 arguments"}, [&] { posed.list.launch(4, kernel, out); });
}

TEST_CASE("a module's launch is checked against its kernel") {
  Posed posed;
  const Module module{posed.device, bytes_of(ptx_with("", ".maxntid 64, 1, 1"))};
  const Module fixed{posed.device, bytes_of(ptx_with("", ".reqntid 2, 3"))};
  auto& list = posed.list;
  Ints pageable(1);
  expect_error(Errc::invalid_argument, {"\"absent\"", "it has k"}, [&] { (void)module.kernel("absent"); });
  expect_error(Errc::out_of_range, {"the most is 64"}, [&] { (void)module.kernel("k", {.group_size = {128, 1, 1}}); });
  expect_error(Errc::out_of_range, {"49152"},
               [&] { list.launch(1, module.kernel("k", {.shared_bytes = mib}), nullptr, 1.F, 1); });
  expect_error(Errc::invalid_argument, {"floating-point"}, [&] { list.launch(1, module.kernel("k"), nullptr, 1, 1); });
  expect_error(Errc::invalid_argument, {"pageable"},
               [&] { list.launch(1, module.kernel("k"), pageable.data(), 1.F, 1); });
  expect_error(Errc::size_mismatch, {"group size 3"}, [&] { list.launch({2, 4}, fixed.kernel("k"), nullptr, 1.F, 1); });
  list.launch({2, 6}, fixed.kernel("k"), nullptr, 1.F, 1);
  list.launch(1024 * 7, module.kernel("k"), nullptr, 1.F, 1);
  CHECK_NOTHROW(list.synchronize());
}

TEST_CASE("a module that cannot be loaded says why") {
  const auto refused = [](const char* machine, const std::string& code, Errc errc, std::string_view words) {
    const Posed posed{{.machine = machine}};
    expect_error(errc, {words}, [&] { Module{posed.device, bytes_of(code)}; });
  };
  refused("gpu", "", Errc::invalid_argument, "neither a cubin nor PTX");
  refused("gpu", std::string{"\xFF\xFE.\0v\0", 6}, Errc::invalid_argument, "UTF-8");
  refused("gpu", "\177ELF" + std::string(60, '\1'), Errc::invalid_argument, "truncated");
  refused("gpu", "\177ELF" + std::string(70, '\0'), Errc::unsupported, "209");
  refused("gpu", ptx_with("ex2.approx.f32 %r1, %r1;"), Errc::invalid_argument, "unknown instruction 'ex2.approx.f32'");
  refused("gpu", ptx_with("").substr(0, 200), Errc::invalid_argument, "the build log says");
  refused("gpu", ".version 9.9\n.target sm_60", Errc::unsupported, "newer than the driver");
  refused("gpu no-jit", ptx_with(""), Errc::unsupported, "compiler is not installed");
}

TEST_CASE("the software driver ends a context for each fault of a kernel") {
  const auto [body, number] =
      GENERATE(table<const char*, const char*>({{"st.global.u32 [%rd1+4096], 1;", "700"},
                                                {"st.global.u32 [%rd1+2], 1;", "716"},
                                                {"st.shared.u32 [%rd1], 1;", "717"},
                                                {"trap;", "719"},
                                                {"setp.eq.u32 %p, %r1, 0; @%p bar.sync 0;", "719"}}));
  Posed posed;
  hetero::Buffer<int> out{posed.device, 4};
  posed.list.launch(4, Module{posed.device, bytes_of(ptx_with(body))}.kernel("k"), out, 1.F, 1);
  expect_error(Errc::device_lost, {number}, [&] { posed.list.synchronize(); });
}

TEST_CASE("the software driver reports each broken rule") {
  using namespace soft_cuda;
  const Posing posing;
  const Foreigner other{1};
  const Foreigner user;
  const auto reported = [](Result result) { return result != Result::success && take_violations().size() == 1; };
  CUstream_st* stream = nullptr;
  CUevent_st* event = nullptr;
  void* memory = nullptr;
  float time = 0;
  CHECK(reported(cuStreamCreate(&stream, 0)));
  CHECK(reported(cuMemHostAlloc(&memory, 4, 0)));
  CHECK(reported(cuMemsetD8Async(user.memory, 0, 1, nullptr)));
  CHECK(reported(cuMemsetD8Async(other.memory, 0, 1, other.stream)));
  CHECK(reported(cuMemsetD8Async(user.memory, 0, 17, user.stream)));
  CHECK(reported(cuMemsetD16Async(static_cast<char*>(user.memory) + 1, 0, 1, user.stream)));
  CHECK(reported(cuMemcpyAsync(user.memory, user.memory, 4, user.stream)));
  ok(cuEventCreate(&event, event_disable_timing));
  CHECK(reported(cuStreamWaitEvent(user.stream, event, 0)));
  CHECK(reported(cuEventElapsedTime(&time, event, event)));
  hold(true);
  ok(cuMemsetD8Async(user.memory, 0, 1, user.stream));
  CHECK(reported(cuMemFree_v2(user.memory)));
  hold(false);
  ok(cuEventDestroy_v2(event));
  CHECK(reported(cuEventQuery(event)));
}

}  // namespace test::on_cuda
