// A launch that knows which bytes its kernel may read and write.
#pragma once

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
  /// The size of an element, if it is a span.
  std::size_t span_element = 0;
};

struct DescribedLaunch : cpu::HostLaunch {
  using HostLaunch::HostLaunch;

  /// Makes the span at `position` view `data` instead.
  virtual void redirect(std::size_t position, std::byte* data) const noexcept = 0;

  std::span<const KernelArgument> arguments;
  bool captures = false;
};

/// Throws if one of `pointers`, which has an entry for each argument, is to pageable memory. Returns `request`.
const LaunchRequest& refuse_pageable(const LaunchRequest& request, std::initializer_list<const std::byte*> pointers);

template <class T>
concept DataPointer = std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

template <class T>
inline constexpr std::size_t span_element = 0;
template <class T>
inline constexpr std::size_t span_element<std::span<T>> = sizeof(T);

/// Its parameters have fixed types. Trying others on a generic lambda would compile its body with them.
template <class Kernel>
concept FixedSignature = std::is_pointer_v<Kernel> || requires { &Kernel::operator(); };

template <AnyIndex Item, class Kernel, class... Args>
class Launch : public cpu::BasicLaunch<DescribedLaunch, Item, Kernel, Args...> {
 public:
  template <class From>
  Launch(const LaunchRequest& request, From&& kernel, const Args&... args)
      : Launch::BasicLaunch{refuse_pageable(request, {data_of(args)...}), std::forward<From>(kernel), args...},
        described_{describe(request.arguments, std::index_sequence_for<Args...>{}, args...)} {
    this->arguments = described_;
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
    if constexpr (SpanParameter<Arg>) {
      return data_of(argument.data());
    } else if constexpr (DataPointer<Arg>) {
      return static_cast<std::byte*>(const_cast<void*>(static_cast<const volatile void*>(argument)));
    }
    return nullptr;
  }

  template <std::size_t... N>
  static Arguments describe([[maybe_unused]] std::span<const ArgumentExtent> extents,
                            [[maybe_unused]] std::index_sequence<N...> each, const Args&... args) noexcept {
    return {KernelArgument{data_of(args), extents[N].bytes, writes<N, Args>(each),
                           extents[N].unchecked || (DataPointer<Args> && !extents[N].range), span_element<Args>}...};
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
    return DataPointer<Arg> && !std::is_const_v<Element>;
  }

  Arguments described_;
};

}  // namespace hetero::detail::checked
