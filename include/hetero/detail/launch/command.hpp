// The launch command for one kernel and the types of its arguments.
#pragma once

#include <hetero/detail/launch/arguments.hpp>
#include <hetero/detail/launch/code_for.hpp>
#include <tuple>

namespace hetero::detail {

/// Keeps the kernel, its arguments, and up to `Blocks` blocks that those use. The kernel is compiled for the host only
/// if the list may be `ForHost`.
template <bool ForHost, bool Counted, std::size_t Blocks, AnyFirst First, class Kernel, class... Args>
class LaunchOf final : public LaunchCommand {
  using Cooperative = host_code::CooperativeJob<First, Kernel, Args...>;
  static constexpr bool cooperates = Cooperates<First, Args...>;
  static constexpr bool takes_scratch = cooperates || Counted || std::same_as<First, Team>;

 public:
  template <class From>
  LaunchOf(const DevicePort& port, const LaunchRequest& request, std::unique_ptr<PreparedLaunch>& made,
           const Ref<Allocation>& scratch_block, std::array<Ref<Allocation>, Blocks>& blocks, const ChosenLoops& loops,
           From&& kernel, const Args&... args)
      : LaunchCommand{request, std::move(made)},
        own_{Kernel(std::forward<From>(kernel)), std::tuple<Args...>{args...}, request.range},
        blocks_{std::move(blocks)} {
    if constexpr (takes_scratch) {
      job_ = {scratch_block, {port.threads, port.inspects, loops}, request.count, {}};
      for (std::size_t index = 0; index < sizeof...(Args); ++index) {
        job_.in_scratch[index] = request.arguments[index].in_scratch;
      }
    } else if constexpr (ForHost) {
      job_ = loops;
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
    return {takes_scratch && made != nullptr ? made->scratch_bytes : 0};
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
      std::apply([&](Args&... each) { (move(each, position-- == 0), ...); }, own_.args);
    }
  }

 private:
  struct JobState {
    Ref<Allocation> scratch_block;
    host_code::Host host;
    const Index* count;
    std::array<bool, sizeof...(Args)> in_scratch;
  };

  /// A job's argument, with an offset in scratch memory turned into an address.
  template <std::size_t N>
  decltype(auto) argument([[maybe_unused]] Scratch memory) const noexcept {
    using Arg = std::tuple_element_t<N, std::tuple<Args...>>;
    if constexpr (std::is_pointer_v<Arg> && std::is_convertible_v<Arg, const void*>) {
      const Arg given = std::get<N>(own_.args);
      return job_.in_scratch[N] ? reinterpret_cast<Arg>(memory.data() + address_of(given)) : Arg{given};
    } else {
      return std::as_const(std::get<N>(own_.args));
    }
  }

  template <std::size_t... N>
  HostWork plan([[maybe_unused]] Scratch memory, [[maybe_unused]] host_code::Inspection* inspection,
                std::index_sequence<N...> /*each*/) const {
    if constexpr (std::same_as<First, Team>) {
      return {.job = own_.kernel(Team{}, argument<N>(memory)...)};
    } else if constexpr (takes_scratch) {
      const Index3 size = Counted ? Index3{checked_count(*job_.count, range.x), 1, 1} : range;
      if constexpr (cooperates) {
        return {.job = std::make_unique<Cooperative>(job_.host, memory, inspection, size, own_.kernel,
                                                     argument<N>(memory)...)};
      } else {
        const ChosenLoops& loops = job_.host.loops;
        return {{loops.items, &own_, size.x, loops.grain, loops.unflushed}};
      }
    } else {
      return {{job_.items, &own_, items(), job_.grain, job_.unflushed}};
    }
  }

  /// A job of another kind refers to its kernel and its arguments.
  host_code::PlainJob<std::conditional_t<AnyIndex<First>, First, Index>, Kernel, Args...> own_;
  std::array<Ref<Allocation>, Blocks> blocks_;
  std::conditional_t<takes_scratch, JobState, ChosenLoops> job_{};
};

}  // namespace hetero::detail
