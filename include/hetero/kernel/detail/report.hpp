// Where a kernel on a GPU leaves what it prints, and why it failed. A kernel that finds a failure there does nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hetero::detail {

struct ReportHeading {
  /// Of the first failure: its place in `KernelCode::failures`, from 1.
  std::uint32_t failed;
  std::uint32_t used;
  std::uint32_t dropped;
  /// As in the `LaunchHeader` of the kernel that failed.
  std::uint64_t launch;
  std::uint64_t index;
  std::uint64_t size;
};

/// Only a kernel that prints is given more than the heading.
struct Report : ReportHeading {
  /// What a value in `records` is: this byte comes first, and then its own bytes. A call's format is its first value.
  enum class Tag : char { end_of_call, int32, int64, float32, float64, text };

  static constexpr std::size_t heading = sizeof(ReportHeading);
  static constexpr std::size_t capacity = std::size_t{1} << 20U;
  static constexpr std::size_t longest_text = 4095;

  char records[capacity];
};

}  // namespace hetero::detail
