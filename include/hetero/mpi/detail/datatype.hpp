// An MPI datatype, decoded once, so that any thread can pack any part of it without MPI.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <gsl/util>
#include <hetero/detail/base/wide.hpp>
#include <hetero/mpi/detail/library.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail {

/// An address as an offset from `MPI_BOTTOM`, and back.
inline std::ptrdiff_t offset_of(const void* place) noexcept { return reinterpret_cast<std::ptrdiff_t>(place); }
// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline std::byte* place_at(std::ptrdiff_t offset) noexcept { return reinterpret_cast<std::byte*>(offset); }

/// The bytes of a type, in the order in which they are sent. It is as large as the type's definition, not its data.
class TypeMap {
 public:
  TypeMap() = default;
  /// One run.
  explicit TypeMap(std::size_t bytes, std::ptrdiff_t start = 0) noexcept
      : bytes_{bytes}, start_{start}, end_{start + static_cast<std::ptrdiff_t>(bytes)} {}

  std::size_t bytes() const noexcept { return bytes_; }
  bool contiguous() const noexcept { return parts_.empty(); }
  /// Its lowest byte, and how far it reaches from there.
  std::ptrdiff_t start() const noexcept { return start_; }
  std::size_t reach() const noexcept { return static_cast<std::size_t>(end_ - start_); }

  /// Appends `count` copies of `element`, the first at `offset` and each `stride` after the last.
  TypeMap& add(const TypeMap& element, std::ptrdiff_t offset, std::ptrdiff_t count = 1, std::ptrdiff_t stride = 0) {
    const std::size_t length = static_cast<std::size_t>(count) * element.bytes_;
    const bool one_run = element.contiguous() && (count == 1 || std::cmp_equal(stride, element.bytes_));
    if (length == 0) {
      return *this;
    }
    const std::ptrdiff_t last = (count - 1) * stride;
    const std::ptrdiff_t low = offset + element.start_ + std::min<std::ptrdiff_t>(last, 0);
    const std::ptrdiff_t high = offset + element.end_ + std::max<std::ptrdiff_t>(last, 0);
    if (!one_run || !contiguous() || (bytes_ != 0 && low != end_)) {
      if (contiguous() && bytes_ != 0) {
        parts_.push_back({0, start_, 0, std::make_shared<const TypeMap>(bytes_)});
      }
      parts_.push_back({bytes_, offset, stride, std::make_shared<const TypeMap>(element)});
    }
    start_ = bytes_ == 0 ? low : std::min(start_, low);
    end_ = bytes_ == 0 ? high : std::max(end_, high);
    bytes_ += length;
    return *this;
  }

  /// Calls `visit(offset, length)` for each run of memory that holds the `count` packed bytes from `first` on.
  template <std::invocable<std::ptrdiff_t, std::size_t> Visit>
  void for_each_run(std::ptrdiff_t base, std::size_t first, std::size_t count, const Visit& visit) const {
    if (contiguous()) {
      visit(base + start_ + static_cast<std::ptrdiff_t>(first), count);
      return;
    }
    for (auto part = std::ranges::upper_bound(parts_, first, {}, &Part::before) - 1; count != 0; ++part) {
      const std::size_t end = part + 1 == parts_.end() ? bytes_ : part[1].before;
      const std::size_t each = part->element->bytes_;
      std::size_t within = (first - part->before) % each;
      for (auto index = static_cast<std::ptrdiff_t>((first - part->before) / each); count != 0 && first < end;
           ++index) {
        const std::size_t length = std::min(count, each - within);
        part->element->for_each_run(base + part->offset + index * part->stride, std::exchange(within, 0), length,
                                    visit);
        first += length;
        count -= length;
      }
    }
  }

  /// Copies the packed bytes from `first` on, of a value at the address `base`: out to `packed`, or else in from there.
  void copy(bool out, std::ptrdiff_t base, std::size_t first, std::span<std::byte> packed) const {
    for_each_run(base, first, packed.size(), [&](std::ptrdiff_t run, std::size_t length) {
      copy_bytes(out ? packed.data() : place_at(run), out ? place_at(run) : packed.data(), length);
      packed = packed.subspan(length);
    });
  }

  /// Where one of the packed bytes lies.
  std::ptrdiff_t locate(std::size_t packed_byte) const {
    std::ptrdiff_t found = 0;
    for_each_run(0, packed_byte, 1, [&](std::ptrdiff_t offset, std::size_t /*length*/) { found = offset; });
    return found;
  }

