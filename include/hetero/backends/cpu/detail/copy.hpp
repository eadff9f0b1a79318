// Copies, in pieces that any worker can take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/memory/streaming.hpp>

namespace hetero::detail::cpu {

/// The smallest part of `bytes` that is worth a thread. In a large command it is a huge page, so that no two threads
/// wait for the same page fault.
constexpr std::size_t unit_for(std::size_t bytes) noexcept { return bytes >= 64 * mib ? 2 * mib : 128 * kib; }

/// Rows of `Width` to 2 * `Width` bytes, as moves of a fixed size. A call to `memcpy` would cost more than the row.
template <std::size_t Width>
void copy_short_rows(std::byte* to, const std::byte* from, std::size_t rows, const CopyShape& shape) noexcept {
  const std::size_t to_pitch = shape.to.row_pitch;
  const std::size_t from_pitch = shape.from.row_pitch;
  const std::size_t last = shape.to.width - Width;
  if (last == 0) {
#pragma GCC unroll 4
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(to + row * to_pitch, from + row * from_pitch, Width);
    }
    return;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(to + row * to_pitch, from + row * from_pitch, Width);
    std::memcpy(to + row * to_pitch + last, from + row * from_pitch + last, Width);
  }
}

/// Whole rows of one slice.
template <std::size_t Width = 1>
void copy_rows(std::byte* to, const std::byte* from, std::size_t rows, const CopyShape& shape,
               bool streaming) noexcept {
  if constexpr (Width > 32) {
    for (std::size_t row = 0; row < rows; ++row) {
      copy_bytes(to + row * shape.to.row_pitch, from + row * shape.from.row_pitch, shape.to.width, streaming);
    }
  } else if (shape.to.width < 2 * Width) {
    copy_short_rows<Width>(to, from, rows, shape);
  } else {
    copy_rows<2 * Width>(to, from, rows, shape, streaming);
  }
}

/// Copies the bytes from `begin` to `end`, counted as if the rows were packed.
inline void copy_part(const CopyShape& shape, std::size_t begin, std::size_t end, bool streaming) noexcept {
  while (begin < end) {
    const std::size_t x = begin % shape.to.width;
    const std::size_t y = begin / shape.to.width % shape.to.height;
    const std::size_t z = begin / shape.to.width / shape.to.height;
    std::byte* to = shape.to.data + z * shape.to.slice_pitch + y * shape.to.row_pitch + x;
    const std::byte* from = shape.from.data + z * shape.from.slice_pitch + y * shape.from.row_pitch + x;
    if (const std::size_t rows = std::min((end - begin) / shape.to.width, shape.to.height - y); x == 0 && rows != 0) {
      copy_rows(to, from, rows, shape, streaming);
      begin += rows * shape.to.width;
    } else {
      const std::size_t bytes = std::min(shape.to.width - x, end - begin);
      copy_bytes(to, from, bytes, streaming);
      begin += bytes;
    }
  }
  if (streaming) {
    end_streaming();
  }
}

inline Loop plan_copy(const CopyCommand& command) noexcept {
  const auto body = [](const void* context, std::size_t begin, std::size_t end) {
    const auto& shape = *static_cast<const CopyShape*>(context);
    const std::size_t bytes = shape.to.bytes();
    copy_part(shape, begin * unit_for(bytes), std::min(end * unit_for(bytes), bytes), should_stream(2 * bytes));
  };
  const std::size_t bytes = command.shape.to.bytes();
  return {.body = body, .context = &command.shape, .count = divide_up(bytes, unit_for(bytes))};
}

}  // namespace hetero::detail::cpu
