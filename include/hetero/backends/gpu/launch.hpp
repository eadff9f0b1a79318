// A GPU's launch commands, and the one for a `HETERO_KERNEL`: finding its module, and packing its arguments.
#pragma once

#include <cxxabi.h>
#include <algorithm>
#include <array>
#include <bitset>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/kernel/detail/embedded.hpp>
#include <hetero/kernel/detail/report.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace hetero::detail::gpu {

class EntryPoint;
class Stream;

struct Launch : LaunchCommand {
  using LaunchCommand::LaunchCommand;
  /// `report` is null unless it `reports`.
  virtual void append_to(Stream& stream, Scratch scratch, Report* report, const Call& call) const = 0;

  /// Whether the kernel may print or fail, and so needs a `Report` in device memory.
  bool reports = false;
};

template <std::default_initializable T>
const std::type_info& type_of() {
#if defined(__cpp_rtti)
  return typeid(T);
#else
  try {
    throw T{};  // a thrown type is described even without RTTI
  } catch (...) {
    return *abi::__cxa_current_exception_type();
  }
#endif
}

/// `key` is the mangled name of the kernel's `KernelEntry`. Each shared library has its own `modules`, so the caller's
/// header code passes them. `layouts` are the host's.
const EmbeddedModule& find_module(std::span<const EmbeddedModule* const> modules, CodeFormat format,
                                  std::string_view key, std::span<const std::uint64_t> layouts, const char* name,
                                  const Call& call);

template <std::uint64_t... Codes>
struct Layouts {
  static constexpr std::array<std::uint64_t, sizeof...(Codes)> codes{Codes...};
  static constexpr std::size_t pointers = (std::size_t{0} + ... + (ParameterLayout::decode(Codes).pointer ? 1 : 0));
};

/// What the host must know of a kernel that takes a group or a reducer.
struct Cooperation {
  bool has_groups = false;
  std::size_t record_bytes = 0;
  /// Of its largest histogram.
  std::size_t most_bins = 0;
  /// Which of its pointers are offsets in scratch memory.
  std::bitset<max_argument_words> in_scratch = {};
};

/// All of a `SourceLaunch` that does not depend on its kernel's type.
class SourceLaunchBase : public Launch {
 protected:
  /// A histogram whose own memory is out of the reach of atomics counts in scratch memory, and is copied from there.
  struct StagedBins {
    std::size_t offset;
    std::size_t bytes;
    void* result;
  };

  SourceLaunchBase(const LaunchRequest& request, const EmbeddedModule& module, const char* name);

  static CodeFormat format_for(const LaunchRequest& request) noexcept;
  /// `writes` is false if the parameter's type rules out the kernel's own atomics on that memory.
  void check_pointer(const LaunchRequest& request, std::size_t index, const void* pointer, bool writes) const;
  /// The scratch memory that the histogram at `index` is staged in, or 0.
  static std::size_t staged_bytes(const LaunchRequest& request, std::size_t index, const void* bins);
  /// `cooperation` is null for a kernel of plain items.
  void append_packed(Stream& stream, std::span<const Word> values, std::span<const void* const> pointers,
                     const Cooperation* cooperation, Scratch scratch, Report* report, const Call& call) const;

  std::vector<StagedBins> staged_bins_;

 private:
  std::shared_ptr<const EntryPoint> entry_;
  Index3 range_;
  const bool* atomic_targets_;
};

template <class Kernel>
class SourceLaunch : public SourceLaunchBase {
 public:
  static constexpr bool takes_scratch = Kernel::cooperates;

  /// For the records of its tiles, and after those its staged bins.
  template <class... Args>
  static ScratchSize scratch_size(const LaunchRequest& request, const Args&... args) {
    std::size_t bytes = records_bytes<Args...>(request);
    std::size_t index = 0;
    [[maybe_unused]] const auto add = [&]<class A>([[maybe_unused]] const A& argument) {
      if constexpr (BinsOutput<A>) {
        bytes = checked_sum(bytes, staged_bytes(request, index, argument.data()), request.call);
      }
      ++index;
    };
    (add(args), ...);
    return {bytes};
  }

