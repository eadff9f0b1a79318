// A call that no algorithm takes comes to one of these. The compiler then names the types of its arguments, and quotes
// the line.
#pragma once

#include <hetero/algorithm/detail/launcher.hpp>

namespace hetero {
namespace detail {

template <class A>
concept NoSite = !std::derived_from<std::remove_cvref_t<A>, std::source_location>;

}  // namespace detail

// clang-format off
template <detail::TakesCommands List, detail::NoSite... Given>
void iota(List&, Given&&...) = delete;  // hetero: (list, out, first): out is writable, and has numbers
template <detail::TakesCommands List, detail::NoSite... Given>
void transform(List&, Given&&...) = delete;  // hetero: (list, out, in, f) or (list, out, a, b, f): out takes what f returns; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void gather(List&, Given&&...) = delete;  // hetero: (list, out, in, indices): out takes the elements of in; indices has integers
template <detail::TakesCommands List, detail::NoSite... Given>
void scatter(List&, Given&&...) = delete;  // hetero: (list, out, in, indices): out takes the elements of in; indices has integers
template <detail::TakesCommands List, detail::NoSite... Given>
void lower_bound(List&, Given&&...) = delete;  // hetero: (list, out, sorted, needles, less): out has integers; < or less compares; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void upper_bound(List&, Given&&...) = delete;  // hetero: (list, out, sorted, needles, less): out has integers; < or less compares; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void reduce(List&, Given&&...) = delete;  // hetero: (list, total, in, op): total is a buffer or a span whose type + or op combines; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void count_if(List&, Given&&...) = delete;  // hetero: (list, count, in, predicate): count holds a std::uint64_t; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void min_element(List&, Given&&...) = delete;  // hetero: (list, index, in, less): index holds a std::uint64_t; < or less compares; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void max_element(List&, Given&&...) = delete;  // hetero: (list, index, in, less): index holds a std::uint64_t; < or less compares; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void segmented_reduce(List&, Given&&...) = delete;  // hetero: (list, out, in, offsets, op): offsets has integers; + or op combines; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void inclusive_scan(List&, Given&&...) = delete;  // hetero: (list, out, in, op): out is writable, and + or op combines its type; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void exclusive_scan(List&, Given&&...) = delete;  // hetero: (list, out, in, first, op): + or op combines the type of out; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void reduce_by_key(List&, Given&&...) = delete;  // hetero: (list, out_keys, out, count, keys, values, op): count holds a std::uint64_t; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void copy_if(List&, Given&&...) = delete;  // hetero: (list, out, count, in, predicate): count holds a std::uint64_t; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void compact(List&, Given&&...) = delete;  // hetero: (list, out, count, in, flags): count holds a std::uint64_t; flags holds bytes
template <detail::TakesCommands List, detail::NoSite... Given>
void partition(List&, Given&&...) = delete;  // hetero: (list, out, count, in, predicate): count holds a std::uint64_t; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void unique(List&, Given&&...) = delete;  // hetero: (list, out, count, in): count holds a std::uint64_t; the elements have ==
template <detail::TakesCommands List, detail::NoSite... Given>
void sort(List&, Given&&...) = delete;  // hetero: (list, keys, values, less): keys and values are writable; < or less compares keys; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void sort_by(List&, Given&&...) = delete;  // hetero: (list, items, key): key(item) is a number, or a tuple of numbers; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void top_k(List&, Given&&...) = delete;  // hetero: (list, out, in, less): out takes the elements of in; < or less compares them; a function is called as const, on const elements
template <detail::TakesCommands List, detail::NoSite... Given>
void merge(List&, Given&&...) = delete;  // hetero: (list, out, a, b, less): out takes the elements of both; < or less compares them; a function is called as const, on const elements
// clang-format on

}  // namespace hetero
