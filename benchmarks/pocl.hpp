// PoCL as a peer: an in-order queue on its CPU device, working on the caller's own memory.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace bench {

class Pocl {
 public:
  template <class Handle>
  using Owner = std::shared_ptr<std::remove_pointer_t<Handle>>;

  Pocl() {
    cl_int status = CL_SUCCESS;
    context_ = {clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status), clReleaseContext};
    check(status);
    queue_ = {clCreateCommandQueue(context_.get(), device_, 0, &status), clReleaseCommandQueue};
    check(status);
  }

  static void check(cl_int status) {
    if (status != CL_SUCCESS) {
      throw std::runtime_error{"an OpenCL call failed with " + std::to_string(status)};
    }
  }

  cl_command_queue queue() const { return queue_.get(); }

  /// Checks the status of an enqueue, and waits for it.
  void finish(cl_int enqueued = CL_SUCCESS) const {
    check(enqueued);
    check(clFinish(queue()));
  }

  Owner<cl_mem> view(void* memory, std::size_t bytes) const {
    cl_int status = CL_SUCCESS;
    Owner<cl_mem> buffer{clCreateBuffer(context_.get(), CL_MEM_USE_HOST_PTR, bytes, memory, &status),
                         clReleaseMemObject};
    check(status);
    return buffer;
  }

  Owner<cl_kernel> kernel(const char* source, const char* name) const {
    cl_int status = CL_SUCCESS;
    const Owner<cl_program> program{clCreateProgramWithSource(context_.get(), 1, &source, nullptr, &status),
                                    clReleaseProgram};
    check(clBuildProgram(program.get(), 1, &device_, "-w", nullptr, nullptr));
    Owner<cl_kernel> result{clCreateKernel(program.get(), name, &status), clReleaseKernel};
    check(status);
    return result;
  }

 private:
  static cl_device_id find_device() {
    std::array<cl_platform_id, 16> platforms{};
    check(clGetPlatformIDs(platforms.size(), platforms.data(), nullptr));
    for (cl_platform_id platform : platforms) {
      std::array<char, 256> name{};
      cl_device_id device = nullptr;
      if (platform != nullptr &&
          clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr) == CL_SUCCESS &&
          std::string_view{name.data()} == "Portable Computing Language") {
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
        return device;
      }
    }
    throw std::runtime_error{"PoCL is not installed"};
  }

  cl_device_id device_ = find_device();
  Owner<cl_context> context_;
  Owner<cl_command_queue> queue_;
};

}  // namespace bench
