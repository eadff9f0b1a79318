// A module as the driver has loaded it, and its kernels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/cuda/detail/ptx.hpp>
#include <hetero/backends/cuda/detail/stream.hpp>
#include <hetero/backends/gpu/entry_point.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail::cu {

/// Whether `image` is a cubin or a fat binary. Throws if it is one that has been cut short.
inline bool is_whole_binary(std::string_view image, const Call& call) {
  const auto field = [&](std::size_t offset, std::size_t bytes) {
    std::uint64_t value = 0;
    image.substr(std::min(offset, image.size()), bytes).copy(reinterpret_cast<char*>(&value), bytes);
    return value;
  };
  const auto fits = [&](std::uint64_t start, std::uint64_t bytes) {
    return start <= image.size() && bytes <= image.size() - start;
  };
  const bool elf = image.starts_with("\177ELF");
  const bool fat = field(0, 4) == 0xBA55ED50;
  // An ELF file ends with its two tables of headers.
  if (elf ? !fits(0, 64) || !fits(field(32, 8), field(54, 2) * field(56, 2)) ||
                !fits(field(40, 8), field(58, 2) * field(60, 2))
          : fat && (!fits(0, 16) || !fits(field(6, 2), field(8, 8)))) {
    call.fail(Errc::invalid_argument, "the binary module of ", image.size(), " bytes is truncated or damaged");
  }
  return elf || fat;
}

/// Only PTX has its `kernels` listed.
struct Program : gpu::Program {
  Program(const DeviceState& owner, std::span<const std::byte> code, const Call& call)
      : gpu::Program{owner}, device{Device::of(owner)} {
    // The driver is given no size: it takes text up to a zero, and trusts the header of anything else.
    std::string image{reinterpret_cast<const char*>(code.data()), code.size()};
    if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; !is_whole_binary(image, call)) {
      image = image.c_str() + (image.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
      if (image.find(".version") == std::string::npos) {
        call.fail(Errc::invalid_argument, "the ", code.size(), " bytes are neither a cubin nor PTX in ASCII or UTF-8");
      }
      kernels = PtxReader::read(image);
    }
    constexpr std::size_t log_bytes = 16 * kib;
    std::string errors(log_bytes + 1, '\0');
    std::string warnings = errors;
    JitOption options[]{JitOption::error_log, JitOption::error_log_bytes, JitOption::info_log,
                        JitOption::info_log_bytes};
    void* const size = reinterpret_cast<void*>(log_bytes);  // NOLINT(performance-no-int-to-ptr): the driver's way
    void* values[]{errors.data(), size, warnings.data(), size};
    const Current driver{*device.context, call};
    CUmod_st* loaded = nullptr;
    const Result result = driver->cuModuleLoadDataEx.raw(&loaded, image.c_str(), 4, options, values);
    handle.reset(result == Result::success ? loaded : nullptr);
    build_log = concat(errors.c_str(), warnings.c_str());
    if (!handle) {
      driver->cuModuleLoadDataEx.fail(result, gpu::ResultTraits<Result>::code(result), call,
                                      "; the build log says: " + build_log);
    }
  }

  CUfunc_st* function(const std::string& name, const Call& call) const {
    const Current driver{*device.context, call};
    CUfunc_st* found = nullptr;
    if (!driver->cuModuleGetFunction.succeeds(call, Result::not_found, &found, handle.get(), name.c_str())) {
      fail_unknown(name, call);
    }
    return found;
  }

  /// From the module's text, or else from the driver.
  gpu::Signature signature(const std::string& name, const Call& call) const {
    if (const gpu::Signature* listed = find(name)) {
      return *listed;
    }
    CUfunc_st* kernel = function(name, call);
    const Current driver{*device.context, call};
    const auto& describe = driver->cuFuncGetParamInfo;
    if (describe.raw == nullptr) {
      call.fail(Errc::unsupported, "a driver older than CUDA 12.4 cannot tell a cubin's parameters; load PTX instead");
    }
    gpu::Signature told{name};
    for (std::size_t offset = 0, bytes = 0;
         describe.succeeds(call, Result::invalid_value, kernel, told.parameters.size(), &offset, &bytes);) {
      told.parameters.push_back({gpu::ValueKind::other, bytes});
    }
    return told;
  }

  struct Unload {
    void operator()(CUmod_st* module) const noexcept {
      device->clean_up_later([module](const Api& api) { api.cuModuleUnload.raw(module); });
    }

    const Device* device;
  };

  const Device& device;
  std::unique_ptr<CUmod_st, Unload> handle{nullptr, {&device}};
};

class EntryPoint final : public gpu::EntryPoint {
 public:
  /// A `wanted_group` of zeros leaves the size to the kernel, or else to the range.
  EntryPoint(const std::shared_ptr<const Program>& program, gpu::Signature kernel, const Index3& wanted_group,
             std::size_t shared_bytes, const Call& call)
      : gpu::EntryPoint{program->memory, program->index, kernel.name, kernel.parameters},
        handle{program->function(kernel.name, call)},
        program_{program},
        parameters_{std::move(kernel.parameters)},
        shared_bytes_{shared_bytes} {
    const auto get = [&](FunctionAttribute which) {
      int value = 0;
      Current(*program->device.context, call)->cuFuncGetAttribute(call, &value, which, handle);
      return static_cast<std::uint32_t>(value);
    };
    limit_group(get(FunctionAttribute::max_threads_per_block));
    configure(checked_sum(get(FunctionAttribute::shared_bytes), shared_bytes, call), kernel.required_group,
              wanted_group, call);
  }

  void append(gpu::Stream& stream, const gpu::Grid& grid, const gpu::Arguments& arguments,
              const Call& call) const override {
    std::array<void*, 32> few;
    std::vector<void*> many(arguments.size() > few.size() ? arguments.size() : 0);
    void** values = many.empty() ? few.data() : many.data();
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      values[index] = const_cast<void*>(arguments[index].value);
    }
    static_cast<Stream&>(stream).launch(
        {handle, grid.groups, grid.group_size, static_cast<unsigned>(shared_bytes_), values}, call);
  }

  CUfunc_st* const handle;

 private:
  gpu::Sides suggest_group_size(const Index3& range, const Call& /*call*/) const override {
    const std::array sides{range.x, range.y, range.z};
    gpu::Sides size{};
    std::uint32_t room = std::min(256U, limits().group_items);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      for (size[axis] = std::min(room, limits().grid.group_size[axis]); sides[axis] % size[axis] != 0;) {
        --size[axis];
      }
      room /= size[axis];
    }
    return size;
  }

  const std::shared_ptr<const Program> program_;
  const std::vector<gpu::Parameter> parameters_;  // the base has a span of them, which the move leaves valid
  const std::size_t shared_bytes_;
};

}  // namespace hetero::detail::cu
