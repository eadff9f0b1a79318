// The launch command for one kernel and the types of its arguments.
#pragma once

#include <hetero/detail/launch/arguments.hpp>
#include <hetero/detail/launch/cooperative.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <tuple>

namespace hetero::detail {

template <class Kernel, AnyFirst First>
constexpr const char* name_of() noexcept {
  if constexpr (is_source_kernel<Kernel> || std::same_as<First, Team>) {
    return Kernel::name;
  }
  return nullptr;
}

/// Keeps the kernel, its arguments, and the blocks of the `Ranges` among those. The kernel is compiled for the host
/// only if the list may be `ForHost`.
template <bool ForHost, std::size_t Ranges, AnyFirst First, class Kernel, class... Args>
class LaunchOf final : public LaunchCommand {
  using Cooperative = host_code::CooperativeJob<First, Kernel, Args...>;
  static constexpr bool cooperates = AnyGroup<First> || (AnyOutput<Args> || ...);
  static constexpr bool takes_scratch = cooperates || std::same_as<First, Team>;

 public:
  template <class From>
  LaunchOf(const DevicePort& port, const LaunchRequest& request, std::unique_ptr<PreparedLaunch>& made,
           const Ref<Allocation>& scratch_block, std::array<Ref<Allocation>, Ranges>& blocks, From&& kernel,
           const Args&... args)
      : LaunchCommand{request, std::move(made)},
        kernel_(std::forward<From>(kernel)),
        args_{args...},
        blocks_{std::move(blocks)} {
    if constexpr (takes_scratch) {
      job_ = {scratch_block, {port.threads, port.inspects}, {}};
      for (std::size_t index = 0; index < sizeof...(Args); ++index) {
        job_.in_scratch[index] = request.arguments[index].in_scratch;
      }
    }
  }

  static ScratchSize scratch_size([[maybe_unused]] const DevicePort& port,
                                  [[maybe_unused]] const LaunchRequest& request, const PreparedLaunch* made,
                                  [[maybe_unused]] const Args&... args) {
    if constexpr (cooperates && ForHost) {
      if (port.format == CodeFormat::host) {
        return Cooperative::scratch_size({port.threads, port.inspects}, request, args...);
      }
    }
    return {cooperates && made != nullptr ? made->scratch_bytes : 0};
  }

  Scratch scratch() const noexcept override {
    if constexpr (takes_scratch) {
      return scratch_in(job_.scratch_block);
    }
    return {};
  }

  const char* kernel_name() const noexcept override {
    return prepared && prepared->name != nullptr ? prepared->name : name_of<Kernel, First>();
  }

  HostWork plan([[maybe_unused]] Scratch memory, [[maybe_unused]] host_code::Inspection* inspection) const override {
    if constexpr (ForHost) {
      return plan(memory, inspection, std::index_sequence_for<Args...>{});
    }
    return {};
  }

  void redirect([[maybe_unused]] std::size_t position, [[maybe_unused]] std::byte* data) const noexcept override {
    if constexpr ((SpanParameter<Args> || ...)) {
      const auto move = [&]<class Arg>(Arg& argument, [[maybe_unused]] bool chosen) {
        if constexpr (SpanParameter<Arg>) {
          argument = chosen ? Arg{reinterpret_cast<typename Arg::pointer>(data), argument.size()} : argument;
        }
      };
      std::apply([&](Args&... each) { (move(each, position-- == 0), ...); }, args_);
    }
  }

 private:
  struct JobState {
    Ref<Allocation> scratch_block;
    host_code::Host host;
    std::array<bool, sizeof...(Args)> in_scratch;
  };

  /// A job's argument, with an offset in scratch memory turned into an address.
  template <std::size_t N>
  decltype(auto) argument([[maybe_unused]] Scratch memory) const noexcept {
    using Arg = std::tuple_element_t<N, std::tuple<Args...>>;
    if constexpr (std::is_pointer_v<Arg> && std::is_convertible_v<Arg, const void*>) {
      const Arg given = std::get<N>(args_);
      return job_.in_scratch[N] ? reinterpret_cast<Arg>(memory.data() + address_of(given)) : Arg{given};
    } else {
      return std::as_const(std::get<N>(args_));
    }
  }

  template <std::size_t... N>
  HostWork plan([[maybe_unused]] Scratch memory, [[maybe_unused]] host_code::Inspection* inspection,
                std::index_sequence<N...> /*each*/) const {
    if constexpr (std::same_as<First, Team>) {
      return {.job = kernel_(Team{}, argument<N>(memory)...)};
    } else if constexpr (cooperates) {
      return {.job =
                  std::make_unique<Cooperative>(job_.host, memory, inspection, range, kernel_, argument<N>(memory)...)};
    } else {
      return {wide_loop<&LaunchOf::run<N...>>(*this, items())};
    }
  }

  template <std::size_t... N>
  void run(std::size_t begin, std::size_t end) const {
    host_code::run_items<First>(kernel_, range, begin, end, std::get<N>(args_)...);
  }

  Kernel kernel_;
  mutable std::tuple<Args...> args_;
  std::array<Ref<Allocation>, Ranges> blocks_;
  [[no_unique_address]] std::conditional_t<takes_scratch, JobState, std::false_type> job_{};
};

}  // namespace hetero::detail
