// Copies and fills by a kernel of the library's own. Unlike the driver's, it takes any short pattern, and does nothing
// after a failure. Each backend has it as a module:
//
//   move(Mover::Values values, Unit* to, const Unit* from, const Report* report):
//     if i < values.count, and report is null or has no failure:
//       to[i] = from != null ? from[i] : values.pattern[i % values.period]
#pragma once

#include <hetero/backends/gpu/entry_point.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <numeric>

namespace hetero::detail::gpu {

/// For one command. Safe from any thread.
class Mover {
 public:
  static constexpr std::size_t most_units = 16;

  struct Values {
    Word count;
    Word period;
    Word pattern[most_units];
  };

  /// `command` is a copy or a fill of memory that the device can address.
  Mover(const DeviceState& device, const Command& command) noexcept {
    bool suits = true;
    if (command.kind == Command::Kind::copy) {
      const auto& copy = command.as<CopyCommand>();
      set(copy.shape.to.data, copy.shape.to.width, address_of(from_ = copy.shape.from.data));
      // A long copy over the bus is the copy engine's work, and dwarfs a wait for the host.
      const auto pinned = [](const Ref<Allocation>& block) { return Device::of(*block).is_pinned(block->kind); };
      suits = copy.shape.to.rows() == 1 && (bytes_ <= mib || (!pinned(copy.to_block) && !pinned(copy.from_block)));
    } else {
      const auto& fill = command.as<FillCommand>();
      const std::size_t period = fill.period();
      set(fill.to, fill.bytes, 0);
      values_.period = std::lcm(period, unit_) / unit_;  // a wider unit never makes it longer
      suits = values_.period <= most_units;
      for (std::size_t byte = 0; suits && byte < values_.period * unit_; ++byte) {
        values_.pattern[byte / unit_] |= std::to_integer<Word>(fill.pattern[byte % period]) << (8 * (byte % unit_));
      }
    }
    // A thread for each byte is slow too.
    entry_ = suits && (unit_ != 1 || bytes_ <= mib) ? Device::of(device).mover(device, unit_) : nullptr;
  }

  /// Whether the command suits the kernel, and the device could build that.
  explicit operator bool() const noexcept { return entry_ != nullptr; }

  /// `stream` computes.
  void append_to(Stream& stream, const Report* report, const Call& call) const {
    const std::size_t most_groups = std::min<std::size_t>(entry_->limits().grid.groups[0], 2 * gib / lane_count);
    const std::size_t piece = most_groups / values_.period * values_.period * lane_count * unit_;
    Values values = values_;
    for (std::size_t done = 0; done < bytes_; done += piece) {
      values.count = std::min(piece, bytes_ - done) / unit_;
      const std::byte* to = to_ + done;
      const std::byte* from = from_ != nullptr ? from_ + done : nullptr;
      const std::array arguments{argument_for(values), argument_for(to), argument_for(from), argument_for(report)};
      const auto groups = static_cast<std::uint32_t>(divide_up(values.count, lane_count));
      entry_->append(stream, {{lane_count, 1, 1}, {groups, 1, 1}}, {.given = arguments}, call);
    }
  }

 private:
  /// The unit divides `also` too.
  void set(std::byte* to, std::size_t bytes, std::uintptr_t also) noexcept {
    to_ = to;
    bytes_ = bytes;
    const std::uintptr_t all = address_of(to) | bytes | also;
    unit_ = all % 8 == 0 ? 8 : all % 4 == 0 ? 4 : 1;
  }

  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  std::size_t bytes_ = 0;
  unsigned unit_ = 1;
  Values values_{0, 1, {}};
  std::shared_ptr<const EntryPoint> entry_;
};

}  // namespace hetero::detail::gpu
