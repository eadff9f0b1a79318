// Comes before a header that was given to `hetero_add_kernels`, and makes each `HETERO_KERNEL` there list its code.
#pragma once

#include <hetero/detail/launch/code_for.hpp>
#include <hetero/kernel/define.hpp>

#if defined(HETERO_DETAIL_KERNELC)

namespace hetero::detail {

// Without loops here, each launch has those of its own file, and none is counted.
#if defined(HETERO_DETAIL_NO_LOOPS)
constexpr bool lists_loops = false;
#else
constexpr bool lists_loops = true;
#endif

template <class Body, class Item, class... Params>
constexpr ListedKernel listed(const SourceKernel<Body, void(Item, Params...)>& kernel) noexcept {
  using Kernel = SourceKernel<Body>;
  using First = std::remove_cvref_t<Item>;
  const KernelCode* (*counted)() = nullptr;
  if constexpr (lists_loops && std::same_as<typename ItemTraits<First>::Position, Index>) {
    counted = compiled_code<true, true, true, First, Kernel, Carried<Params>...>;
  }
  return {kernel.name,
          kernel.source,
          mangled_name<typename Kernel::Entry>,
          compiled_code<lists_loops, true, false, First, Kernel, Carried<Params>...>,
          counted,
          {layouts_of<Carried<Params>...>.data(), sizeof...(Params)}};
}

template <class... Bodies>
struct Listing {
  static constexpr std::array kernels{listed(SourceKernel<Bodies>{})...};
};

template <template <class> class Body, class... Types>
using TemplateListing = Listing<Body<Types>...>;

}  // namespace hetero::detail

#undef HETERO_DETAIL_EMIT
#define HETERO_DETAIL_EMIT(name, ...)                                                                                  \
  namespace hetero_kernel_##name {                                                                                     \
    [[gnu::used, gnu::retain,                                                                                          \
      gnu::section("hetero_listed")]] static constexpr ::hetero::detail::ConstantArray<::hetero::detail::ListedKernel> \
        hetero_listed{::hetero::detail::__VA_ARGS__::kernels.data(), ::hetero::detail::__VA_ARGS__::kernels.size()};   \
  }

#endif
