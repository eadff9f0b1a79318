// What a list and a recording have in common: taking commands, with the element type and the backend erased.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/core/region.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/list/command_queue.hpp>
#include <hetero/detail/memory/view.hpp>
#include <memory>
#include <source_location>
#include <span>
#include <string_view>
#include <utility>

namespace hetero::detail {

class RecordingState;

/// Borrowed memory that a command is given to write. It is not empty.
struct WrittenRange {
  const void* data;
  std::size_t bytes;
};

/// The borrowed memory that one command writes.
template <std::size_t Most>
class WrittenRanges {
 public:
  void add_if_borrowed(const void* data, std::size_t bytes, const Allocation* block) noexcept {
    if (bytes != 0 && borrowed(block)) {
      ranges_[count_++] = {data, bytes};
    }
  }

  operator std::span<const WrittenRange>() const noexcept { return {ranges_.data(), count_}; }

 private:
  std::array<WrittenRange, Most> ranges_;
  std::size_t count_ = 0;
};

/// Keeps the source of a copy alive.
using SourceOwner = std::shared_ptr<const void>;

/// A call that throws has appended nothing.
class Sink : Immovable {
 public:
  /// Copies and fills up to this size take less time than handing them to another core.
  static constexpr std::size_t small_bytes = 64 * kib;

  /// Keeps the Manager alive. Null once a list has been closed.
  const std::shared_ptr<DeviceState>& device() const noexcept { return device_; }

  /// Throws in a forked child.
  void check_process(const Call& call) const;

  /// Throws if `memory` is another Manager's.
  void check(const Operand& memory, const Call& call) const;

  /// Keeps `memory` alive for a command, if it is ours. Throws if it is another Manager's.
  Ref<Allocation> hold(const Operand& memory, const Call& call);

  /// Keeps alive each block of ours that a word of `value` points into. `found` has room for one for each word. Returns
  /// how many there are.
  std::size_t hold_pointees(std::span<const std::byte> value, Ref<Allocation>* found);

  template <std::derived_from<Command> C, class... Args>
  void append(Args&&... args) {
    publish(commands_.push<C>(std::forward<Args>(args)...));
  }

  /// Before commands that may write `written` are appended. `end_writes` follows, unless appending throws.
  void begin_writes(std::span<const WrittenRange> written) {
    if (!written.empty()) {
      prepare_writes(written);
    }
  }

  void end_writes(std::span<const WrittenRange> written) noexcept {
    if (!written.empty()) {
      commit_writes();
    }
  }

  /// `element` is the size of one. Without an `owner`, a source that is not ours is borrowed. Without a `region`, all
  /// of `from` is copied.
  void copy(const Operand& to, const Operand& from, std::size_t element, const Call& call,
            const SourceOwner* owner = nullptr, const Region* region = nullptr);

  template <std::size_t PatternBytes>
  void fill(const Operand& to, const void* pattern, const Call& call) {
    check(to, call);
    if (to.bytes == 0) {
      return;
    }
    if constexpr (PatternBytes <= small_bytes) {
      if (can_skip_queue(to, to)) {
        run_now(FillWith<PatternBytes>{call.site, to.data, to.bytes, {}, pattern});
        return;
      }
    }
    Ref<Allocation> block = hold(to, call);
    WrittenRanges<1> written;
    written.add_if_borrowed(to.data, to.bytes, block.get());
    begin_writes(written);
    append<FillWith<PatternBytes>>(call.site, to.data, to.bytes, std::move(block), pattern);
    end_writes(written);
  }

  void wait(const Point& point, const Call& call);
  void replay(Sink& recording, const Call& call);

  /// For `ScratchClaim`. A recording only notes the size.
  virtual Ref<Allocation> claim_scratch(const ScratchSize& size, const Call& call) = 0;

  /// Names the commands from now on. An empty text that is `replayed` gives the earlier name back.
  virtual void label(std::string_view text, bool replayed) = 0;

  /// The handle lets go, and must not use it again.
  virtual void close() noexcept = 0;

  /// The backend's side of the device.
  DevicePort& port;
  const bool on_host;

 protected:
  explicit Sink(const DeviceState& device);
  ~Sink() = default;

  /// Counts the command that was just pushed. A list then issues the command, or finds a thread that will.
  virtual void publish(const Command& command) noexcept = 0;
  virtual void note_use(Allocation& block) = 0;
  /// May give one command to append in place of the recording's.
  virtual const Command* note_replay(RecordingState& recording) = 0;
  virtual void prepare_writes(std::span<const WrittenRange> written) = 0;
  virtual void commit_writes() noexcept {}

  /// Whether the appender may move the bytes itself: they are few, and the list is an idle one of the host.
  virtual bool can_skip_queue(const Operand& /*to*/, const Operand& /*from*/) const noexcept { return false; }
  /// Runs a command that can skip the queue.
  virtual void run_now(const Command& /*command*/) {}
  /// Gives a GPU a contiguous copy with no command of its own, or returns false.
  virtual bool join_last_copy(const Operand& /*to*/, const Operand& /*from*/, const Call& /*call*/) noexcept {
    return false;
  }

  Pool* pool_;  // the device's
  std::shared_ptr<DeviceState> device_;
  CommandQueue commands_;
  /// The commands so far. Only the appender reads it.
  Position count_ = 0;

 private:
  void forward(RecordingState& recorded, const Ref<Allocation>& scratch);
  void replay_label(std::string_view text) noexcept;
  void queue_copy(const CopyShape& shape, const Operand& to, const Operand& from, const SourceOwner* owner,
                  const Call& call);
};

/// Scratch memory for the commands that are appended while this lives. Throws as an allocation does.
class ScratchClaim : Immovable {
 public:
  ScratchClaim(Sink& sink, const ScratchSize& size, const Call& call)
      : block_{size.wanted != 0 ? sink.claim_scratch(size, call) : Ref<Allocation>{}} {}

  ~ScratchClaim() {
    if (block_) {
      end();
    }
  }

  /// Null in a recording, and if none is needed.
  const Ref<Allocation>& block() const noexcept { return block_; }

 private:
  void end() noexcept;

  Ref<Allocation> block_;
};

/// Points `memory` at a copy of itself, which the result owns.
SourceOwner snapshot(Operand& memory);

struct CloseSink {
  void operator()(Sink* sink) const noexcept { sink->close(); }
};

using OwnedSink = std::unique_ptr<Sink, CloseSink>;

OwnedSink open_list(DeviceState& device, const ListOptions& options, const Call& call);
OwnedSink open_list_on(DeviceState& device, std::unique_ptr<Engine> engine, const Call& call);
OwnedSink open_recording(std::shared_ptr<DeviceState> device);

// What only a list does.
Point end_of(Sink& list, std::source_location site);

void synchronize(Sink& list, const Call& call);
/// Gives a new buffer, `to`, the contents of a host range, and is done with the range when it returns. Does nothing,
/// and returns false, if the list has to read it in order: it is in one of our buffers, or unfinished work may write
/// it.
bool upload(Sink& list, const Operand& to, const Operand& from, const Call& call);
/// Throws inside queued work.
void require_free_to_wait(const Call& call);
/// A handle to the list's device that does not keep the list on its Manager's books.
std::shared_ptr<DeviceState> device_of(const Sink& list);

}  // namespace hetero::detail
