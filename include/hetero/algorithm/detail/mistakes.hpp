// A call that no algorithm takes comes to one of these, and the compiler quotes its line.
#pragma once

#include <hetero/algorithm/detail/launcher.hpp>

namespace hetero {
namespace detail {

/// Any argument, as the worst match.
struct Any {
  template <class T>
  Any(const T& /*argument*/) noexcept {}
};

}  // namespace detail

template <detail::algorithm::TakesCommands List>
void reduce(List&,  // hetero: total and values are buffers or spans of one type of number, of 4 or 8 bytes
            detail::Any, detail::Any) = delete;

template <detail::algorithm::TakesCommands List>
void inclusive_scan(List&,  // hetero: out and in are buffers or spans of one type of number, of 4 or 8 bytes
                    detail::Any, detail::Any) = delete;

template <detail::algorithm::TakesCommands List>
void exclusive_scan(List&,  // hetero: out and in are buffers or spans of one type of number, of 4 or 8 bytes
                    detail::Any, detail::Any) = delete;

template <detail::algorithm::TakesCommands List>
void compact(List&,  // hetero: out and in hold one type, count holds a std::uint64_t, and flags holds bytes
             detail::Any, detail::Any, detail::Any, detail::Any) = delete;

template <detail::algorithm::TakesCommands List>
void sort(List&,  // hetero: keys is a writable buffer or span of numbers of 4 or 8 bytes; there is no comparator
          detail::Any, detail::Any = 0) = delete;

template <detail::algorithm::TakesCommands List>
void reduce_by_key(List&,  // hetero: each result has its input's 4- or 8-byte numbers; count holds a std::uint64_t
                   detail::Any, detail::Any, detail::Any, detail::Any, detail::Any) = delete;

}  // namespace hetero
