// Where a kernel on a GPU leaves what it prints, and why it failed. The host reads it once the launch has ended.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hetero::detail {

struct Report {
  /// What a value in `records` is: this byte comes first, and then its own bytes. A call's format is its first value.
  enum class Tag : char { end_of_call, int32, int64, float32, float64, text };

  static constexpr std::size_t capacity = std::size_t{1} << 20U;
  static constexpr std::size_t longest_text = 4095;

  /// Of the first failure: its place in `KernelCode::failures`, from 1.
  std::uint32_t failed;
  std::uint32_t used;
  std::uint32_t dropped;
  std::uint64_t bin;
  std::uint64_t bins;
  char records[capacity];
};

}  // namespace hetero::detail
