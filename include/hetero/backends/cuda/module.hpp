// Modules of PTX, and cubins.
#pragma once

#include <cstddef>
#include <filesystem>
#include <hetero/backends/cuda/cuda.hpp>
#include <hetero/core/device.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace hetero::detail::cu {
struct Program;
}  // namespace hetero::detail::cu

namespace hetero::cuda {

/// For `Module::kernel`.
struct KernelOptions {
  /// Threads in a block. By default, what the kernel requires, or else a divisor of each range.
  Index3 group_size = {0, 0, 0};
  /// Bytes of dynamic shared memory for each block.
  std::size_t shared_bytes = 0;
};

/// A copyable handle to PTX, a cubin or a fat binary that has been loaded for one device. Safe from any thread.
class Module {
 public:
  /// An empty handle. Using one throws `invalid_state`, as does using any in a forked child.
  Module() = default;

  /// Loads `code`, which is not needed afterwards. Throws `invalid_argument` if it is not a whole module or does not
  /// build, and `unsupported` if it is for another GPU or a newer driver. A failed build's error holds the driver's
  /// log.
  Module(const Device<Cuda>& device, std::span<const std::byte> code, detail::Site site = {});

  /// Loads the module from a file. Throws as the other constructor does, and `invalid_argument` if the file cannot be
  /// read, or is larger than 1 GiB.
  Module(const Device<Cuda>& device, const std::filesystem::path& file, detail::Site site = {});

  /// Whether it is not empty.
  explicit operator bool() const noexcept { return program_ != nullptr; }

  /// The compiler's warnings.
  const std::string& build_log(detail::Site site = {}) const;

  /// A kernel, which keeps the module alive. Throws `invalid_argument` for an unknown name or a group size other than
  /// the one that the kernel requires, and `out_of_range` for a group that is empty or too large. For a binary module
  /// it throws `unsupported` if the driver is older than CUDA 12.4.
  [[nodiscard]] Kernel kernel(std::string_view name, const KernelOptions& options = {}, detail::Site site = {}) const;

 private:
  friend detail::Access;

  const std::shared_ptr<const detail::cu::Program>& state(const detail::Call& call) const;

  std::shared_ptr<const detail::cu::Program> program_;
};

}  // namespace hetero::cuda
