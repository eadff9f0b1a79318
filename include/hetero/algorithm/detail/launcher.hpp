// How an algorithm checks its operands, lays out scratch memory, and appends its launches: all of them, or none.
#pragma once

#include <hetero/algorithm/detail/prebuilt.hpp>
#include <hetero/core/recorder.hpp>

namespace hetero::detail {

template <Backend B>
B backend_of(CommandList<B>& list);
template <Backend B>
B backend_of(Recorder<B>& recorder);

template <class List>
concept TakesCommands = requires(List& list) { detail::backend_of(list); };

/// The backend `B`, for a kernel that only some of its devices are given.
template <Backend B, algorithm::Side For>
struct SideOf {};

template <Backend B, algorithm::Side For>
struct InternalsOf<SideOf<B, For>> {
  static constexpr BackendEntry entry = InternalsOf<B>::entry;
  static constexpr bool host_kernels = InternalsOf<B>::host_kernels && For != algorithm::Side::gpu;
  static constexpr bool gpu_kernels = InternalsOf<B>::gpu_kernels && For != algorithm::Side::host;
};

}  // namespace hetero::detail

// What launches is unknown to the linker, and the public calls are hidden. So a call launches the code of its own
// executable or shared library, and never another's. Hiding all would not do, as GCC then warns of each lambda that a
// kernel is given.
namespace hetero::detail::algorithm {
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

/// A kernel with the one list of parameters that a launch needs.
template <class Body, class... Params>
struct Bound {
  static constexpr const char* hetero_name = Body::name;

  void operator()(typename Body::Tile group, Index most, const Index* count, Params... params) const {
    body(group, size_in(most, count), params...);
  }

  Body body;
};

inline void require_size(const AnySequence auto& operand, Index wanted, const Call& call) {
  Size{wanted}.join(operand.size, operand.name, call);
}

inline void require_room(const AnySequence auto& operand, Index wanted, const Call& call) {
  if (operand.size.most < wanted) {
    call.fail(Errc::size_mismatch, operand.name, " has ", operand.size.most, " elements, and must have at least ",
              wanted);
  }
}

/// With `InPlace`, each element of `out` may also be the same element of another.
template <bool InPlace = false, AnySequence Out, AnySequence... Others>
void require_apart(const Call& call, const Out& out, const Others&... others) {
  const auto check = [&, own = out.memory[0]](std::span<const Column> columns, const char* name) {
    for (const auto& [bytes, element, in_scratch] : columns) {
      if (own.bytes.size != 0 && bytes.size != 0 && intersect(own.bytes.data, own.bytes.size, bytes.data, bytes.size) &&
          !(InPlace && bytes.data == own.bytes.data && element == own.element)) {
        call.fail(Errc::overlap, out.name, ", at ", Hex{address_of(own.bytes.data)}, ", overlaps ", name, ", at ",
                  Hex{address_of(bytes.data)});
      }
    }
  };
  (check(others.memory, others.name), ...);
}

template <Backend B>
class Launcher : Immovable {
 public:
  template <TakesCommands List>
  Launcher(List& list, const char* name, Site site) : call{name, site}, list_{Access::state(list, call)} {}

  /// Checks an operand.
  template <Input R>
  auto take(const char* name, R&& given) {
    auto operand = sequence_of<R>(given, call);
    operand.name = name;
    for (const Column& column : operand.memory) {
      MemorySpan<std::byte> elements = column.bytes;
      elements.size /= column.element;
      elements.alive(call);
      list_.check(Operand{column.bytes}, call);
    }
    if constexpr (!decltype(operand)::is_stored) {
      declare(operand);
    }
    return operand;
  }

  template <Input R>
  auto read(const char* name, R&& given) {
    return take(name, std::forward<R>(given)).read_only();
  }

  /// For an operand that a kernel is not given as a pointer. A GPU finds its memory by itself. The host is to refuse a
  /// GPU's, and a checked device to look for hazards.
  void declare([[maybe_unused]] const AnySequence auto& operand) {
    if constexpr (InternalsOf<B>::host_kernels) {
      if (list_.port.inspects) {
        begin_batch();
      }
      for (const Column& column : std::span{operand.memory}.first(list_.on_host ? operand.memory.size() : 0)) {
        launch(list_.port.inspects ? 1 : 0, Declare{}, {}, column.as<const Byte>());
      }
    }
  }

  /// A result that is one `Index`.
  template <WritableCount R>
  Sequence<Index*> take_count(const char* name, R&& given) {
    const auto count = take(name, std::forward<R>(given)).template as<Index>();
    require_size(count, 1, call);
    return count;
  }

