// Says why a kernel has no code for a GPU.
#pragma once

#include <hetero/detail/launch/code_for.hpp>
#include <string>
#include <string_view>

namespace hetero::detail {

inline std::string describe(const ParameterLayout& layout) {
  constexpr std::array kinds{"a value", "a signed integer", "an unsigned integer", "a floating-point number"};
  const char* form = layout.sized ? "a span of " : layout.pointer ? "a pointer to " : "";
  return concat(form, kinds.at(static_cast<std::size_t>(layout.kind)), " of ", layout.bytes, " bytes, aligned to ",
                layout.alignment, ",");
}

inline void check_layouts(std::span<const std::uint64_t> layouts, const LaunchRequest& request) {
  constexpr const char* remedy = " for the device; give both compilers the same definitions";
  const char* name = request.kernel.name;
  if (const std::size_t given = request.arguments.size() - (request.count != nullptr ? 1 : 0);
      layouts.size() != given) {
    request.call.fail(Errc::invalid_argument, name, " has ", given, " parameters for the host, but ", layouts.size(),
                      remedy);
  }
  for (std::size_t index = 0; index < layouts.size(); ++index) {
    const ParameterLayout& host = request.arguments[index].type->layout;
    if (const auto device = ParameterLayout::decode(layouts[index]); !host.agrees_with(device)) {
      request.call.fail(Errc::invalid_argument, "argument ", index, " of ", name, " is ", describe(host),
                        " for the host, but ", describe(device), remedy);
    }
  }
}

/// The request's kernel has no code.
[[noreturn, gnu::cold]] inline void refuse_without_code(const LaunchRequest& request) {
  constexpr const char* tools = "; if that is done, CMake has said which tools it lacks";
  const KernelDescription& kernel = request.kernel;
  if (kernel.key == nullptr) {
    request.call.fail(Errc::unsupported, "the kernel has no code for a GPU; give the file that launches it to ",
                      "hetero_add_kernels in CMake, or compile that file with hetero-c++", tools);
  }
  const std::string_view key = kernel.key();
  const ListedMatch match = find_listed(kernel.binary->listing(), key, kernel.source);
  if (match.ambiguous) {
    request.call.fail(Errc::invalid_argument, "two files of one name define ", kernel.name,
                      " in unnamed namespaces; rename one");
  }
  if (match.kernel != nullptr) {
    check_layouts(match.kernel->layouts.all(), request);
  }
  const bool of_algorithm = key.find("KernelEntryINS0_9algorithm") != std::string_view::npos;
  request.call.fail(
      Errc::unsupported, "the executable or shared library that launches ", kernel.name,
      " has no code of it for a GPU; ",
      of_algorithm ? "link hetero::algorithm there" : "give its header to hetero_add_kernels for that target", tools);
}

}  // namespace hetero::detail
