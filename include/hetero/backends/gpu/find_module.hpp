// Finds the module of a `HETERO_KERNEL`, and checks that the device's compiler saw the same parameters as the host's.
#pragma once

#include <algorithm>
#include <hetero/detail/backend/launch.hpp>
#include <string>
#include <string_view>

namespace hetero::detail::gpu {

inline std::string describe(const ParameterLayout& layout) {
  constexpr std::array kinds{"a value", "a signed integer", "an unsigned integer", "a floating-point number"};
  const char* form = layout.sized ? "a span of " : layout.pointer ? "a pointer to " : "";
  return concat(form, kinds.at(static_cast<std::size_t>(layout.kind)), " of ", layout.bytes, " bytes, aligned to ",
                layout.alignment, ",");
}

inline void check_layouts(const EmbeddedModule& module, const LaunchRequest& request) {
  constexpr const char* remedy = " for the device; give both compilers the same definitions";
  const char* name = request.kernel.name;
  if (module.parameters != request.arguments.size()) {
    request.call.fail(Errc::invalid_argument, name, " has ", request.arguments.size(), " parameters for the host, but ",
                      module.parameters, remedy);
  }
  for (std::size_t index = 0; index < module.parameters; ++index) {
    const ParameterLayout& host = request.arguments[index].type->layout;
    if (const auto device = ParameterLayout::decode(module.layouts[index]); !host.agrees_with(device)) {
      request.call.fail(Errc::invalid_argument, "argument ", index, " of ", name, " is ", describe(host),
                        " for the host, but ", describe(device), remedy);
    }
  }
}

[[gnu::cold]] inline const EmbeddedModule& search_modules(CodeFormat format, const LaunchRequest& request) {
  const std::string_view key = request.kernel.embedded->key;
  // `HETERO_KERNEL` adds one unnamed namespace, so a second in the name is the user's.
  const bool in_unnamed_namespace = key.find("_GLOBAL__N") != key.rfind("_GLOBAL__N");
  bool tools_were_missing = false;
  const EmbeddedModule* found = nullptr;
  for (const EmbeddedModule* module : request.kernel.embedded->modules) {
    tools_were_missing |= module->format == format && module->size == 0;
    if (module->format != format || module->key != key) {
      continue;
    }
    if (found != nullptr && in_unnamed_namespace &&
        !std::equal(found->words, found->words + found->size, module->words, module->words + module->size)) {
      request.call.fail(Errc::invalid_argument, "two files of one name define ", request.kernel.name,
                        " in unnamed namespaces; rename one");
    }
    found = module;
  }
  if (found == nullptr) {
    const FormatFacts& facts = device_formats.at(static_cast<std::size_t>(format));
    const bool of_algorithm = key.find("KernelEntryINS0_9algorithm") != std::string_view::npos;
    const char* remedy = of_algorithm ? "link hetero::algorithm" : "give its file to hetero_add_kernels in CMake";
    request.call.fail(Errc::unsupported, "the program has no ", facts.name, " for ", request.kernel.name, "; ",
                      tools_were_missing ? facts.remedy : remedy);
  }
  check_layouts(*found, request);
  return *found;
}

/// Throws `unsupported`, with the remedy, if the program has no code in `format` for the request's kernel.
inline const EmbeddedModule& find_module(CodeFormat format, const LaunchRequest& request) {
  std::atomic<const EmbeddedModule*>& found = request.kernel.embedded->found.at(static_cast<std::size_t>(format));
  if (found.load() == nullptr) {
    found.store(&search_modules(format, request));
  }
  return *found.load();
}

}  // namespace hetero::detail::gpu
