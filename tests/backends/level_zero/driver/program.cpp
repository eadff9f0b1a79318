// Validates a module, and has PoCL build it. PoCL 3.1 takes no SPIR-V, so it gets LLVM bitcode, as SPIR. It
// has no sub-groups either, so a module that needs those is left to the interpreter.
#include "program.hpp"

#define CL_TARGET_OPENCL_VERSION 210
#include <CL/cl.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the leak sanitizer's, null without it
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace soft_ze {
namespace {

/// PoCL and its LLVM leak.
struct ExcuseLeaks {
  ExcuseLeaks() {
    if (__lsan_disable != nullptr) {
      __lsan_disable();
    }
  }
  ExcuseLeaks(const ExcuseLeaks&) = delete;
  ExcuseLeaks& operator=(const ExcuseLeaks&) = delete;
  ~ExcuseLeaks() {
    if (__lsan_enable != nullptr) {
      __lsan_enable();
    }
  }
};

/// LLVM gives the first thread that uses it a signal stack from malloc, which the address sanitizer would try to unmap.
struct KeepSignalStack {
  KeepSignalStack() { sigaltstack(nullptr, &before); }
  KeepSignalStack(const KeepSignalStack&) = delete;
  KeepSignalStack& operator=(const KeepSignalStack&) = delete;
  ~KeepSignalStack() { sigaltstack(&before, nullptr); }

  stack_t before{};
};

// A failure here is the test machine's, and not the application's.
void expect_success(cl_int status, const char* what) {
  if (status != CL_SUCCESS) {
    std::fprintf(stderr, "software driver: %s gave %d\n", what, status);
    std::abort();
  }
}

struct Pocl {
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  bool takes_spirv = false;
};

const Pocl& pocl() {
  static const Pocl instance = [] {
    Pocl opened;
    cl_platform_id platform = nullptr;
    cl_int status = CL_SUCCESS;
    expect_success(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs (is PoCL installed?)");
    expect_success(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &opened.device, nullptr), "clGetDeviceIDs");
    opened.context = clCreateContext(nullptr, 1, &opened.device, nullptr, nullptr, &status);
    expect_success(status, "clCreateContext");
    opened.queue = clCreateCommandQueueWithProperties(opened.context, opened.device, nullptr, &status);
    expect_success(status, "clCreateCommandQueueWithProperties");
    std::size_t size = 0;
    opened.takes_spirv =
        clGetDeviceInfo(opened.device, CL_DEVICE_IL_VERSION, 0, nullptr, &size) == CL_SUCCESS && size > 1;
    return opened;
  }();
  return instance;
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

constexpr const char* validate = "'" SOFT_ZE_SPIRV_VAL "' in.spv && cp in.spv out.bc";
constexpr const char* translate = "'" SOFT_ZE_LLVM_SPIRV "' -r in.spv -o out.bc";

/// What `tool`, which is `validate` or `translate`, makes of a module. Empty if the tool fails.
std::string run_tool(const char* tool, const std::string& spirv, std::string& log) {
  std::string folder = std::filesystem::temp_directory_path() / "soft-ze-XXXXXX";
  expect_success(mkdtemp(folder.data()) != nullptr ? CL_SUCCESS : CL_OUT_OF_RESOURCES, "mkdtemp");
  std::ofstream{folder + "/in.spv", std::ios::binary} << spirv;
  const std::string command = "cd '" + folder + "' && { " + tool + "; } >log 2>&1";
  // NOLINTNEXTLINE(concurrency-mt-unsafe,bugprone-command-processor): glibc's is thread-safe, and the words are ours
  const bool valid = std::system(command.c_str()) == 0;
  log = read_file(folder + "/log");
  std::string bitcode = valid ? read_file(folder + "/out.bc") : "";
  std::filesystem::remove_all(folder);
  // PoCL has no atomics on generic pointers. To it all memory is alike, so those on global ones will do.
  for (std::size_t at = 0; (at = bitcode.find("PU3AS4V", at)) != std::string::npos;) {
    bitcode.replace(at, 7, "PU3AS1V");
  }
  return bitcode;
}

Program compile(const std::string& spirv) {
  const ExcuseLeaks excuse;
  const KeepSignalStack keep;
  Program program;
  if (run_tool(validate, spirv, program.log).empty()) {
    return program;
  }
  std::vector<std::uint32_t> words(spirv.size() / 4);
  std::memcpy(words.data(), spirv.data(), words.size() * 4);
  program.interface = read_interface(words);
  bool only_interpreted = program.interface.needs_extensions && !pocl().takes_spirv;
  try {
    const auto module = std::make_shared<soft_gpu::Module>();
    soft_gpu::read_spirv(*module, words);
    program.interpreted = module;
    // After a barrier that a group may skip, PoCL 3 has all work-items take the branches of the first.
    only_interpreted |= program.interface.has_barriers && !pocl().takes_spirv;
  } catch (const std::logic_error& error) {
    program.log = only_interpreted ? error.what() : "";
  }
  const std::string bitcode = only_interpreted     ? ""
                              : pocl().takes_spirv ? spirv
                                                   : run_tool(translate, spirv, program.log);
  if (bitcode.empty()) {
    return program;
  }

  const auto* binary = reinterpret_cast<const unsigned char*>(bitcode.data());
  const std::size_t size = bitcode.size();
  cl_int status = CL_SUCCESS;
  cl_program compiled = pocl().takes_spirv ? clCreateProgramWithIL(pocl().context, spirv.data(), spirv.size(), &status)
                                           : clCreateProgramWithBinary(pocl().context, 1, &pocl().device, &size,
                                                                       &binary, nullptr, &status);
  expect_success(status, "creating a program");
  if (clBuildProgram(compiled, 0, nullptr, pocl().takes_spirv ? "" : "-x spir -spir-std=1.2", nullptr, nullptr) ==
      CL_SUCCESS) {
    program.compiled = compiled;
    return program;
  }
  std::vector<char> log(65536);
  clGetProgramBuildInfo(compiled, pocl().device, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
  program.log = log.data();
  clReleaseProgram(compiled);
  program.interpreted = nullptr;
  return program;
}

}  // namespace

const Program& build_program(const std::string& spirv) {
  static auto* const cache = new std::map<std::string, Program>;
  const auto found = cache->find(spirv);
  return found != cache->end() ? found->second : cache->emplace(spirv, compile(spirv)).first->second;
}

void Program::interpret(const Launch& launch, soft_gpu::Costs* costs, std::uint64_t seed,
                        const std::function<soft_gpu::Window(soft_gpu::Bits)>& memory) const {
  const soft_gpu::Function& kernel = interpreted->functions.at(launch.kernel);
  std::vector<soft_gpu::Chunk> values((kernel.parameter_bytes / sizeof(soft_gpu::Chunk)) + 1);
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const soft_gpu::Variable& parameter = kernel.parameters[i];
    launch.arguments[i].copy(reinterpret_cast<char*>(values.data()) + parameter.offset, parameter.bytes);
  }
  soft_gpu::Launch whole{interpreted.get(), &kernel, launch.group_count, launch.group_size, 0,
                         std::move(values), costs};
  soft_gpu::run(whole, seed, memory);
}

void Program::run(const Launch& launch) const {
  const ExcuseLeaks excuse;
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(static_cast<cl_program>(compiled), launch.kernel.c_str(), &status);
  expect_success(status, "clCreateKernel");
  const auto& parameters = interface.kernels.at(launch.kernel).parameters;
  for (cl_uint i = 0; i < parameters.size(); ++i) {
    const std::string& bytes = launch.arguments[i];
    if (parameters[i].kind == Parameter::Kind::pointer) {
      void* pointer = nullptr;
      std::memcpy(static_cast<void*>(&pointer), bytes.data(), sizeof pointer);
      expect_success(clSetKernelArgSVMPointer(kernel, i, pointer), "clSetKernelArgSVMPointer");
    } else {
      const char* value = parameters[i].kind == Parameter::Kind::local ? nullptr : bytes.data();
      expect_success(clSetKernelArg(kernel, i, bytes.size(), value), "clSetKernelArg");
    }
  }
  std::array<std::size_t, 3> local{};
  std::array<std::size_t, 3> global{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    local[axis] = launch.group_size[axis];
    global[axis] = local[axis] * launch.group_count[axis];
  }
  expect_success(
      clEnqueueNDRangeKernel(pocl().queue, kernel, 3, nullptr, global.data(), local.data(), 0, nullptr, nullptr),
      "clEnqueueNDRangeKernel");
  expect_success(clFinish(pocl().queue), "clFinish");
  clReleaseKernel(kernel);
}

}  // namespace soft_ze
