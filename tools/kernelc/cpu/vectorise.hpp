// Puts a loop over vectors of items before each loop over items. LLVM's own vectoriser cannot: it takes only innermost
// loops, and runs both arms of every branch. docs/architecture.md explains the method.
#pragma once

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/Support/CommandLine.h>

#include "../places.hpp"
#include "masks.hpp"

namespace kernelc::cpu {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): this is how LLVM takes an option
inline cl::opt<bool> at_any_cost{"hetero-vectorise-at-any-cost", cl::desc{"For testing the vectoriser"}};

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
    check(test, *items, loops);
    return Vectoriser{test, *items, loops, dominators, processor}.write();
  }

 private:
  static constexpr std::size_t most_instructions = 20'000;
  static constexpr std::uint64_t most_variable_bytes = 2048;

  Vectoriser(CallBase& test, Loop& items, const LoopInfo& loops, const DominatorTree& dominators,
             const Processor& processor)
      : index_{cast<PHINode>(test.getArgOperand(0))},
        count_{test.getArgOperand(1)},
        items_{items},
        processor_{processor},
        flow_{items, loops, dominators},
        shapes_{flow_, given_shapes()} {}

  static void check(CallBase& test, Loop& items, const LoopInfo& loops) {
    LoopBlocksRPO blocks{&items};
    blocks.perform(&loops);
    if (containsIrreducibleCFG<const BasicBlock*>(blocks, loops)) {
      throw Refusal{"jumps into a loop"};
    }
    if (test.getArgOperand(0) != &items.getHeader()->front() || test.getPrevNode() != test.getArgOperand(0) ||
        items.getHeader()->size() != 3) {
      throw Refusal{"assigns to a variable from outside its step"};
    }
    for (BasicBlock* block : drop_begin(blocks)) {
      for (Instruction& instruction : *block) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
        const auto fits = [](const Value* value) {
          return VectorType::isValidElementType(value->getType()) || isa<BasicBlock, MetadataAsValue>(value) ||
                 value->getType()->isVoidTy();
        };
        const bool known = callee != nullptr && isa<CallInst>(call) &&
                           (!callee->isDeclaration() || isTriviallyVectorizable(callee->getIntrinsicID()) ||
                            isa<MemIntrinsic, NoAliasScopeDeclInst>(call) || call->isLifetimeStartOrEnd());
        if (call != nullptr && !known) {
          throw Refusal{callee == test.getCalledFunction() ? "starts a step inside another"
                                                           : "calls " + demangle(callee_name(*call)),
                        call->getDebugLoc()};
        }
        if (!fits(&instruction) || !all_of(instruction.operands(), fits) || isa<AllocaInst>(instruction) ||
            (instruction.isTerminator() && !isa<BranchInst>(instruction))) {
          throw Refusal{std::string{"has `"} + instruction.getOpcodeName() + "` in a form that no vector has",
                        instruction.getDebugLoc()};
        }
      }
    }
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
      if (marked[1]) {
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

  void check_gain(const Cost& cost, unsigned lanes) const {
    for (const Node* node : flow_.nodes) {
      const Node* loop = node;
      while (loop != nullptr && !(loop->header && loop->partial)) {
        loop = loop->parent;
      }
      // A lane that spins would stop the lane that it waits for.
      for (const Instruction& instruction : *node->block) {
        if (loop != nullptr && is_serial(instruction) && !instruction.use_empty()) {
          throw Refusal{"reads an atomic in a loop, and so may wait for another item", instruction.getDebugLoc()};
        }
      }
    }
    if (cost.size > most_instructions) {
      throw Refusal{"has more than " + utostr(most_instructions) + " instructions"};
    }
    if (!at_any_cost && cost.vector > 0.9 * cost.scalar * lanes) {
      throw Refusal{std::string{"would be slower: most of its work is "} +
                    (cost.scattered > cost.vector / 3
                         ? "loads and stores whose addresses are not consecutive from item to item"
                     : cost.serial > cost.vector / 3
                         ? "atomics, bins, copies of structures or wide integers, which go lane by lane"
                         : "in loops and branches that differ from item to item")};
    }
  }

  /// Returns the number of lanes.
  unsigned write() {
    const Costs costs{flow_, shapes_, processor_};
    const Cost& cost = costs.of(*flow_.nodes.front());
    const unsigned in_register = processor_.vector_bytes / 4;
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
