// A queue of commands for one device.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/counter.hpp>
#include <hetero/core/launch.hpp>
#include <hetero/core/recording.hpp>
#include <hetero/core/timestamp.hpp>
#include <hetero/core/view.hpp>
#include <hetero/detail/core/append_call.hpp>
#include <hetero/detail/core/append_copy.hpp>
#include <hetero/detail/core/read.hpp>
#include <hetero/detail/launch/append.hpp>
#include <hetero/detail/launch/wrong_argument.hpp>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero {

template <Backend B = Auto>
class Device;

/// Runs its commands in order, starting each as it is appended. It is move-only, and one thread at a time uses it.
/// Destroying it cancels what still waits for a counter, which `on_failure` hears of, and waits for the rest.
///
/// A call that throws has appended nothing. Each throws `invalid_state` on an empty list, in a forked child, and for an
/// argument that is empty or views a destroyed buffer; and `invalid_argument` for another Manager's buffer. A command
/// keeps its buffers alive; other memory must outlive it. After a late failure, commands are skipped until
/// `synchronize` has thrown it.
template <Backend B = Auto>
class CommandList {
 public:
  /// An empty list, to be assigned to.
  CommandList() = default;

  /// False if default-constructed or moved from.
  explicit operator bool() const noexcept { return sink_ != nullptr; }

  /// The device that made it.
  [[nodiscard]] Device<B> device(detail::Site site = {}) const {
    return detail::Access::make<Device<B>>(device_of(state({"device", site})));
  }

  /// Copies `source` to `destination`: buffers, spans or contiguous host ranges of one element type. A source that is a
  /// temporary or is moved in, such as `std::move(vector)`, belongs to the command, and may be destroyed on any thread.
  /// Throws `size_mismatch` if their sizes differ, and `overlap` if they share a byte.
  template <detail::Memory To, detail::Memory From>
  void copy(To&& destination, From&& source, detail::Site site = {}) {
    const detail::Call call{"copy", site};
    detail::append_copy<To, From>(state(call), destination, source, nullptr, call);
  }

  /// Copies the rectangle or box that `region` describes. Throws `out_of_range` if it does not fit a side,
  /// `invalid_argument` if a pitch is too small, and `overlap` if two rows share a byte.
  template <detail::Memory To, detail::Memory From>
  void copy(To&& destination, From&& source, const Region& region, detail::Site site = {}) {
    const detail::Call call{"copy", site};
    detail::append_copy<To, From>(state(call), destination, source, &region, call);
  }

  /// Copies between two views of the same extents, or between a view and a range of as many elements, in which the
  /// first index is the fastest. Throws `size_mismatch` if the sides differ in size, and `overlap` if they share a
  /// byte.
  template <detail::ViewOrMemory To, detail::ViewOrMemory From>
    requires detail::AnyView<To> || detail::AnyView<From>
  void copy(To&& destination, From&& source, detail::Site site = {}) {
    static_assert(std::same_as<detail::ElementIn<To>, std::remove_const_t<detail::ElementIn<From>>>,
                  "hetero: the destination, which comes first, must be writable and have the source's type of element");
    const detail::Call call{"copy", site};
    detail::copy_strided(state(call), detail::strided_of<To>(destination, call), detail::strided_of<From>(source, call),
                         call);
  }

  /// Sets every element of a view to `value`, which is copied now.
  template <class T, std::size_t Rank>
    requires(!std::is_const_v<T>)
  void fill(const View<T, Rank>& destination, const std::type_identity_t<T>& value, detail::Site site = {}) {
    const detail::Call call{"fill", site};
    detail::fill_strided(state(call), detail::Access::state(destination, call), std::addressof(value),
                         &detail::Sink::fill<sizeof value>, call);
  }

  /// Sets every element to `value`, which is copied now.
  template <detail::Memory To>
  void fill(To&& destination, const detail::ElementOf<To>& value, detail::Site site = {}) {
    const detail::Call call{"fill", site};
    state(call).template fill<sizeof value>(detail::writable<To>(destination, call), std::addressof(value), call);
  }

