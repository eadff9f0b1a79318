// Puts a loop over vectors of items before each loop over items. LLVM's own vectoriser cannot: it takes only innermost
// loops, and runs both arms of every branch. docs/architecture.md explains the method.
#pragma once

#include <llvm/Transforms/Utils/LoopUtils.h>

#include "masks.hpp"
#include "refusals.hpp"

namespace kernelc::cpu {

class Vectoriser {
 public:
  /// Throws a `Refusal` if the items cannot be vectorised, or would not gain by it.
  static unsigned run(CallBase& test, const Processor& processor) {
    const DominatorTree dominators{*test.getFunction()};
    const LoopInfo loops{dominators};
    Loop* items = loops.getLoopFor(test.getParent());
    if (items == nullptr || !isa<PHINode>(test.getArgOperand(0))) {
      throw Refusal{"always fails"};
    }
    if (items->getNumBlocks() == 1) {
      throw Refusal{"does nothing"};
    }
    check_form(test, *items, loops);
    return Vectoriser{test, *items, loops, dominators, processor}.write();
  }

 private:
  static constexpr std::uint64_t most_variable_bytes = 2048;

  Vectoriser(CallBase& test, Loop& items, const LoopInfo& loops, const DominatorTree& dominators,
             const Processor& processor)
      : index_{cast<PHINode>(test.getArgOperand(0))},
        count_{test.getArgOperand(1)},
        items_{items},
        processor_{processor},
        flow_{items, loops, dominators},
        shapes_{flow_, given_shapes()} {}

  /// Whether `pointer` is only read, but for one copy into it from outside the item, as a parameter is that has a
  /// table.
  bool is_common_copy(const Value& pointer, bool whole = true) const {
    const auto fills = [&](const User* user) {
      const auto* copy = dyn_cast<MemCpyInst>(user);
      return whole && copy != nullptr && copy->getRawDest() == &pointer && isa<Constant>(copy->getLength()) &&
             items_.isLoopInvariant(copy->getRawSource()->stripInBoundsConstantOffsets());
    };
    return count_if(pointer.users(), fills) == (whole ? 1 : 0) && all_of(pointer.users(), [&](const User* user) {
             return fills(user) || isa<LoadInst>(user) || cast<Instruction>(user)->isLifetimeStartOrEnd() ||
                    (isa<GetElementPtrInst>(user) && is_common_copy(*user, false));
           });
  }

  /// A variable is the item's own if its life starts there. Each lane then gets a copy.
  DenseMap<const Value*, Shape> given_shapes() {
    DenseMap<const Value*, Shape> given{{index_, {1, true}}};
    std::uint64_t bytes = 0;
    for (AllocaInst* variable : all<AllocaInst>(*index_->getFunction())) {
      std::array<bool, 2> marked{};
      std::array<bool, 2> used{};
      for (User* user : variable->users()) {
        const auto* instruction = cast<Instruction>(user);
        (instruction->isLifetimeStartOrEnd() ? marked : used)[items_.contains(instruction) ? 1 : 0] = true;
      }
      if (marked[1] ? used[0] : used[1] && !marked[0] && !used[0]) {
        throw Refusal{"has an array that it may still use when it has failed"};
      }
      if (marked[1] && !is_common_copy(*variable)) {
        const std::uint64_t size = alignTo(
            variable->getAllocationSize(variable->getDataLayout()).value_or(TypeSize::getZero()), variable->getAlign());
        given[variables_.emplace_back(variable)] = {size, true};
        bytes += size;
      }
    }
    if (bytes > most_variable_bytes) {
      throw Refusal{"has arrays of more than " + utostr(most_variable_bytes) + " bytes"};
    }
    return given;
  }

