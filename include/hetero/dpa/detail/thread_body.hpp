// A kernel or a handler, with its type erased.
#pragma once

#include <concepts>
#include <hetero/dpa/detail/task_promise.hpp>
#include <hetero/dpa/thread.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::detail {

template <class K>
concept WaitingKernel = std::same_as<std::invoke_result_t<const K&, dpa::Self>, dpa::Task>;

template <class K>
concept LaunchKernel = WaitingKernel<K> || std::is_void_v<std::invoke_result_t<const K&, dpa::Self>>;

template <class H>
concept Handler = std::same_as<std::invoke_result_t<H&, dpa::Self>, dpa::Next>;

template <class Result>
struct ThreadBody : Immovable {
  virtual ~ThreadBody() = default;
  virtual Result run(dpa::Self self) = 0;
};

template <class Result>
using OwnedBody = std::unique_ptr<ThreadBody<Result>>;

/// Keeps `from` as a `Function`, which is const for a kernel.
template <class Function, class From, class Result = std::invoke_result_t<Function&, dpa::Self>>
OwnedBody<Result> make_body(From&& from) {
  struct Stored final : ThreadBody<Result> {
    explicit Stored(From&& given) : function(std::forward<From>(given)) {}
    Result run(dpa::Self self) override { return function(self); }

    Function function;
  };
  return OwnedBody<Result>{new Stored{std::forward<From>(from)}};
}

/// Has one of the two, according to whether the kernel waits.
struct LaunchBody {
  LaunchBody() = default;
  LaunchBody(OwnedBody<void> kernel) noexcept : plain{std::move(kernel)} {}
  LaunchBody(OwnedBody<dpa::Task> kernel) noexcept : waiting{std::move(kernel)} {}

  OwnedBody<void> plain;
  OwnedBody<dpa::Task> waiting;
};

}  // namespace hetero::detail
