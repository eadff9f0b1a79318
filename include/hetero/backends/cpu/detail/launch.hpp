// The host's command for a launch.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/backends/cpu/detail/cooperative.hpp>
#include <hetero/detail/core/launch_arguments.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <memory>
#include <tuple>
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
  template <class From>
  BasicLaunch(const LaunchRequest& request, From&& kernel, const Args&... args)
      : Base{request}, size_{request.range}, kernel_(std::forward<From>(kernel)), args_{args...} {}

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

  template <std::size_t... N>
  HostWork plan([[maybe_unused]] const Host& host, std::index_sequence<N...> /*each*/) const {
    if constexpr (std::same_as<First, Team>) {
      return {.job = kernel_(Team{host.threads}, std::get<N>(args_)...)};
    } else if constexpr (AnyGroup<First> || (AnyOutput<Args> || ...)) {
      using Cooperative = CooperativeJob<Base::inspected, First, Kernel, Args...>;
      return {.job = std::make_unique<Cooperative>(host, size_, kernel_, std::get<N>(args_)...)};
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
};

template <AnyFirst First, class Kernel, class... Args>
using Launch = BasicLaunch<HostLaunch, First, Kernel, Args...>;

}  // namespace hetero::detail::cpu
