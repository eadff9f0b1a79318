// The commands that a list and a recorder both take.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/base/error.hpp>
#include <hetero/core/access.hpp>
#include <hetero/core/append.hpp>
#include <hetero/core/backend.hpp>
#include <hetero/core/counter.hpp>
#include <hetero/core/event.hpp>
#include <hetero/core/launch.hpp>
#include <hetero/core/memory.hpp>
#include <hetero/core/recording.hpp>
#include <hetero/core/region.hpp>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail {

namespace bases {

/// A call that throws has appended nothing. Buffers are kept alive; other memory must outlive the command.
template <Backend B, Sink S>
class Commands {
 public:
  /// The two have the same element type and size, and do not overlap.
  template <Memory To, Memory From>
  void copy(To&& destination, From&& source, Site site = {}) {
    const Call call{"copy", site};
    append_copy(state(call), writable<To, From>(destination, call), Operand{view_of<From>(source, call)},
                sizeof(ElementOf<To>), call);
  }

  /// Copies a rectangle or a box.
  template <Memory To, Memory From>
  void copy(To&& destination, From&& source, const Region& region, Site site = {}) {
    const Call call{"copy", site};
    append_region(state(call), writable<To, From>(destination, call), Operand{view_of<From>(source, call)}, region,
                  sizeof(ElementOf<To>), call);
  }

  template <Memory To>
  void fill(To&& destination, const ElementOf<To>& value, Site site = {}) {
    const Call call{"fill", site};
    append_fill<sizeof value>(state(call), writable<To, To>(destination, call), std::addressof(value), call);
  }

