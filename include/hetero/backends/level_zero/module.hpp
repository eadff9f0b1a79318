// SPIR-V modules.
#pragma once

#include <level_zero/ze_api.h>
#include <cstddef>
#include <filesystem>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <hetero/core/device.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace hetero::detail::ze {
struct Program;
}  // namespace hetero::detail::ze

namespace hetero::level_zero {

/// For the constructor of `Module`.
struct ModuleOptions {
  /// For the driver's compiler.
  std::string build_flags = {};
};

/// For `Module::kernel`.
struct KernelOptions {
  /// Items in a group. By default, what the kernel requires, or else what the driver suggests for each range.
  Index3 group_size = {0, 0, 0};
  /// Whether the kernel may follow pointers that it reads from memory or is given as integers. Launches are cheaper
  /// without.
  bool indirect_access = true;
};

/// A copyable handle to SPIR-V that has been built for one device. Safe from any thread.
class Module {
 public:
  /// An empty handle. Using one throws `invalid_state`, as does using any in a forked child.
  Module() = default;

  /// Builds `spirv`, which is not needed afterwards. Throws `invalid_argument` if it is not a whole module of kernels
  /// or does not build, and `unsupported` if the device lacks what it uses. A failed build's error holds the driver's
  /// log.
  Module(const Device<LevelZero>& device, std::span<const std::byte> spirv, const ModuleOptions& options = {},
         detail::Site site = {});

  /// Loads the module from a file. Throws as the other constructor does, and `invalid_argument` if the file cannot be
  /// read, or is larger than 1 GiB.
  Module(const Device<LevelZero>& device, const std::filesystem::path& file, const ModuleOptions& options = {},
         detail::Site site = {});

  /// Whether it is not empty.
  explicit operator bool() const noexcept { return program_ != nullptr; }

  /// The compiler's warnings.
  const std::string& build_log(detail::Site site = {}) const;

  /// A kernel, which keeps the module alive. Throws `invalid_argument` for an unknown name or a group size other than
  /// the one that the kernel requires, and `out_of_range` for a group that is empty or too large.
  [[nodiscard]] Kernel kernel(std::string_view name, const KernelOptions& options = {}, detail::Site site = {}) const;

 private:
  friend detail::Access;

  const std::shared_ptr<const detail::ze::Program>& state(const detail::Call& call) const;

  std::shared_ptr<const detail::ze::Program> program_;
};

}  // namespace hetero::level_zero
