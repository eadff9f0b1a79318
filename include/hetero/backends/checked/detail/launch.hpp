// A launch that knows which bytes its kernel may read and write.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/backends/cpu/detail/launch.hpp>
#include <initializer_list>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail::checked {

/// One that is not a pointer has no `data`.
struct KernelArgument {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  bool writes = false;
  /// It is declared to be shared, or is a pointer of unknown extent.
  bool unchecked = false;
  bool span = false;
  /// The library writes it, for a reducer or an algorithm.
  bool combined = false;
  /// It is all that the host may use of its block.
  bool alone = false;
  std::size_t element = 1;
  /// The widest that a single number in an element may be taken to be.
  std::size_t scalar = 1;
};

struct DescribedLaunch : cpu::HostLaunch {
  static constexpr bool inspected = true;

  using HostLaunch::HostLaunch;

  /// Makes the span at `position` view `data` instead.
  virtual void redirect(std::size_t position, std::byte* data) const noexcept = 0;

  std::span<const KernelArgument> arguments;
  bool captures = false;
  bool has_groups = false;
};

/// Throws if one of `pointers`, which has an entry for each argument, is to pageable memory. Returns `request`.
const LaunchRequest& refuse_pageable(const LaunchRequest& request, std::initializer_list<const std::byte*> pointers);

template <class T>
concept DataPointer = std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

/// Its parameters have fixed types. Trying others on a generic lambda would compile its body with them.
template <class Kernel>
concept FixedSignature = std::is_pointer_v<Kernel> || requires { &Kernel::operator(); };

template <AnyFirst Item, class Kernel, class... Args>
class Launch : public cpu::BasicLaunch<DescribedLaunch, Item, Kernel, Args...> {
 public:
  template <class From>
  Launch(const LaunchRequest& request, From&& kernel, const Args&... args)
      : Launch::BasicLaunch{refuse_pageable(request, {data_of(args)...}), std::forward<From>(kernel), args...},
        described_{describe(request.arguments, std::index_sequence_for<Args...>{}, args...)} {
    this->arguments = described_;
    this->has_groups = AnyGroup<Item>;
    this->captures = std::is_class_v<Kernel> && !std::is_empty_v<Kernel>;
  }

  void redirect([[maybe_unused]] std::size_t position, [[maybe_unused]] std::byte* data) const noexcept final {
    [[maybe_unused]] const auto move = [&]<class Arg>(Arg& argument) {
      if constexpr (SpanParameter<Arg>) {
        argument = {reinterpret_cast<typename Arg::pointer>(data), argument.size()};
      }
    };
    std::apply([&](Args&... each) { ((position-- == 0 ? move(each) : void()), ...); }, this->arguments_to_redirect());
  }

 private:
  using Arguments = std::array<KernelArgument, sizeof...(Args)>;

  template <class Arg>
  static std::byte* data_of([[maybe_unused]] const Arg& argument) noexcept {
    if constexpr (SizedParameter<Arg>) {
      return data_of(argument.data());
    } else if constexpr (DataPointer<Arg>) {
      return static_cast<std::byte*>(const_cast<void*>(static_cast<const volatile void*>(argument)));
    }
    return nullptr;
  }

  template <std::size_t... N>
  static Arguments describe([[maybe_unused]] std::span<const ArgumentExtent> extents,
                            [[maybe_unused]] std::index_sequence<N...> each, const Args&... args) noexcept {
    return {describe(args, extents[N], writes<N, Args>(each))...};
  }

  template <class Arg>
  static KernelArgument describe(const Arg& argument, const ArgumentExtent& extent, bool written) noexcept {
    if (extent.in_scratch) {
      return {};  // no other work can meet it there
    }
    constexpr ParameterLayout layout =
        layout_of<std::conditional_t<SizedParameter<Arg> || DataPointer<Arg>, Arg, char>>();
    const Allocation* block = extent.block;
    return {.data = data_of(argument),
            .bytes = extent.bytes,
            .writes = written,
            .unchecked = extent.unchecked || (DataPointer<Arg> && !extent.range),
            .span = SpanParameter<Arg>,
            .combined = AnyOutput<Arg> || std::same_as<Item, Team>,
            .alone = block != nullptr && block->bytes != 0 &&
                     (block->kind == MemoryKind::device || block->bytes == extent.bytes),
            .element = std::max<std::size_t>(layout.bytes, 1),
            .scalar = std::min<std::size_t>(layout.alignment, layout.kind == ParameterLayout::Kind::other ? 4 : 8)};
  }

  /// Whether argument `Which` points to mutable memory, and the kernel does not take that as const.
  template <std::size_t Which, class Arg, std::size_t... N>
  static constexpr bool writes(std::index_sequence<N...> /*each*/) noexcept {
    using Element = std::remove_pointer_t<Arg>;
    if constexpr (SpanParameter<Arg>) {
      return !only_reads<Kernel, Which + 1>;
    } else if constexpr (DataPointer<Arg> && FixedSignature<Kernel>) {
      return !std::invocable<const Kernel&, Item,
                             std::conditional_t<N == Which, const Element* const&, const Args&>...>;
    }
    return AnyOutput<Arg> || (DataPointer<Arg> && !std::is_const_v<Element>);
  }

  Arguments described_;
};

}  // namespace hetero::detail::checked
