// The kernels that hetero::algorithm builds for GPUs, so that a file which the kernel compiler does not build can
// launch them.
#pragma once

#include <hetero/algorithm/detail/gpu_scan.hpp>
#include <hetero/algorithm/detail/gpu_sort.hpp>
#include <hetero/algorithm/detail/keep.hpp>
#include <hetero/algorithm/detail/reduce_tiles.hpp>
#include <hetero/algorithm/detail/sequence.hpp>
#include <hetero/kernel/define.hpp>

namespace hetero::detail::algorithm {

/// Copies a count, which an algorithm may then overwrite.
struct CheckCount : Kernel<Side::any> {
  static constexpr const char* name = "check_count";

  void operator()(const Tile& group, Index capacity, const Index* count, Index* copy) const {
    group.once([&] { *copy = checked_count(*count, capacity); });
  }
};

namespace {  // NOLINT(misc-anonymous-namespace-in-header): as `HETERO_KERNEL` has one

template <class Body, class Params>
struct Runner;

template <class Body, class First, class... Params>
struct Runner<Body, Types<First, Index, Params...>> {
  static void hetero_run(typename Body::Tile group, Index most, const Index* count, Params... params) {
    Body{}(group, size_in(most, count), params...);
  }
};

/// What `HETERO_KERNEL` would make of a kernel that has no state.
template <class Body>
struct Listed : Runner<Body, ParametersOf<Body>> {
  static constexpr const char* hetero_name = Body::name;
  static constexpr std::uint64_t hetero_file = 0;
  static constexpr const char* hetero_source = __FILE__;

  /// A listing is known by its first name.
  static void hetero_note_launch() noexcept {
    asm(".pushsection hetero_launched, \"aR\"\n.asciz \"check_count\"\n.popsection");
  }
};

}  // namespace

template <template <class...> class List, class... T>
using PrebuiltFor = List<
    Listed<CheckCount>, Listed<ReduceTiles<const T*, T, Add>>..., Listed<SumTiles<T>>...,
    Listed<ScanTiles<const T*, T, Add>>..., Listed<RunTiles<const std::uint32_t*, std::uint32_t, const T*, T, Add>>...,
    Listed<RunTiles<const std::uint64_t*, std::uint64_t, const T*, T, Add>>...,
    Listed<SelectTiles<const Byte*, Byte, Flagged>>, Listed<SelectTiles<const std::uint32_t*, std::uint32_t, Flagged>>,
    Listed<SelectTiles<const std::uint64_t*, std::uint64_t, Flagged>>, Listed<CountDigits<std::uint32_t>>,
    Listed<CountDigits<std::uint64_t>>, Listed<MoveByDigit<std::uint32_t>>, Listed<MoveByDigit<std::uint64_t>>>;

template <template <class...> class List>
using Prebuilt = PrebuiltFor<List, std::uint32_t, std::uint64_t, float, double>;

template <class... All>
struct Among {
  template <class One>
  static constexpr bool has = OneOf<One, All...>;
};

template <class Body>
concept IsPrebuilt = Prebuilt<Among>::has<Listed<Body>>;

HETERO_DETAIL_EMIT(prebuilt, algorithm::Prebuilt<Listing>)

}  // namespace hetero::detail::algorithm
