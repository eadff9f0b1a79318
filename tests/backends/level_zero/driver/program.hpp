// A SPIR-V module, compiled for the CPU by PoCL, or else interpreted.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "../../interpreter/module.hpp"

namespace soft_ze {

struct Parameter {
  enum class Kind { value, pointer, local } kind;
  std::size_t size;
};

struct Signature {
  std::vector<Parameter> parameters;
  std::array<std::uint32_t, 3> required_group{};
  /// Unless it says otherwise, a driver fuses multiplies and adds.
  bool contracts = true;
};

/// What a valid module declares.
struct Interface {
  std::map<std::string, Signature> kernels;
  bool needs_fp64 = false;
  /// Such as sub-groups, which PoCL 3 does not have.
  bool needs_extensions = false;
  bool has_barriers = false;
};

Interface read_interface(std::span<const std::uint32_t> words);

struct Launch {
  std::string kernel;
  std::vector<std::string> arguments;  ///< Each one's bytes; for local memory, as many as it has.
  std::array<std::uint32_t, 3> group_size{};
  std::array<std::uint32_t, 3> group_count{};
};

struct Program {
  Interface interface;
  std::string log;
  /// The build has failed if both are null.
  void* compiled = nullptr;                       ///< A cl_program.
  std::shared_ptr<soft_gpu::Module> interpreted;  ///< Only our own kernel compiler's modules are sure to have one.

  /// Returns when the kernel has finished.
  void run(const Launch& launch) const;
  /// The same, by the interpreter. The last three arguments are its own.
  void interpret(const Launch& launch, soft_gpu::Costs* costs, std::uint64_t seed,
                 const std::function<soft_gpu::Window(soft_gpu::Bits)>& memory) const;
};

/// Programs are cached for the life of the process. One thread at a time.
const Program& build_program(const std::string& spirv);

}  // namespace soft_ze