 private:
  /// Copies of `element`, as many as fit before the next part.
  struct Part {
    std::size_t before;
    std::ptrdiff_t offset;
    std::ptrdiff_t stride;
    std::shared_ptr<const TypeMap> element;
  };

  std::size_t bytes_ = 0;
  std::ptrdiff_t start_ = 0;
  std::ptrdiff_t end_ = 0;
  std::vector<Part> parts_;
};

struct Datatype {
  TypeMap repeated(std::ptrdiff_t count) const { return TypeMap{}.add(map, 0, count, extent); }

  TypeMap map;
  std::ptrdiff_t extent = 0;
  /// Whether an array of it has no gaps but padding, such as that of `MPI_DOUBLE_INT`.
  bool plain = false;
};

inline Datatype decode(MPI_Datatype type, const Call& call);

/// How a type was made, and from how many arguments of each kind.
struct TypeEnvelope {
  explicit TypeEnvelope(MPI_Datatype type) noexcept {
#if MPI_VERSION >= 4  // whose older query is a fatal error for a type that was made with large counts
    status = MPI_Type_get_envelope_c(type, &ints, &addresses, &counts, &types, &combiner);
#else
    status = MPI_Type_get_envelope(type, &ints, &addresses, &types, &combiner);
#endif
  }

  bool is_derived() const noexcept { return types != 0 || combiner == MPI_COMBINER_STRUCT; }

  using Number = std::conditional_t<MPI_VERSION >= 4, MPI_Count, int>;
  Number ints = 0;
  Number addresses = 0;
  Number counts = 0;
  Number types = 0;
  int combiner = 0;
  int status = MPI_SUCCESS;
};

/// The arguments of the call that made a derived type.
class TypeContents {
 public:
  TypeContents(MPI_Datatype type, const TypeEnvelope& made, const Call& call) {
    std::vector<int> ints(static_cast<std::size_t>(made.ints));
    std::vector<MPI_Aint> addresses(static_cast<std::size_t>(made.addresses));
    std::vector<MPI_Count> counts(static_cast<std::size_t>(made.counts));
    std::vector<MPI_Datatype> handles(static_cast<std::size_t>(made.types));
#if MPI_VERSION >= 4
    check_mpi(MPI_Type_get_contents_c(type, made.ints, made.addresses, made.counts, made.types, ints.data(),
                                      addresses.data(), counts.data(), handles.data()),
              call);
#else
    check_mpi(MPI_Type_get_contents(type, made.ints, made.addresses, made.types, ints.data(), addresses.data(),
                                    handles.data()),
              call);
#endif
    // Large counts go where the older constructor has the same arguments.
    const int before_counts = made.combiner == MPI_COMBINER_SUBARRAY ? 1 : made.combiner == MPI_COMBINER_DARRAY ? 3 : 0;
    numbers_.assign(ints.begin(), ints.end());
    numbers_.insert(numbers_.begin() + before_counts, counts.begin(), counts.end());
    numbers_.insert(numbers_.end(), addresses.begin(), addresses.end());
    const auto free_handles = gsl::finally([&] { std::ranges::for_each(handles, free_if_derived); });
    for (MPI_Datatype handle : handles) {
      types_.push_back(decode(handle, call));
    }
  }

  const Datatype& old() const noexcept { return types_.front(); }

  TypeMap build(int combiner, const Call& call) const {
    const bool in_elements =
        combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
    const std::ptrdiff_t unit = in_elements ? old().extent : 1;  // of the displacements
    switch (combiner) {
      case MPI_COMBINER_DUP:
      case MPI_COMBINER_RESIZED:
        return old().map;
      case MPI_COMBINER_CONTIGUOUS:
        return old().repeated(numbers_[0]);
      case MPI_COMBINER_VECTOR:
      case MPI_COMBINER_HVECTOR:
        return TypeMap{}.add(old().repeated(numbers_[1]), 0, numbers_[0], numbers_[2] * unit);
      case MPI_COMBINER_INDEXED:
      case MPI_COMBINER_HINDEXED:
      case MPI_COMBINER_STRUCT:
        return blocks(true, unit);
      case MPI_COMBINER_INDEXED_BLOCK:
      case MPI_COMBINER_HINDEXED_BLOCK:
        return blocks(false, unit);
      case MPI_COMBINER_SUBARRAY:
      case MPI_COMBINER_DARRAY:
        return array(combiner == MPI_COMBINER_DARRAY);
      default:
        call.fail(Errc::unsupported, "the datatype's combiner ", combiner, " is unknown");
    }
  }

