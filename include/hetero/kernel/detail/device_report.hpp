// How code on a GPU writes its `Report`. The functions that are only declared are in cmake/kernels/library.
#pragma once

#if defined(HETERO_DETAIL_DEVICE)

#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/atomic_bits.hpp>
#include <hetero/kernel/detail/report.hpp>
#include <type_traits>

extern "C" void* hetero_get_report();
/// Ends the item, if the launch has failed.
extern "C" bool hetero_stopped();

namespace hetero::detail {

inline std::size_t length_of(const char* text, std::size_t most) {
  std::size_t length = 0;
  while (text != nullptr && length < most && text[length] != 0) {
    ++length;
  }
  return length;
}

/// Returns the end of what it wrote.
inline char* write_text(char* to, const char* text, std::size_t length) {
  for (std::size_t index = 0; index < length; ++index) {
    to[index] = text[index];
  }
  to[length] = 0;
  return to + length + 1;
}

inline void fail_kernel(const char* text, const char* file, unsigned line) {
  auto* report = static_cast<Report*>(hetero_get_report());
  if (AtomicBits<std::uint32_t>{&report->failed}.exchange(1) == 0) {
    const std::size_t path = length_of(file, ~std::size_t{0});
    const std::size_t cut = path < sizeof report->file ? 0 : path + 1 - sizeof report->file;
    write_text(report->text, text, length_of(text, sizeof report->text - 1));
    write_text(report->file, file + cut, path - cut);
    report->line = line;
  }
  hetero_stopped();
}

inline void fail_bin(std::size_t bin, std::size_t bins) {
  auto* report = static_cast<Report*>(hetero_get_report());
  if (AtomicBits<std::uint32_t>{&report->failed}.exchange(1) == 0) {
    report->bin = bin;
    report->bins = bins;
  }
  hetero_stopped();
}

template <class T>
concept PrintedAsText = std::is_convertible_v<T, const char*> && !std::is_null_pointer_v<T>;

template <class T>
std::size_t printed_bytes(T value) {
  if constexpr (PrintedAsText<T>) {
    return length_of(value, Report::longest_text) + 2;
  } else {
    return sizeof(T) > 4 ? 9 : 5;
  }
}

template <class T>
char* write_value(char* to, T value) {
  using enum Report::Tag;
  static_assert(std::is_scalar_v<T>, "hetero: printf takes numbers, pointers and strings");
  if constexpr (PrintedAsText<T>) {
    *to = static_cast<char>(text);
    return write_text(to + 1, value, length_of(value, Report::longest_text));
  } else if constexpr (sizeof(T) < 4) {
    return write_value(to, static_cast<int>(value));
  } else {
    *to = static_cast<char>(std::is_floating_point_v<T> ? (sizeof(T) == 4 ? float32 : float64)
                            : sizeof(T) == 4            ? int32
                                                        : int64);
    __builtin_memcpy(to + 1, &value, sizeof value);
    return to + 1 + sizeof value;
  }
}

}  // namespace hetero::detail

/// The host does the formatting. A call that does not fit is counted, and dropped whole.
template <class... Values>
int hetero_printf(const char* format, Values... values) {
  using namespace hetero::detail;
  auto* report = static_cast<Report*>(hetero_get_report());
  const auto bytes = static_cast<std::uint32_t>(((printed_bytes(format) + 1) + ... + printed_bytes(values)));
  const AtomicBits<std::uint32_t> used{&report->used};
  for (std::uint32_t start = used.load(); start + bytes <= Report::capacity;) {
    if (const std::uint32_t seen = used.compare_exchange(start, start + bytes); seen != start) {
      start = seen;
      continue;
    }
    char* next = write_value(report->records + start, format);
    ((next = write_value(next, values)), ...);
    *next = static_cast<char>(Report::Tag::end_of_call);
    return static_cast<int>(sizeof...(values));
  }
  AtomicBits<std::uint32_t>{&report->dropped}.add(1);
  return -1;
}

namespace std {
using ::hetero_printf;
}  // namespace std

#endif