  /// The size that the operands share.
  template <AnySequence First, AnySequence... More>
  Size size_of(const First& first, const More&... more) {
    Size size = first.size;
    (size.join(more.size, more.name, call), ...);
    if (size.is_counted()) {
      const Sequence<Index*> copy = scratch<Index>(1);
      begin_batch();
      launch(1, CheckCount{}, {size.most}, size.on_device(), copy);
      size.count = copy.memory[0];
    }
    return size;
  }

  /// A part of the scratch memory of whichever list runs the algorithm. It keeps its contents from launch to launch.
  template <class T>
  Sequence<T*> scratch(Index count) {
    const Index bytes = checked_product(count, sizeof(T), call);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the launch adds the address
    const Column part{{reinterpret_cast<std::byte*>(count != 0 ? scratch_end_ : 0), bytes}, sizeof(T), true};
    scratch_end_ = checked_sum(scratch_end_, checked_sum(bytes, -bytes % cache_line, call), call);
    return {nullptr, {count}, {part}};
  }

  /// The scratch memory that `work` takes is free again after it.
  void with_scratch(const std::invocable auto& work) {
    const Index end = scratch_end_;
    work();
    scratch_end_ = end;
  }

  /// Commands wait for `commit` from now on.
  void begin_batch() {
    if (!batch_ && !rehearsing_) {
      batch_ = open_recording(list_.device());
    }
  }

  void commit() {
    if (batch_) {
      list_.replay(*batch_, call);
    }
  }

  /// Calls one of the two with this launcher. Only those that `B` can need are compiled. A checked device is also shown
  /// the GPU's launches, with no groups, so that it refuses what a GPU would.
  void choose(const auto& on_host, const auto& on_gpu) {
    if constexpr (InternalsOf<B>::gpu_kernels) {
      if (!list_.on_host || list_.port.inspects) {
        rehearsing_ = list_.on_host;
        with_scratch([&] { on_gpu(*this); });
        rehearsing_ = false;
      }
    }
    if constexpr (InternalsOf<B>::host_kernels) {
      if (list_.on_host) {
        with_scratch([&] { on_host(*this); });
      }
    }
  }

  template <class Body, class... Args>
  void launch(Index groups, const Body& body, const Size& size, const Args&... args) {
    Range<Index> range{rehearsing_ ? 0 : groups};
    static_cast<std::source_location&>(range.site) = call.site;
    range.name = call.name;
    const auto append = [&](const auto& kernel) {
      append_launch<SideOf<B, Body::side>>(batch_ ? *batch_ : list_, range, kernel, size.most, size.on_device(),
                                           argument(args)...);
    };
    if constexpr (IsPrebuilt<Body>) {
      if (!rehearsing_) {
        append(SourceKernel<Listed<Body>>{});
      }
    } else if constexpr (requires { typename Body::Tile; }) {
      append(Bound<Body, typename Received<decltype(argument(args))>::type...>{body});
    } else {
      append(body);
    }
  }

  /// Calls `f(i, args...)` for each element.
  template <Side For = Side::any, class F, class... Args>
  void each(const Size& size, const F& f, const Args&... args) {
    const Index enough = std::max(list_.on_host ? 16 * threads() : 4096, size.most / (64 * kib));
    const Index groups = std::min(divide_up(size.most, list_.on_host ? 1 : lane_count), enough);
    launch(groups, Each<F, For>{{}, f}, size, groups, args...);
  }

  bool on_host() const noexcept { return list_.on_host; }
  Index threads() const noexcept { return std::max<Index>(list_.port.threads, 1); }
  /// Whether a GPU's groups may wait for each other, which makes a scan one pass.
  bool groups_may_wait() const noexcept { return list_.port.groups_may_wait; }

  const Call call;

 private:
  template <class A>
  static auto argument(const A& given) {
    if constexpr (!AnySequence<A>) {
      return given;
    } else if constexpr (A::is_stored) {
      return given.memory[0].template as<std::remove_pointer_t<decltype(given.reader)>>();
    } else {
      return given.reader;
    }
  }

  Sink& list_;
  OwnedSink batch_;
  Index scratch_end_ = 0;
  bool rehearsing_ = false;
};

template <TakesCommands List>
Launcher(List&, const char*, Site) -> Launcher<decltype(detail::backend_of(std::declval<List&>()))>;

}  // namespace
}  // namespace hetero::detail::algorithm
