// Packs the arguments of a `HETERO_KERNEL`, and cuts its launch into the grids and passes that a GPU takes. The
// device's side of the passes is kernel/detail/cooperate.hpp.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstring>
#include <hetero/backends/gpu/entry_point.hpp>
#include <hetero/backends/gpu/find_module.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/kernel/detail/packet.hpp>
#include <vector>

namespace hetero::detail::gpu {

class EmbeddedLaunch final : public Launch {
 public:
  EmbeddedLaunch(Device& device, const LaunchRequest& request)
      : range_{request.range}, has_groups_{request.kernel.has_groups}, cooperates_{has_groups_} {
    name = request.kernel.name;
    const EmbeddedModule& module = find_module(device.format, request);
    entry_ = device.kernel_of(request.device, module, name, request.call.site);
    reports = module.reports;
    std::size_t pointers = 0;
    for (const LaunchArgument& argument : request.arguments) {
      const ParameterType& type = *argument.type;
      pointers += type.layout.pointer ? 1 : 0;
      values_ += words_in(argument);
      cooperates_ = cooperates_ || type.role != Role::plain;
      record_bytes_ += type.record_bytes;
      most_bins_ = std::max(most_bins_, type.role == Role::histogram ? argument.elements : 0);
    }
    const Index tiles = has_groups_ ? request.items : tiles_for(request.items);
    checked_product(tiles, 2 * record_bytes_, request.call);  // throws unless the next line fits
    scratch_bytes = records_for(tiles) * record_bytes_;

    words_.reserve(values_ + pointers);
    words_.resize(values_);
    Word* next_value = words_.data();
    for (std::size_t index = 0; index < request.arguments.size(); ++index) {
      const LaunchArgument& argument = request.arguments[index];
      if (argument.type->layout.pointer) {
        add_pointer(device, request, index, module.atomic_targets[index]);
      } else {
        std::memcpy(next_value, argument.value.value, argument.value.bytes);
      }
      if (argument.type->layout.sized) {
        *next_value = argument.elements;
      }
      next_value += words_in(argument);
    }
  }

  void append_to(Stream& stream, Scratch scratch, Report* report, const Call& call) const override {
    Packet packet;
    packet.words[0] = 0;  // a packet has at least one
    std::copy_n(words_.data(), values_, packet.words);
    const std::size_t words = cooperates_ ? values_ + 1 : std::max<std::size_t>(values_, 1);
    std::array<Argument, 2 + max_argument_words> arguments;
    std::size_t count = 0;
    arguments[count++] = {ValueKind::other, offsetof(Packet, words) + (words * sizeof(Word)), &packet};
    std::array<Word, max_argument_words> pointers;
    for (std::size_t index = 0; values_ + index < words_.size(); ++index) {
      pointers[index] = words_[values_ + index] + (in_scratch_[index] ? address_of(scratch.data()) : 0);
      arguments[count++] = {ValueKind::pointer, sizeof(void*), &pointers[index]};
    }
    // The records that a pass reads, and those that it writes. With none to write, it writes the results.
    std::byte* from = nullptr;
    std::byte* to = nullptr;
    if (cooperates_) {
      arguments[count++] = argument_for(from);
      arguments[count++] = argument_for(to);
    }
    if (reports) {
      arguments[count++] = argument_for(report);
    }
    const auto append = [&](const Index3& origin, const Grid& grid) {
      packet.origin = origin;
      entry_->append(stream, grid, {.given = std::span{arguments}.first(count)}, call);
    };
    if (!cooperates_) {
      packet.end = range_;
      const Sides group = group_for(range_, entry_->limits());
      for_each_grid(range_, group, group, entry_->limits(), append);
      return;
    }
    const auto run_pass = [&](Pass pass, const Index3& groups, const Index3& range) {
      packet.end = range;
      packet.words[values_] = static_cast<Word>(pass);
      for_each_grid(groups, {lane_count, 1, 1}, {1, 1, 1}, entry_->limits(), append);
    };
    run_pass(Pass::clear, {tiles_for(most_bins_), 1, 1}, {});
    const Index items = range_.x * range_.y * range_.z;
    Index records = has_groups_ ? items : tiles_for(items);
    to = records > 1 && record_bytes_ != 0 ? scratch.data() : nullptr;
    run_pass(Pass::items, has_groups_ ? range_ : Index3{records, 1, 1}, range_);
    // An empty range takes one pass, which writes the result of no values.
    while (record_bytes_ != 0 && records != 1) {
      const Index tiles = records != 0 ? tiles_for(records) : 1;
      // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): `arguments` points to it
      from = std::exchange(to, tiles > 1 ? to + (records * record_bytes_) : nullptr);
      run_pass(Pass::fold, {tiles, 1, 1}, {std::exchange(records, tiles), 1, 1});
    }
    for (const auto& [offset, bytes, result] : staged_bins_) {
      stream.copy(CopyShape::contiguous(result, scratch.data() + offset, bytes), call);
    }
  }

 private:
  using Role = ParameterType::Role;

  /// A histogram whose own memory is out of the reach of atomics counts in scratch memory, and is copied from there.
  struct StagedBins {
    std::size_t offset;
    std::size_t bytes;
    void* result;
  };

  /// The words that `argument` takes among the values: none for a pointer, and one for a span's size.
  static std::size_t words_in(const LaunchArgument& argument) noexcept {
    const ParameterLayout& layout = argument.type->layout;
    return layout.sized ? 1 : layout.pointer ? 0 : divide_up(argument.value.bytes, sizeof(Word));
  }

  void add_pointer(const Device& device, const LaunchRequest& request, std::size_t index, bool atomic_target) {
    const LaunchArgument& argument = request.arguments[index];
    const std::size_t pointer = words_.size() - values_;
    words_.push_back(address_of(argument.data));
    in_scratch_[pointer] = argument.in_scratch;
    if (argument.in_scratch) {
      return;
    }
    // Asking the driver would cost more than the rest of the append.
    const bool known = !borrowed(argument.block) && device.can_address(argument.block);
    const bool pinned = known ? Device::of(*argument.block).is_pinned(argument.block->kind)
                              : entry_->check_pointer(index, argument.data, request.call);
    if (!pinned || device.host_atomics || argument.data == nullptr) {
      return;
    }
    if (argument.type->role == Role::histogram) {
      staged_bins_.push_back({scratch_bytes, argument.bytes, argument.data});
      words_.back() = scratch_bytes;
      in_scratch_[pointer] = true;
      scratch_bytes = checked_sum(scratch_bytes, round_up(argument.bytes, sizeof(Word)), request.call);
    } else if (argument.type->role == Role::plain && argument.type->mutable_memory && atomic_target) {
      request.call.fail(Errc::unsupported, "argument ", index, " of ", name, " is host memory, on which device ",
                        request.device.index, " has no atomics; use a Buffer");
    }
  }

  std::shared_ptr<const EntryPoint> entry_;
  Index3 range_;
  bool has_groups_;
  bool cooperates_;  // it takes a group or a reducer
  std::size_t record_bytes_ = 0;
  std::size_t most_bins_ = 0;  // of its largest histogram
  std::vector<Word> words_;    // the values, and then the pointers
  std::size_t values_ = 0;
  std::bitset<max_argument_words> in_scratch_;  // which pointers are offsets in scratch memory
  std::vector<StagedBins> staged_bins_;
};

}  // namespace hetero::detail::gpu
