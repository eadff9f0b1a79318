// Turns a call of printf into one of `hetero_gpu_print`, which takes its values in an array.
#pragma once

#include "llvm.hpp"

namespace kernelc {

/// For each value that a call prints, the conversion without its `%`. The format is the first value, and a width or a
/// precision that is a value has an empty one.
inline std::vector<StringRef> conversions_of(StringRef format) {
  std::vector<StringRef> conversions{"s"};
  while (format.contains('%')) {
    format = format.split('%').second;
    const StringRef one = format.take_front(format.find_first_not_of("-+ #0123456789.*hljztL") + 1);
    format = format.drop_front(one.size());
    conversions.resize(conversions.size() + one.count('*'));
    conversions.resize(conversions.size() + (one != "%" ? 1 : 0), one);
  }
  return conversions;
}

/// Each value takes two words. The second is the most that may be read of a text, which need not have a zero after
/// that.
inline void lower_printf(CallInst& call, Module& host) {
  enum Tag : char { int32 = 1, int64, float32, float64, text };  // as `Report::Tag`
  const unsigned first = callee_name(call) == "printf" ? 0 : 1;  // __printf_chk starts with a flag
  std::vector<StringRef> conversions = conversions_of(text_of(call.getArgOperand(first)));
  conversions.resize(call.arg_size(), "s");
  IRBuilder<> builder{&call};
  Value* values = add_variable(*call.getFunction(), ArrayType::get(builder.getInt64Ty(), 2ULL * call.arg_size()));
  std::string tags;
  for (unsigned index = 0; first + index < call.arg_size(); ++index) {
    Value* value = call.getArgOperand(first + index);
    // A `float` stays one, so that printing it needs no double precision.
    if (auto* widened = dyn_cast<FPExtInst>(value); widened != nullptr && widened->getSrcTy()->isFloatTy()) {
      value = widened->getOperand(0);
    }
    const Type* type = value->getType();
    const Tag number = type->isFloatTy()       ? float32
                       : type->isDoubleTy()    ? float64
                       : type->isIntegerTy(32) ? int32
                                               : int64;
    tags.push_back(type->isPointerTy() && conversions[index].ends_with("s") ? text : number);
    builder.CreateStore(value, builder.CreateConstGEP1_64(builder.getInt64Ty(), values, 2ULL * index));
    StringRef precision = conversions[index].split('.').second;
    std::uint32_t most = conversions[index].contains('.') ? 0 : ~0U;
    precision.consumeInteger(10, most);
    builder.CreateStore(precision.starts_with("*") ? call.getArgOperand(first + index - 1) : builder.getInt32(most),
                        builder.CreateConstGEP1_64(builder.getInt64Ty(), values, (2ULL * index) + 1));
  }
  replace(&call,
          call_named(builder, host, "hetero_gpu_print", call.getType(), {builder.CreateGlobalString(tags), values}));
}

}  // namespace kernelc
