// Gets a kernel's code: from the kernel compiler if that builds this file, and otherwise from the binary's listing.
#pragma once

#include <cxxabi.h>
#include <hetero/detail/launch/arguments.hpp>
#include <hetero/detail/launch/cooperative.hpp>
#include <hetero/kernel/detail/entry.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <string_view>
#include <typeinfo>

namespace hetero::detail {

template <class First, class Kernel, class... Args>
using JobOf = std::conditional_t<Cooperates<First, Args...>, host_code::CooperativeJob<First, Kernel, Args...>,
                                 host_code::PlainJob<typename ItemTraits<First>::Position, Kernel, Args...>>;

template <class Kernel, class First>
constexpr const char* name_of() noexcept {
  if constexpr (is_source_kernel<Kernel> || std::same_as<First, Team>) {
    return Kernel::name;
  } else if constexpr (requires { Kernel::hetero_name; }) {
    return Kernel::hetero_name;
  }
  return nullptr;
}

template <std::default_initializable T>
const char* mangled_name() {
#if defined(__cpp_rtti)
  return typeid(T).name();
#else
  try {
    throw T{};  // a thrown type is described even without RTTI
  } catch (...) {
    return abi::__cxa_current_exception_type()->name();
  }
#endif
}

template <class... Args>
inline constexpr std::array<std::uint64_t, sizeof...(Args)> layouts_of{layout_of<Args>().code()...};

/// What a listing has for one key.
struct ListedMatch {
  const ListedKernel* kernel = nullptr;
  /// Two files of one name define it, each in an unnamed namespace.
  bool ambiguous = false;
};

/// Two compilers may reach one file by different paths. These are compared from the end, until one is used up or goes
/// up.
[[gnu::cold]] inline bool may_be_one_file(std::string_view one, std::string_view other) {
  // NOLINTNEXTLINE(modernize-use-ranges): that needs <ranges>, which is slow to compile
  const auto [left, right] = std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend());
  return left == one.rend() || right == other.rend() || *left == '.' || *right == '.';
}

[[gnu::cold]] inline ListedMatch find_listed(KernelListing listing, std::string_view key, const char* source) {
  // `HETERO_KERNEL` adds one unnamed namespace, so a second in the name is the user's.
  const bool unnamed = key.find("_GLOBAL__N") != key.rfind("_GLOBAL__N");
  ListedMatch match;
  for (const ConstantArray<ListedKernel>& of_one_name : listing) {
    for (const ListedKernel& one : of_one_name.all()) {
      if (one.key() == key && (!unnamed || may_be_one_file(one.source, source))) {
        match.ambiguous |= unnamed && match.kernel != nullptr && match.kernel->code()->digest != one.code()->digest;
        match.kernel = &one;
      }
    }
  }
  return match;
}

/// Null unless one kernel is listed under `key`, and its parameters have `layouts`.
[[gnu::cold]] inline const KernelCode* listed_code(KernelListing listing, std::string_view key, const char* source,
                                                   std::span<const std::uint64_t> layouts, bool counted) {
  const auto [kernel, ambiguous] = find_listed(listing, key, source);
  const auto agree = [](std::uint64_t ours, std::uint64_t theirs) {
    return ParameterLayout::decode(ours).agrees_with(ParameterLayout::decode(theirs));
  };
  const bool usable = kernel != nullptr && !ambiguous &&
                      std::equal(layouts.begin(), layouts.end(), kernel->layouts.data,
                                 kernel->layouts.data + kernel->layouts.size, agree);
  const auto code = !usable ? nullptr : counted ? kernel->counted_code : kernel->code;
  return code != nullptr ? code() : nullptr;
}

#if defined(HETERO_DETAIL_KERNELC)

/// The kernel compiler replaces each call with the address of the code; see tools/kernelc/requests.hpp.
const KernelCode* compile(const char* name, void (*entry)(), void (*shapes)(), bool copyable, std::size_t local_bytes,
                          bool for_gpu, LoopBody items, LoopBody rest) noexcept asm("hetero.compile");

template <bool Wanted, class Job>
consteval HostLoops compiled_loops() noexcept {
  if constexpr (Wanted) {
    return {{MemberLoop<&Job::template run_items<true>, Job>::plain}, loops_of<Job>().rest, 1};
  }
  return {};
}

/// Null if a device cannot run the kernel. `ForGpu` makes that an error of the build.
template <bool ForHost, bool ForGpu, bool Counted, class First, class Kernel, class... Args>
const KernelCode* compiled_code() {
  using Entry = GpuEntry<Counted, First, Kernel, Args...>;
  using Job = JobOf<First, Kernel, Args...>;
  constexpr const char* name = name_of<Kernel, First>();
  constexpr LoopBody items = compiled_loops<ForHost, Job>().items[0];
  constexpr LoopBody rest = compiled_loops<ForHost, Job>().rest;
  return compile(name, reinterpret_cast<void (*)()>(Entry::run), reinterpret_cast<void (*)()>(Entry::shapes),
                 CopiedAsBytes<Kernel>, Entry::local_bytes, ForGpu, items, rest);
}

#endif

/// Null if the kernel has only the code that this file's own compiler makes of it, for the host.
template <class Internals, bool Counted, class First, class Kernel, class... Args>
const KernelCode* code_for() {
#if defined(HETERO_DETAIL_KERNELC)
  if constexpr (Internals::gpu_kernels) {
    Embedded::note<Embedded::compiled>();
  }
  return compiled_code<Internals::host_kernels, Internals::gpu_kernels, Counted, First, Kernel, Args...>();
#else
  if constexpr (is_source_kernel<Kernel>) {
    if constexpr (Internals::gpu_kernels) {
      Kernel::note_launch();
    }
    static const KernelCode* const code = listed_code(Embedded::listing(), mangled_name<typename Kernel::Entry>(),
                                                      Kernel::source, layouts_of<Args...>, Counted);
    return code;
  } else if constexpr (Internals::gpu_kernels) {
    Embedded::note<Embedded::lambda_for(Internals::entry.format)>();
  }
  return nullptr;
#endif
}

}  // namespace hetero::detail
