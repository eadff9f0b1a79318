// A driver's in-order queue, made to take any copy or fill.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <hetero/backends/gpu/device.hpp>
#include <hetero/backends/gpu/launch.hpp>
#include <hetero/backends/gpu/pieces.hpp>
#include <hetero/backends/gpu/wait_out.hpp>
#include <span>

namespace hetero::detail::gpu {

/// Commands that a stream can start with one call. While they run, it holds a reference if they must not be started
/// again.
struct Graph : RefCounted {};

/// One thread at a time uses a stream.
class Stream : Immovable {
 public:
  virtual ~Stream() = default;

  /// Starts a copy or a fill whose memory the device can reach.
  void submit(const Command& command, const Call& call) {
    if (command.kind == Command::Kind::copy) {
      copy(command.as<CopyCommand>().shape, call);
    } else {
      fill(command.as<FillCommand>(), call);
    }
  }

  void copy(const CopyShape& shape, const Call& call) {
    if (shape.to.rows() == 1 && shape.to.width <= longest_command) [[likely]] {
      copy_row(shape.to.data, shape.from.data, shape.to.width, call);
    } else {
      copy_in_pieces(shape, call);
    }
  }

  /// Whether `submit` would neither block nor add, without bound, to what the driver holds. The block is not null.
  bool can_start(const FillCommand& command) const noexcept {
    const std::size_t period = command.period();
    const std::size_t unit = unit_for(command.to, period);
    return has_room_for_pattern(unit) &&
           (unit == period || (period / unit <= most_seeds && starts_copy(*command.block, *command.block)));
  }

  /// Whether that would be the driver's own fill, and nothing more.
  bool fills_at_once(const FillCommand& command) const noexcept {
    const std::size_t period = command.period();
    return unit_for(command.to, period) == period && has_room_for_pattern(period);
  }

  /// After an error, so that nothing still runs when its memory is released.
  void drain_quietly(const Call& call) noexcept {
    wait_out([&] { drain(call); });
  }

  /// Waits for everything so far, even when the driver will create nothing more. If it throws, work may still run.
  virtual void drain(const Call& call) = 0;
  /// A marker that is reached when everything so far has finished.
  virtual Ref<Marker> mark(bool timed, const Call& call) = 0;
  /// As `Engine::follow`.
  virtual bool follow(Marker& marker, const Call& call) = 0;
  /// Whether it can run kernels.
  virtual bool computes() const noexcept { return true; }
  /// Whether a copy between two blocks that the device can address would start without blocking.
  virtual bool starts_copy(const Allocation& /*to*/, const Allocation& /*from*/) const noexcept { return true; }
  /// Gives `command` the driver's handle, ready for commands that follow all the others.
  virtual void run_native(const NativeCommand& command, const Call& call) = 0;
  /// Of the copies, fills and launches that `append` gives its argument, in order. It runs nothing.
  virtual Ref<Graph> make_graph(const std::function<void(Stream&)>& append, const Call& call) = 0;
  /// Starts a graph that this stream has made.
  virtual void replay(Graph& graph, const Call& call) = 0;

 private:
  /// The most that a primitive is given. Drivers have 32-bit pitches, and their copy kernels may have 32-bit offsets.
  static constexpr std::size_t longest_command = 2 * gib;
  /// The most fills that it may take to write a pattern once.
  static constexpr std::size_t most_seeds = 16;

  virtual void copy_row(std::byte* to, const std::byte* from, std::size_t bytes, const Call& call) = 0;
  /// Of more than one row. A pitch that the shape never steps over may have any value.
  virtual void copy_rows(const CopyShape& shape, const Call& call) = 0;
  /// The largest power of two that `fill_row` takes as the size of a pattern.
  virtual std::size_t longest_pattern() const noexcept = 0;
  /// False if the driver should first let go of earlier patterns, which `drain` sees to.
  virtual bool has_room_for_pattern(std::size_t /*bytes*/) const noexcept { return true; }
  /// `to` is aligned to the pattern's size, which is a power of two. The pattern lives until the fill has run.
  virtual void fill_row(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern, const Call& call) = 0;

  [[gnu::noinline]] void copy_in_pieces(const CopyShape& shape, const Call& call) {
    const auto fits = [](const CopyShape& piece) {
      return std::max(piece.to.extent(), piece.from.extent()) <= longest_command;
    };
    for_each_piece(shape, fits, [&](const CopyShape& piece) {
      if (piece.to.rows() == 1) {
        copy(piece, call);
      } else {
        copy_rows(piece, call);
      }
    });
  }

  /// The longest piece of a pattern that the engine can write at `to`, and at each multiple of that from there.
  std::size_t unit_for(const std::byte* to, std::size_t period) const noexcept {
    return std::size_t{1} << std::countr_zero(period | address_of(to) |
                                              std::bit_floor(std::max<std::size_t>(longest_pattern(), 1)));
  }

  void fill(const FillCommand& command, const Call& call) {
    std::byte* to = command.to;
    const std::size_t period = command.period();
    const std::size_t unit = unit_for(to, period);
    if (unit == period) {
      for (std::size_t done = 0; done < command.bytes; done += longest_command) {
        fill_row(to + done, std::min(command.bytes - done, longest_command), {command.pattern, period}, call);
      }
      return;
    }
    // A pattern that the engine cannot take is written once, and then doubled.
    if (period / unit > most_seeds) {
      copy(CopyShape::contiguous(to, command.pattern, period), call);
    } else {
      for (std::size_t done = 0; done < period; done += unit) {
        fill_row(to + done, unit, {command.pattern + done, unit}, call);
      }
    }
    for (std::size_t done = period; done < command.bytes; done *= 2) {
      copy(CopyShape::contiguous(to + done, to, std::min(done, command.bytes - done)), call);
    }
  }
};

}  // namespace hetero::detail::gpu