 private:
  static void free_if_derived(MPI_Datatype type) noexcept {
    if (TypeEnvelope{type}.is_derived()) {
      MPI_Type_free(&type);
    }
  }

  /// The blocks have one length or, if `varying`, one each. Only a struct has a type for each.
  TypeMap blocks(bool varying, std::ptrdiff_t unit) const {
    const auto count = static_cast<std::size_t>(numbers_[0]);
    TypeMap map;
    for (std::size_t index = 0; index < count; ++index) {
      const Datatype& type = types_[types_.size() == 1 ? 0 : index];
      map.add(type.repeated(numbers_[varying ? 1 + index : 1]), numbers_[(varying ? 1 + count : 2) + index] * unit);
    }
    return map;
  }

  /// The number of axes is followed by three lists with a number for each axis, or by four if it is `distributed`, and
  /// then by the order. `axis[list * axes]` is an axis's number in a list.
  TypeMap array(bool distributed) const {
    const std::ptrdiff_t* lists = &numbers_[distributed ? 3 : 1];
    const std::ptrdiff_t axes = lists[-1];
    const bool last_is_fastest = lists[(distributed ? 4 : 3) * axes] == MPI_ORDER_C;
    Datatype row = old();
    for (std::ptrdiff_t step = 0; step < axes; ++step) {
      const std::ptrdiff_t* axis = lists + (last_is_fastest ? axes - 1 - step : step);
      row.map =
          distributed ? deal(row, axis, axes) : TypeMap{}.add(row.repeated(axis[axes]), axis[2 * axes] * row.extent);
      row.extent *= axis[0];
    }
    return row.map;
  }

  /// One axis of a distributed array: blocks are dealt to the processes in turn, whose grid is in row-major order.
  TypeMap deal(const Datatype& row, const std::ptrdiff_t* axis, std::ptrdiff_t axes) const {
    const std::ptrdiff_t length = axis[0];
    const std::ptrdiff_t processes = axis[3 * axes];
    std::ptrdiff_t place = numbers_[1];
    for (const std::ptrdiff_t* later = axis + 1; later != &numbers_[3] + axes; ++later) {
      place /= later[3 * axes];
    }
    std::ptrdiff_t block = axis[axes] == MPI_DISTRIBUTE_CYCLIC ? 1 : (length + processes - 1) / processes;
    if (axis[axes] != MPI_DISTRIBUTE_NONE && axis[2 * axes] != MPI_DISTRIBUTE_DFLT_DARG) {
      block = axis[2 * axes];
    }
    const std::ptrdiff_t first = std::min(place % processes * block, length);
    const std::ptrdiff_t round = processes * block;
    const std::ptrdiff_t whole = length - first >= block ? ((length - first - block) / round) + 1 : 0;
    const std::ptrdiff_t tail = std::min(first + (whole * round), length);
    return TypeMap{}
        .add(row.repeated(block), first * row.extent, whole, round * row.extent)
        .add(row.repeated(length - tail), tail * row.extent);
  }

  std::vector<std::ptrdiff_t> numbers_;
  std::vector<Datatype> types_;
};

inline Datatype decode(MPI_Datatype type, const Call& call) {
  if (type == MPI_DATATYPE_NULL) {
    call.fail(Errc::invalid_argument, "the datatype is MPI_DATATYPE_NULL");
  }
  const TypeEnvelope made{type};
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  check_mpi(made.status, call);
  check_mpi(MPI_Type_get_extent(type, &lower, &extent), call);
  if (made.types != 0) {
    const TypeContents contents{type, made, call};
    const bool repeats = made.combiner == MPI_COMBINER_DUP || made.combiner == MPI_COMBINER_CONTIGUOUS;
    return {contents.build(made.combiner, call), extent, repeats && contents.old().plain};
  }
  if (type == MPI_SHORT_INT) {  // the one predefined type with a hole inside
    return {TypeMap{sizeof(short)}.add(TypeMap{sizeof(int)}, alignof(int)), extent, true};
  }
  int bytes = 0;
  check_mpi(MPI_Type_size(type, &bytes), call);
  return {TypeMap{static_cast<std::size_t>(bytes)}, extent, true};
}

}  // namespace hetero::detail
