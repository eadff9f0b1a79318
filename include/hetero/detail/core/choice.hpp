// Opens the one of several backends that an option, the environment or the machine calls for.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/dispatch_options.hpp>
#include <hetero/core/manager.hpp>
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
  /// If set, whether the program suits it. It is then taken unasked, if its first device is a GPU.
  bool (*automatic)() noexcept = nullptr;
};

/// A backend that the program was built without.
struct Absent {
  std::string_view name;
  std::string_view remedy;
};

inline constexpr Absent absent_level_zero{"level_zero", "install its headers (libze-dev), and link hetero::level_zero"};

template <Backend B>
typename B::Options options_for(const DispatchOptions& given) {
  typename B::Options options;
  if constexpr (requires { options.devices; }) {
    options.devices = given.devices;
  }
  options.memory_limit = given.memory_limit;
  options.cache_limit = given.cache_limit;
  options.workers = given.workers;
  options.on_failure = given.on_failure;
  options.trace = given.trace;
  return options;
}

template <Backend B>
Manager<B> open_backend(const DispatchOptions& given, const Site& site) {
  return Manager<B>{options_for<B>(given), site};
}

/// Which backend the program, or its environment, wants.
class Request {
 public:
  Request(const DispatchOptions& options, const Call& call) noexcept : options_{options}, call_{call} {}

  /// The Manager, if this is the backend to use.
  template <Backend B>
  std::optional<Manager<B>> open(const Choice<B>& choice) const {
    if (names(choice.name)) {
      return open_backend<B>(options_, call_.site);
    }
    if (choice.automatic == nullptr || !names("") || !choice.automatic()) {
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

  /// In any case.
  bool names(std::string_view backend) const noexcept;
  void refuse_any_name(std::initializer_list<std::string_view> valid_names) const;

 private:
  std::string_view given() const noexcept;

  const DispatchOptions& options_;
  Call call_;
};

/// A function that has an overload for each backend may lack one for a backend that is newer than itself.
template <class Function, Backend B>
constexpr bool takes(const Choice<B>* /*choice*/) noexcept {
  return std::invocable<Function, Manager<B>&>;
}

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
    } else if constexpr (!takes<Function>(static_cast<std::tuple_element_t<Next, std::tuple<Choices...>>*>(nullptr))) {
      request.refuse_if_named({std::get<Next>(all).name, "the function given to dispatch does not take its Manager"});
    } else if (auto manager = request.open(std::get<Next>(all))) {
      return std::forward<Function>(function)(*manager);
    }
    return dispatch_from<Fallback, Next + 1>(all, request, std::forward<Function>(function));
  }
}

}  // namespace hetero::detail