  /// Runs `kernel(index, args...)` for each index below `range`, in any order and on many threads at once.
  ///
  ///     list.launch(y.size(), [a](hetero::Index i, const float* x, float* y) { y[i] += a * x[i]; }, x, y);
  ///
  /// - `range` counts items; or groups, if the kernel's first parameter is a `Group`.
  /// - `kernel` is copied or moved now. A buffer that a capture points into is kept alive.
  /// - Of `args`, a range of memory arrives as a pointer, or as a `std::span` if the parameter is one, and is kept
  /// alive
  ///   if it is a buffer. A reducer's argument is overwritten with the result. Any other argument is copied now.
  ///
  /// Throws:
  /// - `unsupported` on a GPU, if the kernel has no code for it;
  /// - `invalid_argument` for a range that is negative or overflows, and for memory that the device cannot reach;
  /// - `size_mismatch` or `overlap` for a reducer's argument;
  /// - `out_of_memory` if the pool has no room for a reducer's scratch memory.
  template <std::move_constructible Kernel, class... Args>
    requires(!detail::WronglyCalled<Kernel, Args...>)
  void launch(const detail::Range<Index>& range, Kernel&& kernel, Args&&... args) {
    detail::append_launch<B>(state(range.call()), range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  /// Runs as many items as a count on the device says; see `counted`. The rest is as in the first `launch`.
  template <std::move_constructible Kernel, class... Args>
    requires(!detail::WronglyCalled<Kernel, Args...> && !detail::ModuleKernelOf<std::decay_t<Kernel>, B>)
  void launch(const std::same_as<detail::CountedRange> auto& range, Kernel&& kernel, Args&&... args) {
    detail::append_launch<B>(state(range.call()), range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  /// Runs `kernel` with each `Index2` of `{width, height}`. The rest is as in the first `launch`.
  template <std::move_constructible Kernel, class... Args>
    requires(!detail::WronglyCalled<Kernel, Args...>)
  void launch(const detail::Range<Index2>& range, Kernel&& kernel, Args&&... args) {
    detail::append_launch<B>(state(range.call()), range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  /// Runs `kernel` with each `Index3` of `{width, height, depth}`. The rest is as in the first `launch`.
  template <std::move_constructible Kernel, class... Args>
    requires(!detail::WronglyCalled<Kernel, Args...>)
  void launch(const detail::Range<Index3>& range, Kernel&& kernel, Args&&... args) {
    detail::append_launch<B>(state(range.call()), range, std::forward<Kernel>(kernel), std::forward<Args>(args)...);
  }

  /// Arguments that the kernel cannot take do not compile, and the name of this type says which.
  template <class Kernel, class... Args>
    requires detail::WronglyCalled<Kernel, Args...>
  detail::MistakeIn<Kernel, Args...> launch(detail::AnyRange range, Kernel&& kernel, Args&&... args);

  /// Runs `function` on a thread of the library, in order. It may block on anything but other queued work. Its
  /// exception is a late failure.
  template <std::invocable Function>
  void call(Function&& function, detail::Site site = {}) {
    state({"call", site})
        .template append<detail::FunctionCommandOf<std::decay_t<Function>>>(site, std::forward<Function>(function));
  }

  /// Runs `function(memory...)` as the other `call` does, and keeps the buffers alive until it has. Each arrives as a
  /// `std::span`, or device memory as a `DeviceSpan`; or all as pointers, if the function takes those. A checked device
  /// counts each as written, unless it or its parameter is `const`.
  template <detail::Memory First, detail::Memory... Rest>
  void call(std::type_identity_t<detail::FunctionOf<First, Rest...>> function, First&& first, Rest&&... rest) {
    function.append(state(function.call), first, rest...);
  }

  /// On a GPU, calls `function(handle)` with the driver's handle of this list, for it to append commands of its own.
  /// They follow the earlier commands, and the later ones follow them. It runs on a thread of the library, perhaps
  /// before the earlier commands have finished, and lives until its own have. Its exception is a late failure.
  template <class Function, class Self = B>
    requires std::invocable<const std::decay_t<Function>&, detail::NativeQueue<Self>>
  void native(Function&& function, detail::Site site = {}) {
    using Native = detail::NativeOf<detail::NativeQueue<B>, std::decay_t<Function>>;
    state({"native", site}).template append<Native>(site, std::forward<Function>(function));
  }

  /// Later commands wait for `event`, which may be of any Manager, and fail if it does. The host does not wait.
  void wait(const Event& event, detail::Site site = {}) {
    const detail::Call call{"wait", site};
    state(call).wait(detail::Access::state(event, call), call);
  }

  /// Updates a counter once the earlier commands have finished, or fails it if they have failed.
  void signal(const CounterUpdate& update, detail::Site site = {}) {
    const detail::Call call{"signal", site};
    state(call).template append<detail::SignalCommand>(site, detail::Access::state(update, call));
  }

  /// Appends the recording's commands. Throws `invalid_argument` if it is another device's, and `out_of_memory` if the
  /// pool has no room for the scratch memory of its reducers and algorithms.
  void replay(const Recording<B>& recording, detail::Site site = {}) {
    const detail::Call call{"replay", site};
    state(call).replay(detail::Access::state(recording, call), call);
  }

  /// An event that finishes when the commands so far have, and fails if one of them does.
  [[nodiscard]] Event record_event(detail::Site site = {}) {
    return detail::Access::make<Event>(end_of(state({"record_event", site}), site));
  }

  /// Takes the time when the commands so far have finished.
  [[nodiscard]] Timestamp record_time(detail::Site site = {}) {
    return detail::Access::make<Timestamp>(state({"record_time", site}), site);
  }

  /// Names, on the timeline, the commands that are appended from now on. An empty label ends that.
  void set_label(std::string_view label, detail::Site site = {}) { state({"set_label", site}).label(label, false); }

  /// Waits for the commands so far, and may run them on this thread. If one has failed, rethrows that, and the list
  /// works again unless its device is lost. Inside queued work it throws `invalid_state` if it would have to wait.
  void synchronize(detail::Site site = {}) {
    const detail::Call call{"synchronize", site};
    detail::synchronize(state(call), call);
  }

  /// The elements of `memory`, which may be a view, after the commands so far. It waits and throws as `synchronize`
  /// does, and inside queued work always throws `invalid_state`.
  template <detail::ViewOrMemory From>
  [[nodiscard]] std::vector<std::remove_const_t<detail::ElementIn<From>>> read(From&& memory, detail::Site site = {}) {
    const detail::Call call{"read", site};
    return detail::read<detail::ElementIn<From>>(state(call), detail::strided_of<From&>(memory, call), call);
  }

  /// The element of `memory` at `index`, after the commands so far. It waits as the other `read` does. Throws
  /// `out_of_range` if there is none at `index`.
  template <detail::Memory From>
  [[nodiscard]] std::remove_const_t<detail::ElementOf<From>> read(From&& memory, std::size_t index,
                                                                  detail::Site site = {}) {
    const detail::Call call{"read", site};
    const auto one = detail::view_of<From&>(memory, call).subview(index, 1, call);
    return detail::read<detail::ElementOf<From>>(state(call), detail::strided_of(one), call)[0];
  }

 protected:
  explicit CommandList(detail::OwnedSink sink) noexcept : sink_{std::move(sink)} {}

  detail::OwnedSink sink_;

 private:
  friend detail::Access;

  detail::Sink& state(const detail::Call& call) const {
    call.require(sink_, "list");
    sink_->check_process(call);
    return *sink_;
  }
};

}  // namespace hetero
