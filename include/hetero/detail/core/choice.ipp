// Reads the name of the backend that is wanted.
#pragma once

#include <algorithm>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/choice.hpp>
#include <hetero/detail/os/machine.hpp>
#include <initializer_list>
#include <string>
#include <string_view>

namespace hetero::detail {

HETERO_DETAIL_INLINE std::string_view Request::given() const noexcept {
  return options_.backend.empty() ? environment("HETERO_BACKEND") : options_.backend;
}

HETERO_DETAIL_INLINE bool Request::names(std::string_view backend) const noexcept {
  const std::string_view name = given();
  // NOLINTNEXTLINE(modernize-use-ranges): that form is slower to compile
  return std::equal(name.begin(), name.end(), backend.begin(), backend.end(), [](char letter, char lower) {
    return (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) == lower;
  });
}

HETERO_DETAIL_INLINE void Request::refuse_if_named(const Absent& choice) const {
  if (names(choice.name)) {
    call_.fail(Errc::no_device, "the program was built without ", choice.name, "; ", choice.remedy);
  }
}

HETERO_DETAIL_INLINE void Request::refuse_any_name(std::initializer_list<std::string_view> valid_names) const {
  if (!given().empty()) {
    std::string valid;
    for (const std::string_view name : valid_names) {
      valid.append(valid.empty() ? "" : ", ").append(name);
    }
    call_.fail(Errc::invalid_argument, options_.backend.empty() ? "HETERO_BACKEND" : "the option backend", " is \"",
               one_line(std::string{given()}), "\"; the backends are ", valid);
  }
}

}  // namespace hetero::detail
