// SPIR-V modules.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/device.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/detail/program.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace hetero::level_zero {

struct ModuleOptions {
  /// For the driver's compiler.
  std::string build_flags = {};
};

struct KernelOptions {
  /// Items in a group. By default, what the kernel requires, or else what the driver suggests for each range.
  Index3 group_size = {0, 0, 0};
  /// Whether the kernel may follow pointers that it reads from memory or is given as integers. Launches are cheaper
  /// without.
  bool indirect_access = true;
};

/// A copyable handle to SPIR-V that has been built for one device.
class Module {
 public:
  Module() = default;

  /// If the build fails, the error holds the driver's log.
  Module(const Device<LevelZero>& device, std::span<const std::byte> spirv, const ModuleOptions& options = {},
         detail::Site site = {}) {
    const detail::Call call{"Module", site};
    const auto& owner = *detail::Access::state(device, call);
    program_ = std::make_shared<const detail::ze::Program>(owner, spirv, options.build_flags, call);
  }

  Module(const Device<LevelZero>& device, const std::filesystem::path& file, const ModuleOptions& options = {},
         detail::Site site = {})
      : Module{device, read(file, {"Module", site}), options, site} {}

  explicit operator bool() const noexcept { return program_ != nullptr; }

  /// The compiler's warnings.
  const std::string& build_log(detail::Site site = {}) const { return state({"build_log", site})->build_log; }

  [[nodiscard]] Kernel kernel(std::string_view name, const KernelOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"kernel", site};
    auto bound = std::make_shared<detail::ze::BoundKernel>();
    bound->entry = std::make_shared<const detail::ze::EntryPoint>(state(call), name, options.group_size,
                                                                  options.indirect_access, call);
    return detail::Access::make<Kernel>(std::move(bound));
  }

 private:
  friend detail::Access;

  const std::shared_ptr<const detail::ze::Program>& state(const detail::Call& call) const {
    call.require(program_, "module");
    program_->memory->runtime().process.check(call);
    return program_;
  }

  static std::vector<std::byte> read(const std::filesystem::path& file, const detail::Call& call) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(file, error);
    if (error || size > detail::gib) {
      call.fail(Errc::invalid_argument, "cannot read ", file.string(), ": ",
                error ? error.message() : "it is larger than 1 GiB");
    }
    std::vector<std::byte> bytes(size);
    const auto close = [](std::FILE* opened) { std::fclose(opened); };
    const std::unique_ptr<std::FILE, decltype(close)> stream{std::fopen(file.c_str(), "rbe")};
    if (!stream) {
      call.fail(Errc::invalid_argument, "cannot read ", file.string(), ": ", std::generic_category().message(errno));
    }
    bytes.resize(size == 0 ? 0 : std::fread(bytes.data(), 1, size, stream.get()));
    return bytes;
  }

  std::shared_ptr<const detail::ze::Program> program_;
};

}  // namespace hetero::level_zero
