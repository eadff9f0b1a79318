// Opens the one of several backends that an option, the environment or the machine calls for.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/dispatch_options.hpp>
#include <hetero/core/manager.hpp>
#include <hetero/kernel/embedded.hpp>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail {

template <Backend B>
struct Choice {
  std::string_view name;
  /// Whether it is taken unasked, if its first device is a GPU.
  bool automatic = false;
};

/// A backend that the program was built without.
struct Absent {
  std::string_view name;
  std::string_view remedy;
};

template <Backend B>
Manager<B> open_backend(const DispatchOptions& given, const Site& site) {
  typename B::Options options;
  if constexpr (requires { options.devices; }) {
    options.devices = given.devices;
  }
  options.memory_limit = given.memory_limit;
  options.cache_limit = given.cache_limit;
  options.workers = given.workers;
  options.on_failure = given.on_failure;
  options.trace = given.trace;
  return Manager<B>{options, site};
}

/// What the caller of `dispatch` wants.
class Request {
 public:
  Request(const DispatchOptions& options, Site site) noexcept : options_{options}, call_{"dispatch", site} {}

  /// The Manager, if this is the backend to use.
  template <Backend B>
  std::optional<Manager<B>> open(const Choice<B>& choice) const {
    if (names(choice.name)) {
      return open_backend<B>(options_, call_.site);
    }
    if (!choice.automatic || !names("") || (!InternalsOf<B>::host_kernels && EmbeddedModules::tools_were_missing())) {
      return std::nullopt;
    }
    try {
      auto manager = open_backend<B>(options_, call_.site);
      return manager.device(0).properties().type == DeviceType::gpu ? std::optional{std::move(manager)} : std::nullopt;
    } catch (const Error& error) {
      if (error.code() != Errc::no_device) {
        throw;
      }
      return std::nullopt;
    }
  }

  void refuse_if_named(const Absent& choice) const;

  /// For when no backend was taken.
  template <Backend Fallback>
  Manager<Fallback> open_fallback(std::initializer_list<std::string_view> valid_names) const {
    refuse_any_name(valid_names);
    return open_backend<Fallback>(options_, call_.site);
  }

 private:
  std::string_view given() const noexcept;
  /// In any case.
  bool names(std::string_view backend) const noexcept;
  void refuse_any_name(std::initializer_list<std::string_view> valid_names) const;

  const DispatchOptions& options_;
  Call call_;
};

template <Backend Fallback, std::size_t Next, class Function, class... Choices>
std::invoke_result_t<Function, Manager<Fallback>&> dispatch_from(const std::tuple<Choices...>& all,
                                                                 const Request& request, Function&& function) {
  if constexpr (Next == sizeof...(Choices)) {
    auto manager =
        std::apply([&](const auto&... each) { return request.open_fallback<Fallback>({each.name...}); }, all);
    return std::forward<Function>(function)(manager);
  } else {
    if constexpr (std::same_as<std::tuple_element_t<Next, std::tuple<Choices...>>, Absent>) {
      request.refuse_if_named(std::get<Next>(all));
    } else if (auto manager = request.open(std::get<Next>(all))) {
      return std::forward<Function>(function)(*manager);
    }
    return dispatch_from<Fallback, Next + 1>(all, request, std::forward<Function>(function));
  }
}

}  // namespace hetero::detail