  /// Returns the number of lanes.
  unsigned write() {
    const Costs costs{flow_, shapes_, processor_};
    const Cost& cost = costs.of(*flow_.nodes.front());
    const unsigned in_register = processor_.vector_bytes / 4;
    check_sharing(flow_, shapes_);
    if (cost.serial > 0 && cost.size < 20) {  // so short a loop gains by this, if it is refused as a histogram's is
      addStringMetadataToLoop(&items_, "llvm.loop.unroll.count", 4);
    }
    check_gain(cost, in_register);
    const auto* fixed = dyn_cast<ConstantInt>(count_);
    // With 32 registers, two at a time hide each other's latency.
    const bool masks = processor_.has_mask_registers();
    unsigned width =
        masks && !cost.crowded && cost.scattered + cost.serial < cost.vector / 4 ? 2 * in_register : in_register;
    while (fixed != nullptr && width > 4 && width / 2 >= fixed->getZExtValue()) {
      width /= 2;
    }
    BasicBlock* before = items_.getLoopPreheader();
    before->getTerminator()->eraseFromParent();
    IRBuilder<> builder{before};
    AllocaInst* done = add_variable(*before->getParent(), count_->getType());
    builder.CreateStore(builder.getInt64(0), done);
    const auto write_loop = [&](std::uint64_t least, bool masked) {
      Widener widener{builder, shapes_, processor_, width};
      for (AllocaInst* variable : variables_) {
        const std::int64_t size = shapes_.of(variable).stride.value_or(0);
        AllocaInst* copies = add_variable(
            *before->getParent(), ArrayType::get(builder.getInt8Ty(), static_cast<std::uint64_t>(size) * width));
        copies->setAlignment(variable->getAlign());
        widener.define(variable, {widener.ramp(copies, size), copies, builder.getTrue()});
      }
      BasicBlock* top = widener.start_block();
      BasicBlock* after = widener.new_block();
      Value* first = builder.CreateLoad(count_->getType(), done);
      Value* left = builder.CreateSub(count_, first);
      widener.leave_if(masked ? builder.CreateICmpULT(left, builder.getInt64(least))
                              : builder.CreateICmpEQ(first, builder.CreateAnd(count_, -std::uint64_t{width})),
                       after);
      Value* lanes = masked ? builder.CreateBinaryIntrinsic(Intrinsic::umin, left, builder.getInt64(width))
                            : builder.getInt64(width);
      Value* bits = builder.CreateSub(builder.CreateShl(builder.getInt64(1), lanes), builder.getInt64(1));
      Type* mask = widener.widen(builder.getInt1Ty());
      widener.define(index_, {widener.ramp(first, 1), first, builder.getTrue()});
      BodyWriter{builder, widener, flow_, shapes_, costs}.write(
          masked ? builder.CreateBitCast(builder.CreateTrunc(bits, builder.getIntNTy(width)), mask)
                 : Constant::getAllOnesValue(mask));
      builder.CreateStore(builder.CreateNUWAdd(first, lanes), done);
      keep_as_it_is(*builder.CreateBr(top));
      builder.SetInsertPoint(after);
    };
    // Where masks are cheap, they take the last items too, unless those are few. A long item needs no other loop.
    if (!masks || cost.size < 100) {
      write_loop(width, false);
    }
    if (masks) {
      const auto break_even = static_cast<unsigned>(cost.vector * width / in_register / std::max(cost.scalar, 1.0));
      write_loop(std::min(break_even + 1, width), true);
    }
    const int entry = index_->getBasicBlockIndex(before);
    index_->setIncomingValue(static_cast<unsigned>(entry), builder.CreateLoad(count_->getType(), done));
    index_->setIncomingBlock(static_cast<unsigned>(entry), builder.CreateBr(items_.getHeader())->getParent());
    keep_as_it_is(*items_.getLoopLatch()->getTerminator());
    return width;
  }

  /// LLVM is neither to unroll the loop that `latch` ends, nor to vectorise it.
  static void keep_as_it_is(Instruction& latch) {
    LLVMContext& context = latch.getContext();
    MDNode* loop = MDNode::getDistinct(
        context, {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.disable_nonforced"))});
    loop->replaceOperandWith(0, loop);
    latch.setMetadata(LLVMContext::MD_loop, loop);
  }

  PHINode* index_;
  Value* count_;
  Loop& items_;
  const Processor& processor_;
  std::vector<AllocaInst*> variables_;
  Flow flow_;
  Shapes shapes_;
};

}  // namespace kernelc::cpu
