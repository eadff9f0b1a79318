// Reads a module from a file.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <hetero/detail/base/arithmetic.hpp>
#include <system_error>
#include <vector>

namespace hetero::detail::gpu {

inline std::vector<std::byte> read_module(const std::filesystem::path& file, const Call& call) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error || size > gib) {
    call.fail(Errc::invalid_argument, "cannot read ", file.string(), ": ",
              error ? error.message() : "it is larger than 1 GiB");
  }
  std::vector<std::byte> bytes(size);
  std::FILE* stream = std::fopen(file.c_str(), "rbe");
  if (stream == nullptr) {
    call.fail(Errc::invalid_argument, "cannot read ", file.string(), ": ", std::generic_category().message(errno));
  }
  const std::size_t read = size == 0 ? 0 : std::fread(bytes.data(), 1, size, stream);
  std::fclose(stream);
  bytes.resize(read);
  return bytes;
}

}  // namespace hetero::detail::gpu
