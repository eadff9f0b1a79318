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
  /// What a parameter's type says of atomics on its memory.
  enum class Use { no_atomics, any, bins };

  SourceLaunchBase(const LaunchRequest& request, const EmbeddedModule& module, const char* name);

  static CodeFormat format_for(const LaunchRequest& request) noexcept;
  /// Checks the argument at `index`, and returns the pointer that the kernel is to be given.
  const void* take_pointer(const LaunchRequest& request, std::size_t index, const void* pointer, Use use);
  /// `cooperation` is null for a kernel of plain items.
  void append_packed(Stream& stream, std::span<const Word> values, std::span<const void* const> pointers,
                     const Cooperation* cooperation, Scratch scratch, Report* report, const Call& call) const;

 private:
  /// Device memory in which a histogram counts, as its own is out of the reach of atomics.
  struct StagedBins {
    OwnedBlock block;
    void* result;
  };

  std::shared_ptr<const EntryPoint> entry_;
  Index3 range_;
  const bool* atomic_targets_;
  std::vector<StagedBins> staged_bins_;
};

template <class Kernel>
class SourceLaunch : public SourceLaunchBase {
 public:
  static constexpr bool takes_scratch = Kernel::cooperates;

  /// For the records of its tiles.
  template <class... Args>
  static ScratchSize scratch_size(const LaunchRequest& request, const Args&... /*args*/) {
    constexpr auto record = (std::size_t{0} + ... + record_bytes<Args>);
    const Index tiles = Kernel::has_groups ? request.items : tiles_for(request.items);
    checked_product(tiles, 2 * record, request.call);  // which is more than the records
    return {records_for(tiles) * record};
  }

  template <class... Args>
  SourceLaunch(const LaunchRequest& request, const Kernel& /*kernel*/, const Args&... args)
      : SourceLaunchBase{request, module(request), Kernel::name} {
    [[maybe_unused]] Cooperation found{.has_groups = Kernel::has_groups};
    Word* next_value = values_.data();
    const void** next_pointer = pointers_.data();
    std::size_t index = 0;
    const auto pack_pointer = [&]<class T>(T* pointer, Use use) {
      const void* address = const_cast<const void*>(static_cast<const volatile void*>(pointer));
      if (request.arguments[index].in_scratch) {
        found.in_scratch[static_cast<std::size_t>(next_pointer - pointers_.data())] = true;
      } else {
        address = take_pointer(request, index, address, std::is_const_v<T> ? Use::no_atomics : use);
      }
      *next_pointer++ = address;
    };
    const auto pack = [&]<class P>(const P& value) {
      if constexpr (std::is_pointer_v<P>) {
        pack_pointer(value, Use::any);
      } else if constexpr (SizedParameter<P>) {
        pack_pointer(value.data(), BinsOutput<P> ? Use::bins : AnyOutput<P> ? Use::no_atomics : Use::any);
        *next_value++ = value.size();
      } else {
        std::memcpy(next_value, std::addressof(value), sizeof value);
        next_value += words_of<P>;
      }
      if constexpr (AnyOutput<P>) {
        found.record_bytes += record_bytes<P>;
        found.most_bins = std::max(found.most_bins, BinsOutput<P> ? value.size() : 0);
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