  template <class... Args>
  SourceLaunch(const LaunchRequest& request, const Kernel& /*kernel*/, const Args&... args)
      : SourceLaunchBase{request, module(request), Kernel::name} {
    [[maybe_unused]] Cooperation found{.has_groups = Kernel::has_groups};
    Word* next_value = values_.data();
    const void** next_pointer = pointers_.data();
    std::size_t index = 0;
    [[maybe_unused]] std::size_t scratch_end = (BinsOutput<Args> || ...) ? records_bytes<Args...>(request) : 0;
    const auto pack_pointer = [&]<class T>(T* pointer, bool of_reducer) {
      *next_pointer = const_cast<const void*>(static_cast<const volatile void*>(pointer));
      if (request.arguments[index].in_scratch) {
        found.in_scratch[static_cast<std::size_t>(next_pointer - pointers_.data())] = true;
      } else {
        check_pointer(request, index, *next_pointer, !std::is_const_v<T> && !of_reducer);
      }
      ++next_pointer;
    };
    const auto pack = [&]<class P>(const P& value) {
      if constexpr (std::is_pointer_v<P>) {
        pack_pointer(value, false);
      } else if constexpr (SizedParameter<P>) {
        pack_pointer(value.data(), AnyOutput<P>);
        *next_value++ = value.size();
      } else {
        std::memcpy(next_value, std::addressof(value), sizeof value);
        next_value += words_of<P>;
      }
      if constexpr (AnyOutput<P>) {
        found.record_bytes += record_bytes<P>;
        found.most_bins = std::max(found.most_bins, BinsOutput<P> ? value.size() : 0);
      }
      if constexpr (BinsOutput<P>) {
        if (const std::size_t bytes = staged_bytes(request, index, value.data()); bytes != 0) {
          staged_bins_.push_back({scratch_end, value.size() * sizeof(*value.data()), value.data()});
          found.in_scratch[static_cast<std::size_t>(next_pointer - 1 - pointers_.data())] = true;
          // NOLINTNEXTLINE(performance-no-int-to-ptr): each run adds the address
          next_pointer[-1] = reinterpret_cast<const void*>(std::exchange(scratch_end, scratch_end + bytes));
        }
      }
      ++index;
    };
    Kernel::convert(pack, args...);
    if constexpr (Kernel::cooperates) {
      cooperation_ = found;
    }
  }

  const char* kernel_name() const noexcept final { return Kernel::name; }
  void append_to(Stream& stream, Scratch scratch, Report* report, const Call& call) const final {
    if constexpr (Kernel::cooperates) {
      append_packed(stream, std::span{values_}.first(words), pointers_, &cooperation_, scratch, report, call);
    } else {
      append_packed(stream, values_, pointers_, nullptr, scratch, report, call);
    }
  }

 private:
  using Parameters = typename Kernel::template Layouts<Layouts>;

  template <class... Args>
  static std::size_t records_bytes(const LaunchRequest& request) {
    constexpr auto record = (std::size_t{0} + ... + record_bytes<Args>);
    const Index tiles = Kernel::has_groups ? request.items : tiles_for(request.items);
    checked_product(tiles, 2 * record, request.call);  // which is more than the records
    return records_for(tiles) * record;
  }

  static const EmbeddedModule& module(const LaunchRequest& request) {
    Kernel::note_launch();
    const auto find = [&](CodeFormat format) -> const EmbeddedModule& {
      return find_module({EmbeddedModules::begin(), EmbeddedModules::end()}, format,
                         type_of<typename Kernel::Entry>().name(), Parameters::codes, Kernel::name, request.call);
    };
    if (format_for(request) == CodeFormat::spirv) {
      static const EmbeddedModule& spirv = find(CodeFormat::spirv);
      return spirv;
    }
    static const EmbeddedModule& ptx = find(CodeFormat::ptx);
    return ptx;
  }

  static constexpr std::size_t words = Kernel::words - Parameters::pointers;

  std::array<Word, words != 0 ? words : 1> values_{};
  std::array<const void*, Parameters::pointers> pointers_{};
  [[no_unique_address]] std::conditional_t<Kernel::cooperates, Cooperation, std::bool_constant<false>> cooperation_{};
};

}  // namespace hetero::detail::gpu
