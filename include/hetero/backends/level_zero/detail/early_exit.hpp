// SPIR-V cannot end a work-item from inside a function. So after each call that may have failed an assertion, this adds
// `if (hetero_stopped()) return {};`. In a function that leads to a barrier, the whole group makes the call and must
// leave together, so it asks `hetero_group_stopped`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/backends/level_zero/detail/instructions.hpp>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

class EarlyExit {
 public:
  /// Makes a module of `header` and `code`, which are our own and so are valid. Code that cannot fail stays as it is.
  static std::vector<std::uint32_t> assemble(Words header, const std::vector<Words>& code) {
    EarlyExit pass{header, code};
    while (pass.stopped_ != 0 && pass.pass_facts_to_callers()) {
    }
    pass.rewrite();
    return std::move(pass.out_);
  }

 private:
  /// The header's word that is greater than every id.
  static constexpr std::size_t bound_word = 3;

  struct Facts {
    // Of a function, and all that it calls.
    bool may_fail = false;
    bool has_barrier = false;
    /// Of a block: the label of its last part, which is its own until the block is split.
    Id last_part = 0;
  };

  EarlyExit(Words header, const std::vector<Words>& code) : code_{code}, out_{header.begin(), header.end()} {}

  /// The first operand of the first instruction `op`, or of the one that gives `name`. 0 if there is none.
  Id find(Op op, std::string_view name = {}) const noexcept {
    for (const Words instruction : code_) {
      if (op_of(instruction) == op && (name.empty() || text_at(instruction, 2) == name)) {
        return instruction[1];
      }
    }
    return 0;
  }

  /// Returns whether that has changed any.
  bool pass_facts_to_callers() {
    bool changed = false;
    Id function = 0;
    for (const Words instruction : code_) {
      const Op op = op_of(instruction);
      const Id callee = op == Op::function_call ? instruction[3] : 0;
      function = op == Op::function ? instruction[2] : function;
      if (callee == stopped_ || facts_[callee].may_fail) {
        changed |= !std::exchange(facts_[function].may_fail, true);
      }
      if (op == Op::barrier || facts_[callee].has_barrier) {
        changed |= !std::exchange(facts_[function].has_barrier, true);
      }
    }
    return changed;
  }

  void rewrite() {
    std::vector<std::size_t> parents;  // where a phi names a block
    Words function;
    Id block = 0;
    Id exit = 0;
    for (const Words instruction : code_) {
      const Op op = op_of(instruction);
      if (op == Op::function_end && exit != 0) {
        add_exit(std::exchange(exit, 0), function[1]);
      }
      for (std::size_t place = 4; op == Op::phi && place < instruction.size(); place += 2) {
        parents.push_back(out_.size() + place);
      }
      out_.insert(out_.end(), instruction.begin(), instruction.end());
      if (op == Op::function) {
        function = instruction;
      } else if (op == Op::label) {
        block = facts_[instruction[1]].last_part = instruction[1];
      } else if (op == Op::function_call && facts_[instruction[3]].may_fail) {
        exit = exit != 0 ? exit : new_id();
        const Id answer = new_id();
        facts_[block].last_part = new_id();
        add(Op::function_call, {bool_, answer, facts_[function[2]].has_barrier ? group_stopped_ : stopped_});
        add(Op::branch_if, {answer, exit, facts_[block].last_part});
        add(Op::label, {facts_[block].last_part});
      }
    }
    for (const std::size_t place : parents) {
      out_[place] = facts_[out_[place]].last_part;
    }
  }

  Id new_id() noexcept { return out_[bound_word]++; }

  void add(Op op, std::initializer_list<Id> operands) {
    out_.push_back(static_cast<std::uint32_t>((operands.size() + 1) << 16U) | static_cast<std::uint32_t>(op));
    out_.insert(out_.end(), operands);
  }

  void add_exit(Id label, Id type) {
    add(Op::label, {label});
    if (type == void_) {
      add(Op::return_nothing, {});
    } else {
      const Id value = new_id();
      add(Op::undefined, {type, value});
      add(Op::return_value, {value});
    }
  }

  const std::vector<Words>& code_;
  std::vector<std::uint32_t> out_;
  std::vector<Facts> facts_ = std::vector<Facts>(out_[bound_word]);  // by id
  const Id stopped_ = find(Op::name, "hetero_stopped");
  const Id group_stopped_ = find(Op::name, "hetero_group_stopped");
  const Id bool_ = find(Op::type_bool);
  const Id void_ = find(Op::type_void);
};

}  // namespace hetero::detail::ze