  /// Runs `kernel(index, args...)` for each index in `range`, in any order and on many threads at once. A range of
  /// memory arrives as a pointer to its first element, and any other argument as a copy.
  template <std::move_constructible Kernel, class... Args>
  void launch(const Range<Index>& range, Kernel&& kernel, Args&&... args) {
    append_launch(range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  template <std::move_constructible Kernel, class... Args>
  void launch(const Range<Index2>& range, Kernel&& kernel, Args&&... args) {
    append_launch(range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  template <std::move_constructible Kernel, class... Args>
  void launch(const Range<Index3>& range, Kernel&& kernel, Args&&... args) {
    append_launch(range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  /// Runs `function` on the host, in order. It may block on anything but other queued work.
  template <std::invocable Function>
  void call(Function&& function, Site site = {}) {
    state({"call", site}).template append<CallOf<std::decay_t<Function>>>(site, std::forward<Function>(function));
  }

  /// Later commands wait for `event`, and fail if it does. The host does not wait.
  void wait(const Event& event, Site site = {}) {
    const Call call{"wait", site};
    S& sink = state(call);
    if (const Point& point = Access::state(event, call); !point.reached() || point.failure() || point.note) {
      sink.template append<WaitCommand>(site, point);
    }
  }

  /// Updates a counter once the earlier commands have finished, or fails it if they have failed.
  void signal(const CounterUpdate& update, Site site = {}) {
    const Call call{"signal", site};
    state(call).template append<SignalCommand>(site, Access::state(update, call));
  }

  /// Appends the recording's commands.
  void replay(const Recording<B>& recording, Site site = {}) {
    const Call call{"replay", site};
    S& sink = state(call);
    const Ref<Tape>& tape = Access::state(recording, call);
    if (tape->device() != sink.device()) {
      call.fail(Errc::invalid_argument, "the recording is for device ", tape->device()->index,
                &tape->runtime() == &sink.runtime() ? "" : " of another Manager", ", not for device ",
                sink.device()->index);
    }
    if constexpr (std::same_as<S, Tape>) {
      sink.note_replay(*tape);
    } else {
      tape->replayed_on(sink.user_bit());
    }
    for (const Command* command : tape->commands()) {
      sink.template append<ForwardCommand>(*command, tape);
    }
  }

 protected:
  Commands() = default;
  explicit Commands(Ref<S> sink) noexcept : sink_{std::move(sink)} {}

  S& state(const Call& call) const {
    call.require(sink_, "list");
    sink_->runtime().process.check(call);
    return *sink_;
  }

  Ref<S> sink_;

 private:
  friend Access;

  template <Memory To, Memory From>
  static Operand writable(std::remove_reference_t<To>& destination, const Call& call) {
    static_assert(std::same_as<const ElementOf<To>, const ElementOf<From>>,
                  "hetero: the two ranges have different element types; convert one with span_cast");
    return detail::writable<To>(destination, call);
  }

  template <AnyIndex I, class Kernel, class... Args>
  void append_launch(const Range<I>& range, Kernel&& kernel, Args&&... args) {
    if constexpr (!(std::is_trivially_copyable_v<typename Received<Args>::type> && ...)) {
      static_assert(sizeof(Kernel*) == 0,
                    "hetero: a kernel's argument must be a range of memory or trivially copyable");
    } else if constexpr (!Launchable<B, Kernel, I, Args...>) {
      static_assert(
          InternalsOf<B>::host_kernels,
          "hetero: on this backend a kernel comes from HETERO_KERNEL or a module, and its arguments must fit");
      static_assert(
          !InternalsOf<B>::host_kernels,
          "hetero: the kernel cannot be called, as const, with (index, arguments...); a buffer arrives as a pointer");
    } else {
      constexpr auto ranges = (std::size_t{0} + ... + (PassedAsPointer<Args> ? 1 : 0));
      const Call call = range.call();
      S& sink = state(call);
      std::array<Ref<Allocation>, ranges> blocks;
      [[maybe_unused]] Ref<Allocation>* next_block = blocks.data();
      // Braces, so that the arguments are taken from left to right.
      const std::tuple<typename Received<Args>::type...> received{receive<Args>(args, sink, next_block, call)...};
      using Launch = LaunchOf<B, I, Kernel, Args...>;
      const auto append = [&](const auto&... values) {
        if constexpr (requires { &Launch::check; }) {
          Launch::check(*sink.device(), call, kernel, values...);
        }
        auto&& prepared = prepare<Launch>(*sink.device(), call, std::forward<Kernel>(kernel), values...);
        if (range.items() != 0) {
          sink.template append<Holding<Launch, ranges>>(std::move(blocks), range.items(), call.site, range.size,
                                                        std::forward<decltype(prepared)>(prepared), values...);
        }
      };
      if constexpr (requires { typename Launch::Extents; }) {
        const typename Launch::Extents extents{extent_of<Args>(args, call)...};
        std::apply([&](const auto&... values) { append(extents, values...); }, received);
      } else {
        std::apply(append, received);
      }
    }
  }

  template <class Launch, class Kernel, class... Values>
  static decltype(auto) prepare(const DeviceState& device, const Call& call, Kernel&& kernel, const Values&... values) {
    if constexpr (requires { &Launch::prepare; }) {
      return Launch::prepare(device, call, kernel, values...);
    } else {
      return std::forward<Kernel>(kernel);
    }
  }

  template <class A>
  static typename Received<A>::type receive(std::remove_reference_t<A>& argument, S& sink, Ref<Allocation>*& next_block,
                                            const Call& call) {
    if constexpr (PassedAsPointer<A>) {
      const auto view = view_of<A>(argument, call);
      const Operand memory{view};
      check_owner(sink.runtime(), memory, call);
      const Ref<Allocation>& block = *next_block++ = hold(sink, memory);
      if (!InternalsOf<B>::host_kernels && pageable(block.get()) && memory.bytes != 0) {
        call.fail(Errc::invalid_argument, "a kernel on this backend cannot use the ", memory.bytes,
                  " bytes of pageable memory at ", Hex{address_of(memory.data)}, "; use a HostBuffer");
      }
      // A device checks where a pointer leads, and that of an empty range may lead nowhere.
      return InternalsOf<B>::host_kernels || memory.bytes != 0 ? view.data : nullptr;
    } else {
      return argument;
    }
  }
};

}  // namespace bases

using bases::Commands;

}  // namespace hetero::detail
