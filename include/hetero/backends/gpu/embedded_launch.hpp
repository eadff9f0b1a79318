// Packs the words that a compiled kernel takes, and cuts its launch into the grids and passes that a GPU takes. The
// device's side of the passes is kernel/detail/cooperate.hpp.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstring>
#include <hetero/backends/gpu/entry_point.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/kernel/detail/packet.hpp>
#include <vector>

namespace hetero::detail::gpu {

class EmbeddedLaunch final : public Launch {
 public:
  /// The request's kernel has code.
  EmbeddedLaunch(Device& device, const LaunchRequest& request)
      : code_{*request.kernel.code},
        range_{request.range},
        has_groups_{request.kernel.has_groups},
        count_{request.count} {
    name = code_.name;
    site = request.call.site;
    failures = code_.failures.all();
    prints = code_.prints;
    entry_ = device.kernel_of(request.device, code_, request.call.site);
    for (const LaunchArgument& argument : request.arguments) {
      record_bytes_ += argument.type->record_bytes;
      most_bins_ = std::max(most_bins_, argument.type->role == Role::histogram ? argument.elements : 0);
    }
    const Index tiles = has_groups_ ? request.items : tiles_for(request.items);
    checked_product(tiles, 2 * record_bytes_, request.call);  // throws unless the next line fits
    // A count is copied to the start of scratch memory, so that the kernel may change it.
    scratch_bytes = count_ != nullptr ? cache_line + (records_for(std::max<Index>(tiles, 2)) * record_bytes_)
                                      : records_for(tiles) * record_bytes_;
    words_.reserve(code_.passed.size);
    for (const PassedWord& passed : code_.passed.all()) {
      words_.push_back(passed.part != 0 ? request.word(passed) : 0);
      if (passed.part != 0 && passed.use != PassedWord::Use::value) {
        check_pointer(device, request, passed);
      }
    }
    if (const Allocation* block = count_ != nullptr ? request.arguments.back().block : nullptr;
        count_ != nullptr &&
        (borrowed(block) ? !Device::reaches(device.locate(count_, request.call)) : !device.can_address(block))) {
      request.call.fail(Errc::invalid_argument, "device ", request.device.index, " cannot reach the count");
    }
    skippable = staged_bins_.empty();
  }

  void append_to(Stream& stream, Scratch scratch, Report* report, const Call& call) const override {
    LaunchHeader header{{}, range_, Pass::items, nullptr, nullptr, report, report != nullptr ? tag() : 0, nullptr,
                        0,  0};
    if (count_ != nullptr) {
      append_counted(stream, header, scratch, call);
    } else {
      append_passes(stream, header, scratch, call);
    }
    for (const auto& [offset, bytes, result] : staged_bins_) {
      stream.copy(CopyShape::contiguous(result, scratch.data() + offset, bytes), call);
    }
  }

 private:
  using Role = ParameterType::Role;
  static constexpr std::size_t most_words = max_argument_words + words_of<LaunchHeader>;
  /// Enough to fill the largest GPU twice.
  static constexpr Index most_counted_groups = 2048;

  /// A histogram whose own memory is out of the reach of atomics counts in scratch memory, and is copied from there.
  struct StagedBins {
    std::size_t offset;
    std::size_t bytes;
    void* result;
  };

  void append_passes(Stream& stream, LaunchHeader& header, Scratch scratch, const Call& call) const {
    const auto append = [&](const Index3& origin, const Grid& grid) {
      header.origin = origin;
      append_grid(stream, grid, header, scratch, call);
    };
    if (code_.local_bytes == 0) {
      const Sides group = group_for(range_, entry_->limits());
      for_each_grid(range_, group, group, entry_->limits(), [&](const Index3& origin, const Grid& grid) {
        const auto side = [&](std::size_t axis, Index left) {
          return std::min(left, Index{grid.groups[axis]} * group[axis]);
        };
        header.end = {side(0, range_.x - origin.x), side(1, range_.y - origin.y), side(2, range_.z - origin.z)};
        append(origin, grid);
      });
      return;
    }
    const auto run_pass = [&](Pass pass, const Index3& groups, const Index3& range) {
      header.end = range;
      header.pass = pass;
      for_each_grid(groups, {lane_count, 1, 1}, {1, 1, 1}, entry_->limits(), append);
    };
    run_pass(Pass::clear, {tiles_for(most_bins_), 1, 1}, {});
    const Index items = range_.x * range_.y * range_.z;
    Index records = has_groups_ ? items : tiles_for(items);
    header.to = records > 1 && record_bytes_ != 0 ? scratch.data() : nullptr;
    run_pass(Pass::items, has_groups_ ? range_ : Index3{records, 1, 1}, range_);
    // An empty range takes one pass, which writes the result of no values.
    while (record_bytes_ != 0 && records != 1) {
      const Index tiles = records != 0 ? tiles_for(records) : 1;
      header.from = std::exchange(header.to, tiles > 1 ? header.to + (records * record_bytes_) : nullptr);
      run_pass(Pass::fold, {tiles, 1, 1}, {std::exchange(records, tiles), 1, 1});
    }
  }

