// The commands that a list's own stream cannot simply start, carried out while a host thread waits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hetero/backends/gpu/reports.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hetero::detail::gpu {

/// Creates its streams and its staging memory when they are first needed, and keeps them.
class Fallback {
 public:
  /// `own` is the list's stream, which is idle whenever `perform` is called.
  Fallback(const Device& home, Stream& own) noexcept : home_{&home}, own_{&own} {}
  /// For the host's list, and its copies and fills of a GPU's memory.
  Fallback() = default;

  /// Returns when nothing runs any more, also by an exception.
  void perform(const Command& command, Scratch scratch, const Call& call) {
    try {
      if (command.kind == Command::Kind::copy) {
        copy(command.as<CopyCommand>(), call);
      } else if (command.kind == Command::Kind::launch) {
        launch(Launch::of(command), scratch, own_->computes() ? *own_ : other_stream(nullptr, false, call), call);
      } else if (const auto& fill = command.as<FillCommand>(); !of_gpu(fill.block.get())) {
        fill_on_host(fill);
      } else {
        run(stream_for(fill.block.get(), false, call), command, call);
      }
    } catch (...) {
      if (own_ != nullptr) {
        own_->drain_quietly(call);
      }
      for (const OpenStream& open : streams_) {
        open.stream->drain_quietly(call);
      }
      throw;
    }
  }

 private:
  static constexpr std::size_t stage_bytes = 4 * mib;

  struct OpenStream {
    Ref<Pool> owner;  // keeps the device alive; null for the list's own
    const Device* device;
    bool copy_engine;
    std::unique_ptr<Stream> stream;
  };

  /// A stream on the device that `block` is on, or on the list's own.
  Stream& stream_for(const Allocation* block, bool copies, const Call& call) {
    return !of_gpu(block) || &Device::of(*block) == home_ ? *own_ : other_stream(block, copies, call);
  }

  Stream& other_stream(const Allocation* block, bool copies, const Call& call) {
    const Device* device = !of_gpu(block) ? home_ : &Device::of(*block);
    const bool copy_engine = copies && device->has_copy_engine;
    for (const OpenStream& open : streams_) {
      if (open.device == device && open.copy_engine == copy_engine) {
        return *open.stream;
      }
    }
    streams_.push_back(
        {Ref{!of_gpu(block) ? nullptr : block->pool}, device, copy_engine, device->open_stream(copy_engine, call)});
    return *streams_.back().stream;
  }

  static void run(Stream& stream, const Command& command, const Call& call) {
    stream.submit(command, call);
    stream.drain(call);
  }

  void launch(const Launch& command, Scratch scratch, Stream& stream, const Call& call) {
    if (!command.prints && command.failures.empty()) {
      command.append_to(stream, scratch, nullptr, call);
      stream.drain(call);
      return;
    }
    if (!reports_) {
      reports_.emplace(*home_, sizeof(Report), sizeof(Report), call);
    }
    launch_and_report(command, scratch, stream, *reports_, call);
  }

  void copy(const CopyCommand& command, const Call& call) {
    const Allocation* to = command.to_block.get();
    const Allocation* from = command.from_block.get();
    if (Device::on_host(to) && Device::on_host(from)) {
      start(nullptr, command.shape, call);
      return;
    }
    const Device& device = Device::of(of_gpu(from) ? *from : *to);
    const bool staging_is_faster =
        (!of_gpu(to) || !of_gpu(from)) && device.stages_pageable && command.shape.to.bytes() > stage_bytes;
    for (const Allocation* side : {from, to}) {
      if (!staging_is_faster && !Device::on_host(side) && Device::of(*side).can_copy(to) &&
          Device::of(*side).can_copy(from)) {
        run(stream_for(side, true, call), command, call);
        return;
      }
    }
    if (!staging_) {
      staging_ = (home_ != nullptr ? *home_ : device).allocate_staging(2 * stage_bytes, call);
    }
    const auto mover = [&](const Allocation* side) { return of_gpu(side) ? &stream_for(side, true, call) : nullptr; };
    stage(mover(to), mover(from), command.shape, call);
  }

  /// Starts a copy, which may be empty. A null `stream` stands for the host, which also finishes it.
  static void start(Stream* stream, const CopyShape& shape, const Call& call) {
    if (stream != nullptr && shape.to.width != 0) {
      stream->copy(shape, call);
    }
    for (std::size_t row = 0; stream == nullptr && shape.to.width != 0 && row < shape.to.rows(); ++row) {
      std::memcpy(shape.to.row(row), shape.from.row(row), shape.to.width);
    }
  }

  /// One piece comes down from the source while the one before it goes up to the destination. Null stands for the host.
  void stage(Stream* up, Stream* down, const CopyShape& shape, const Call& call) {
    const auto both = [&](const CopyShape& upward, const CopyShape& downward) {
      // A device starts before the host does.
      start(up != nullptr ? up : down, up != nullptr ? upward : downward, call);
      start(up != nullptr ? down : up, up != nullptr ? downward : upward, call);
      for (Stream* stream : {up, down}) {
        if (stream != nullptr) {
          stream->drain(call);
        }
      }
    };
    std::size_t turn = 0;
    CopyShape staged{};
    const auto fits = [](const CopyShape& piece) { return piece.to.bytes() <= stage_bytes; };
    for_each_piece(shape, fits, [&](const CopyShape& piece) {
      const Box half = piece.to.packed_at(staging_.get() + (turn++ % 2 * stage_bytes));
      both(std::exchange(staged, {piece.to, half}), {half, piece.from});
    });
    both(staged, {});
  }

  /// The block that is repeated grows until it is long enough to copy fast, and still short enough to stay in cache.
  static void fill_on_host(const FillCommand& command) noexcept {
    std::memcpy(command.to, command.pattern, command.pattern_bytes);
    for (std::size_t done = command.pattern_bytes, block = done; done < command.bytes; done += block) {
      block = std::min(block < 64 * kib ? done : block, command.bytes - done);
      std::memcpy(command.to + done, command.to, block);
    }
  }

  const Device* home_ = nullptr;
  Stream* own_ = nullptr;
  std::vector<OpenStream> streams_;
  std::shared_ptr<std::byte[]> staging_;  // of a device that the members above keep alive
  std::optional<ReportMemory> reports_;
};

}  // namespace hetero::detail::gpu
