// Makes a loop of a member function, at a vector width that is chosen when the program runs.
#pragma once

#include <cstddef>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/kernel/detail/host_steps.hpp>
#include <hetero/kernel/detail/listener.hpp>

namespace hetero::detail {

template <auto Piece, class Owner>
struct MemberLoop {
  static Owner& owner(const void* context) noexcept { return *static_cast<Owner*>(const_cast<void*>(context)); }

  HETERO_DETAIL_UNFUSED static void plain(const void* context, std::size_t begin, std::size_t end) {
    (owner(context).*Piece)(begin, end);
  }

  // Flattened, as what is not inlined would keep the narrow vectors that it was compiled with.
  HETERO_DETAIL_UNFUSED HETERO_DETAIL_WIDE [[gnu::flatten]] static void wide(const void* context, std::size_t begin,
                                                                             std::size_t end) {
    (owner(context).*Piece)(begin, end);
  }
};

/// A checked device runs only plain loops.
template <class Job>
HETERO_DETAIL_UNFUSED HETERO_DETAIL_WIDE [[gnu::flatten]] void unchecked_loop(const void* context, std::size_t begin,
                                                                              std::size_t end) {
  if (has_listener()) {
    __builtin_unreachable();
  }
  static_cast<Job*>(const_cast<void*>(context))->template run_items<false>(begin, end);
}

/// A kernel's loops as the compiler of this file makes them.
template <class Job>
consteval HostLoops loops_of() noexcept {
  using Items = MemberLoop<&Job::template run_items<false>, Job>;
  HostLoops loops{{Items::plain, unchecked_loop<Job>, unchecked_loop<Job>}, nullptr, 1};
  if constexpr (requires { &Job::run_rest; }) {
    loops.rest = MemberLoop<&Job::run_rest, Job>::plain;
  }
  return loops;
}

/// `(owner.*Piece)(begin, end)` is called from several threads at once.
template <auto Piece, class Owner>
Loop plain_loop(Owner& owner, std::size_t count) noexcept {
  return {MemberLoop<Piece, Owner>::plain, &owner, count};
}

/// The same, compiled a second time for wide vectors.
template <auto Piece, class Owner>
Loop wide_loop(Owner& owner, std::size_t count) noexcept {
  return {has_wide_vectors() ? MemberLoop<Piece, Owner>::wide : MemberLoop<Piece, Owner>::plain, &owner, count};
}

}  // namespace hetero::detail
