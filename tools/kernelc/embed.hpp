// Makes the constant `KernelCode` of hetero/kernel/detail/code.hpp.
#pragma once

#include <llvm/Support/xxhash.h>

#include "cpu/loops.hpp"

namespace kernelc {

/// `modules` has one for each target. They are empty for a kernel that only the CPU is given.
inline Constant* embed(Module& host, const Kernel& kernel, ArrayRef<std::string> modules, const HostLoops& loops) {
  IRBuilder<> builder{host.getContext()};
  const auto address_of = [&](Constant* value) {
    auto* variable =
        new GlobalVariable{host, value->getType(), true, GlobalValue::PrivateLinkage, value, "hetero.code"};
    variable->setAlignment(Align{8});
    return variable;
  };
  const auto text = [&](StringRef bytes) { return address_of(ConstantDataArray::getString(host.getContext(), bytes)); };
  const auto record = [&](ArrayRef<Constant*> members) { return ConstantStruct::getAnon(host.getContext(), members); };

  std::vector<Constant*> members{loops.begin(), loops.end()};
  members.push_back(text(kernel.name()));
  members.push_back(builder.getInt64(xxh3_64bits(join(modules, ""))));
  for (const std::string& module : modules) {
    members.insert(members.end(), {text(module), builder.getInt64(module.size())});
  }
  const auto words = map_to_vector(kernel.passed, [&](const PassedWord& word) {
    return record({builder.getInt32(word.part), builder.getInt32(word.word), builder.getInt32(word.use)});
  });
  const auto sites = map_to_vector(kernel.failures, [&](const FailureSite& site) {
    return record(
        {text(site.text), text(site.file), builder.getInt32(site.line), builder.getInt8(site.thrown ? 1 : 0)});
  });
  members.insert(members.end(), {address_of(record(words)), builder.getInt64(words.size()), address_of(record(sites)),
                                 builder.getInt64(sites.size()), builder.getInt64(kernel.request.local_bytes),
                                 builder.getInt8(kernel.indirect ? 1 : 0), builder.getInt8(kernel.prints ? 1 : 0)});
  return address_of(record(members));
}

}  // namespace kernelc
