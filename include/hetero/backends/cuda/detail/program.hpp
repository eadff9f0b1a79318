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

/// It keeps the driver's objects alive but not the Manager's threads, so a command may drop the last reference.
struct Program : Immovable {
  Program(const DeviceState& owner, std::span<const std::byte> code, const Call& call)
      : memory{owner.memory}, device{Device::of(owner)}, index{owner.index} {
    // The driver is given no size: it takes text up to a zero, and trusts the header of anything else.
    std::string image{reinterpret_cast<const char*>(code.data()), code.size()};
    const bool is_text = !is_whole_binary(image, call);
    if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; image.starts_with(byte_order_mark)) {
      image.erase(0, byte_order_mark.size());
    }
    if (is_text && std::string_view{image.c_str()}.find(".version") == std::string_view::npos) {
      call.fail(Errc::invalid_argument, "the ", code.size(), " bytes are neither a cubin nor PTX in ASCII or UTF-8");
    }
    constexpr std::size_t log_bytes = 16 * kib;
    std::array logs{std::string(log_bytes + 1, '\0'), std::string(log_bytes + 1, '\0')};
    std::array options{JitOption::error_log, JitOption::error_log_bytes, JitOption::info_log,
                       JitOption::info_log_bytes};
    void* const size = reinterpret_cast<void*>(log_bytes);  // NOLINT(performance-no-int-to-ptr): the driver's way
    std::array<void*, 4> values{logs[0].data(), size, logs[1].data(), size};
    const Current driver{*device.context, call};
    CUmod_st* loaded = nullptr;
    const Result result =
        driver->cuModuleLoadDataEx.raw(&loaded, image.c_str(), options.size(), options.data(), values.data());
    handle.reset(result == Result::success ? loaded : nullptr);
    build_log = concat(logs[0].c_str(), logs[1].c_str());
    if (!handle) {
      driver->cuModuleLoadDataEx.fail(result, gpu::ResultTraits<Result>::code(result), call,
                                      "; the build log says: " + build_log);
    }
    if (is_text) {
      kernels = PtxReader::read(image.c_str());
    }
  }

  struct Unload {
    const Device* device;

    void operator()(CUmod_st* module) const noexcept {
      if (device->api().process.forked()) {
        return;
      }
      device->reaper.add([context = device->context.get(), module] {
        context->clean_up([&](const Api& api) { api.cuModuleUnload.raw(module); });
      });
    }
  };

  const Ref<Pool> memory;  // owns `device`
  const Device& device;
  const std::size_t index;
  Signatures kernels;
  std::string build_log;
  std::unique_ptr<CUmod_st, Unload> handle{nullptr, {&device}};

 private:
  /// Whether it is a cubin or a fat binary. Throws if it is one that has been cut short.
  static bool is_whole_binary(std::string_view image, const Call& call) {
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
};

/// Comes before `gpu::EntryPoint` among the bases, which refers to the parameters.
struct LoadedKernel {
  LoadedKernel(std::shared_ptr<const Program> loaded, const std::string& name, const Call& call)
      : program{std::move(loaded)} {
    const Current driver{*program->device.context, call};
    const Result result = driver->cuModuleGetFunction.raw(&handle, program->handle.get(), name.c_str());
    if (result == Result::not_found) {
      std::string names;
      for (const auto& other : program->kernels) {
        names += concat(names.empty() ? "; it has " : ", ", other.first);
      }
      call.fail(Errc::invalid_argument, "the module has no kernel \"", name, "\"", names);
    }
    driver->cuModuleGetFunction.check(result, call);
    if (const auto found = program->kernels.find(name); found != program->kernels.end()) {
      signature = found->second;
    } else if (driver->cuFuncGetParamInfo.raw == nullptr) {
      call.fail(Errc::unsupported, "a driver older than CUDA 12.4 cannot tell a cubin's parameters; load PTX instead");
    } else {
      Result answer{};
      for (std::size_t offset = 0, bytes = 0;
           (answer = driver->cuFuncGetParamInfo.raw(handle, signature.parameters.size(), &offset, &bytes)) !=
           Result::invalid_value;) {
        driver->cuFuncGetParamInfo.check(answer, call);
        signature.parameters.push_back({gpu::ValueKind::other, bytes});
      }
    }
  }

  const std::shared_ptr<const Program> program;
  CUfunc_st* handle = nullptr;
  Signature signature;
};

class EntryPoint final : public LoadedKernel, public gpu::EntryPoint {
 public:
  /// A `wanted_group` of zeros leaves the size to the kernel, or else to the range.
  EntryPoint(std::shared_ptr<const Program> loaded, const std::string& name, const Index3& wanted_group,
             std::size_t shared_bytes, const Call& call)
      : LoadedKernel{std::move(loaded), name, call},
        gpu::EntryPoint{program->memory, program->index, name, signature.parameters},
        shared_bytes_{shared_bytes} {
    const Current driver{*program->device.context, call};
    const auto get = [&](FunctionAttribute which) {
      int value = 0;
      driver->cuFuncGetAttribute(call, &value, which, handle);
      return static_cast<std::uint32_t>(value);
    };
    limit_group(get(FunctionAttribute::max_threads_per_block));
    configure(checked_sum(get(FunctionAttribute::shared_bytes), shared_bytes, call), signature.required_group,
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
    const auto& [size, groups] = grid;
    Current {
      *program->device.context, call
    } -> cuLaunchKernel(call, handle, groups[0], groups[1], groups[2], size[0], size[1], size[2],
                        static_cast<unsigned>(shared_bytes_), static_cast<Stream&>(stream).handle(), values, nullptr);
  }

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

  const std::size_t shared_bytes_;
};

}  // namespace hetero::detail::cu