  /// There is always a fold pass if there are records, as the count may leave no tile to write the results.
  void append_counted(Stream& stream, LaunchHeader& header, Scratch scratch, const Call& call) const {
    const Sides threads =
        code_.local_bytes != 0 ? Sides{lane_count, 1, 1} : group_for({lane_count, 1, 1}, entry_->limits());
    const auto run_pass = [&](Pass pass, Index groups) {
      header.pass = pass;
      header.groups = groups;
      if (groups != 0) {
        append_grid(stream, {threads, {static_cast<std::uint32_t>(groups), 1, 1}}, header, scratch, call);
      }
    };
    stream.copy(CopyShape::contiguous(scratch.data(), count_, sizeof *count_), call);
    header.count = reinterpret_cast<const Index*>(scratch.data());
    header.to = scratch.data() + cache_line;
    run_pass(Pass::clear, tiles_for(most_bins_));
    const Index each = has_groups_ ? 1 : code_.local_bytes != 0 ? tile_items : lane_count;
    Index records = std::max<Index>(divide_up(range_.x, each), 2);
    run_pass(Pass::items, std::min(records, most_counted_groups));
    for (; record_bytes_ != 0 && records != 1; records = tiles_for(records)) {
      header.from = std::exchange(header.to, records > tile_items ? header.to + (records * record_bytes_) : nullptr);
      ++header.fold;
      run_pass(Pass::fold, std::min(tiles_for(records), most_counted_groups));
    }
  }

  void append_grid(Stream& stream, const Grid& grid, const LaunchHeader& header, Scratch scratch,
                   const Call& call) const {
    const auto own = std::bit_cast<std::array<Word, words_of<LaunchHeader>>>(header);
    std::array<Word, most_words> values;
    std::array<Word, most_words> pointers;
    std::array<Argument, 1 + most_words> arguments;
    std::size_t value_count = 0;
    std::size_t count = 1;
    values[0] = 0;  // the structure has at least one
    for (std::size_t index = 0; const PassedWord& passed : code_.passed.all()) {
      const Word word = passed.part == 0 ? own[passed.word] : words_[index];
      if (passed.use == PassedWord::Use::value) {
        values[value_count++] = word;
      } else {
        pointers[count] = word + (in_scratch_[index] ? address_of(scratch.data()) : 0);
        arguments[count] = {ValueKind::pointer, sizeof(void*), &pointers[count]};
        ++count;
      }
      ++index;
    }
    arguments[0] = {ValueKind::other, std::max<std::size_t>(value_count, 1) * sizeof(Word), values.data()};
    entry_->append(stream, grid, {.given = std::span{arguments}.first(count)}, call);
  }

  /// Of the word that was added last.
  void check_pointer(const Device& device, const LaunchRequest& request, const PassedWord& passed) {
    const std::size_t place = words_.size() - 1;
    const LaunchArgument* argument = request.pointer_argument(passed);
    in_scratch_[place] = argument != nullptr && argument->in_scratch;
    if (in_scratch_[place] || words_[place] == 0) {
      return;
    }
    // Asking the driver would cost more than the rest of the append.
    const auto* pointer = std::bit_cast<const std::byte*>(words_[place]);
    const Allocation* block = argument != nullptr && argument->range ? argument->block : request.block_at(pointer);
    using Location = Device::Location;
    const Location where = borrowed(block) || !device.can_address(block) ? device.locate(pointer, request.call)
                           : Device::of(*block).is_pinned(block->kind)   ? Location::pinned
                                                                         : Location::reachable;
    if (!Device::reaches(where)) {
      Device::refuse_pointer(request.describe(passed), pointer, where, request.device.index,
                             LaunchRequest::remedy_for(passed), request.call);
    }
    if (where != Location::pinned || device.host_atomics) {
      return;
    }
    if (argument != nullptr && argument->type->role == Role::histogram) {
      staged_bins_.push_back({scratch_bytes, argument->bytes, argument->data});
      words_[place] = scratch_bytes;
      in_scratch_[place] = true;
      scratch_bytes = checked_sum(scratch_bytes, round_up(argument->bytes, sizeof(Word)), request.call);
    } else if (passed.use == PassedWord::Use::atomic &&
               (argument == nullptr || (argument->type->role == Role::plain && argument->type->mutable_memory))) {
      request.call.fail(Errc::unsupported, request.describe(passed), " is host memory, on which device ",
                        request.device.index, " has no atomics; use a Buffer");
    }
  }

  const KernelCode& code_;
  std::shared_ptr<const EntryPoint> entry_;
  Index3 range_;
  bool has_groups_;
  const Index* count_;
  std::size_t record_bytes_ = 0;
  std::size_t most_bins_ = 0;           // of its largest histogram
  std::vector<Word> words_;             // one for each that is passed; the header's are 0
  std::bitset<most_words> in_scratch_;  // which of those are offsets in scratch memory
  std::vector<StagedBins> staged_bins_;
};

}  // namespace hetero::detail::gpu
