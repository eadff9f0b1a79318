// The host's command for a launch.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/detail/launch/arguments.hpp>
#include <hetero/detail/launch/cooperative.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail::cpu {

struct HostLaunch : LaunchCommand {
  static constexpr bool inspected = false;

  using LaunchCommand::LaunchCommand;
  virtual HostWork plan(const Host& host) const = 0;
};

template <std::derived_from<HostLaunch> Base, AnyFirst First, class Kernel, class... Args>
class BasicLaunch : public Base {
 public:
  static constexpr bool cooperates = AnyGroup<First> || (AnyOutput<Args> || ...);
  static constexpr bool takes_scratch = cooperates || std::same_as<First, Team>;

  template <class From>
  BasicLaunch(const LaunchRequest& request, From&& kernel, const Args&... args)
      : Base{request}, size_{request.range}, kernel_(std::forward<From>(kernel)), args_{args...} {
    if constexpr (takes_scratch) {
      job_.threads = request.threads;
      for (std::size_t index = 0; index < sizeof...(Args); ++index) {
        job_.in_scratch[index] = request.arguments[index].in_scratch;
      }
    }
  }

  static ScratchSize scratch_size([[maybe_unused]] const LaunchRequest& request, [[maybe_unused]] const Args&... args) {
    if constexpr (cooperates) {
      return Cooperative::scratch_size(request, args...);
    }
    return {};
  }

  HostWork plan(const Host& host) const final { return plan(host, Each{}); }

  const char* kernel_name() const noexcept final {
    if constexpr (is_source_kernel<Kernel> || std::same_as<First, Team>) {
      return Kernel::name;
    }
    return nullptr;
  }

 protected:
  /// For a checked device, which runs one command at a time.
  std::tuple<Args...>& arguments_to_redirect() const noexcept { return args_; }

 private:
  using Each = std::index_sequence_for<Args...>;
  using Cooperative = CooperativeJob<Base::inspected, First, Kernel, Args...>;

  struct JobOptions {
    std::size_t threads;
    std::array<bool, sizeof...(Args)> in_scratch;
  };

  /// A job's argument, with an offset in scratch memory turned into an address.
  template <std::size_t N>
  decltype(auto) argument([[maybe_unused]] const Host& host) const noexcept {
    using Arg = std::tuple_element_t<N, std::tuple<Args...>>;
    if constexpr (std::is_pointer_v<Arg> && std::is_convertible_v<Arg, const void*>) {
      const Arg given = std::get<N>(args_);
      return job_.in_scratch[N] ? reinterpret_cast<Arg>(host.scratch.data() + address_of(given)) : Arg{given};
    } else {
      return std::as_const(std::get<N>(args_));
    }
  }

  template <std::size_t... N>
  HostWork plan([[maybe_unused]] const Host& host, std::index_sequence<N...> /*each*/) const {
    if constexpr (std::same_as<First, Team>) {
      return {.job = kernel_(Team{}, argument<N>(host)...)};
    } else if constexpr (cooperates) {
      return {.job = std::make_unique<Cooperative>(host, job_.threads, size_, kernel_, argument<N>(host)...)};
    } else {
      return {wide_loop<&BasicLaunch::run<N...>>(*this, this->items)};
    }
  }

  template <std::size_t... N>
  void run(std::size_t begin, std::size_t end) const {
    cpu::run_items<First>(kernel_, size_, begin, end, std::get<N>(args_)...);
  }

  Index3 size_;
  Kernel kernel_;
  mutable std::tuple<Args...> args_;
  [[no_unique_address]] std::conditional_t<takes_scratch, JobOptions, std::false_type> job_{};
};

template <AnyFirst First, class Kernel, class... Args>
using Launch = BasicLaunch<HostLaunch, First, Kernel, Args...>;

}  // namespace hetero::detail::cpu
