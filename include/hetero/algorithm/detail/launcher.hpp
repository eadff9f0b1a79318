// How an algorithm checks its operands, lays out scratch memory, and appends its launches: all of them, or none.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/core/recorder.hpp>
#include <hetero/core/span.hpp>
#include <initializer_list>
#include <type_traits>

namespace hetero::detail::algorithm {

template <Backend B>
B backend_of(CommandList<B>& list);
template <Backend B>
B backend_of(Recorder<B>& recorder);

template <class List>
concept TakesCommands = requires(List& list) { algorithm::backend_of(list); };

template <class T>
concept Number = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <class R>
concept Writable = Memory<R> && !std::is_const_v<ElementOf<R>>;
template <class R>
concept Numbers = Memory<R> && Number<ElementOf<R>>;
template <class R>
concept Flags = Memory<R> && sizeof(ElementOf<R>) == 1;
template <class R>
concept Count = Writable<R> && std::unsigned_integral<ElementOf<R>> && sizeof(ElementOf<R>) == 8;
/// `To` can hold the elements of `From`.
template <class To, class From>
concept RoomFor = Writable<To> && Memory<From> && std::same_as<const ElementOf<To>, const ElementOf<From>>;

/// An argument, with its type erased.
struct Column {
  template <class T>
  Column(const char* noun, const MemorySpan<T>& view) noexcept
      : name{noun}, size{view.size}, element{sizeof(T)}, memory{view}, generation{view.generation} {}

  /// As a kernel's argument.
  template <class T>
  SpanOrScratch<T> as() const noexcept {
    return {{reinterpret_cast<T*>(memory.data), memory.bytes / sizeof(T), memory.block, generation}, in_scratch};
  }

  void require_size(std::size_t wanted, const Call& call) const {
    if (size != wanted) {
      call.fail(Errc::size_mismatch, name, " has ", size, " elements, and must have ", wanted);
    }
  }

  void require_room(std::size_t wanted, const Call& call) const {
    if (size < wanted) {
      call.fail(Errc::size_mismatch, name, " has ", size, " elements, and must have at least ", wanted);
    }
  }

  void require_apart(std::initializer_list<const Column*> others, const Call& call) const {
    for (const Column* other : others) {
      if (size != 0 && other->size != 0 &&
          intersect(memory.data, memory.bytes, other->memory.data, other->memory.bytes)) {
        call.fail(Errc::overlap, name, ", at ", Hex{address_of(memory.data)}, ", overlaps ", other->name, ", at ",
                  Hex{address_of(other->memory.data)});
      }
    }
  }

  const char* name;
  std::size_t size;
  std::size_t element;
  Operand memory;
  std::uint32_t generation;
  /// Then `memory.data` is an offset.
  bool in_scratch = false;
};

/// Parts of the scratch memory of whichever list runs the algorithm. They keep their contents from launch to launch.
template <std::same_as<std::size_t>... Sizes>
std::array<Column, sizeof...(Sizes)> scratch_columns(const Call& call, Sizes... bytes) {
  std::size_t end = 0;
  const auto next = [&](std::size_t size) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the launch adds the address
    Column part{"scratch", MemorySpan<std::byte>{reinterpret_cast<std::byte*>(end), size}};
    part.in_scratch = true;
    end = checked_sum(end, round_up(size, cache_line), call);
    return part;
  };
  return {next(bytes)...};
}

template <Backend B>
class Launcher : Immovable {
 public:
  /// False where the code for it would be dead.
  static constexpr bool may_be_host = InternalsOf<B>::host_kernels;
  static constexpr bool may_be_gpu = InternalsOf<B>::gpu_kernels;

  Launcher(Sink& list, const Call& operation) noexcept
      : call{operation}, on_host{list.on_host}, single_pass{list.port.groups_may_wait}, list_{list} {}

  template <Memory R>
  Column column(const char* name, R&& memory) const {
    const Column taken{name, view_of<R>(memory, call)};
    list_.check(taken.memory, call);
    return taken;
  }

  /// Commands wait for `commit` from now on.
  void begin_batch() {
    if (!batch_) {
      batch_ = open_recording(list_.device());
    }
  }

  void commit() {
    if (batch_) {
      list_.replay(*batch_, call);
    }
  }

  template <class Kernel, class... Args>
  void launch(std::size_t count, const Kernel& kernel, const Args&... args) {
    Range<Index> range{count};
    static_cast<std::source_location&>(range.site) = call.site;
    range.name = call.name;
    append_launch<B>(sink(), range, kernel, args...);
  }

  /// `words` has whole ones of 8 bytes.
  void zero(const Column& words) {
    constexpr std::uint64_t pattern = 0;
    sink().template fill<sizeof pattern>(words.memory, &pattern, call);
  }

  const Call call;
  const bool on_host;
  /// Whether groups may wait for each other, which makes a scan one launch.
  bool single_pass;

 private:
  Sink& sink() const noexcept { return batch_ ? *batch_ : list_; }

  Sink& list_;
  OwnedSink batch_;
};

template <TakesCommands List>
auto launcher_for(List& list, const Call& call) {
  return Launcher<decltype(algorithm::backend_of(list))>{Access::state(list, call), call};
}

}  // namespace hetero::detail::algorithm
