// SPIR-V cannot end a work-item from inside a function. So after each call that may have failed an assertion, this adds
// `if (hetero_stopped()) return {};`. In a function that leads to a barrier, the whole group makes the call and must
// leave together, so it asks `hetero_group_stopped`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

class EarlyExit {
 public:
  using Words = std::span<const std::uint32_t>;

  /// `module` is one of our own, and so is valid.
  static std::vector<std::uint32_t> add_to(Words module) {
    EarlyExit pass{module};
    pass.survey();
    pass.rewrite();
    return pass.out_;
  }

 private:
  using Id = std::uint32_t;
  static constexpr std::size_t header_words = 5;
  static constexpr std::size_t bound_word = 3;

  enum Op : std::uint32_t {
    op_name = 5,
    op_type_void = 19,
    op_undefined = 1,
    op_function = 54,
    op_call = 57,
    op_barrier = 224,
    op_phi = 245,
    op_label = 248,
    op_branch_if = 250,
    op_return = 253,
    op_return_value = 254,
    op_function_end = 56
  };

  explicit EarlyExit(Words module) : out_{module.begin(), module.begin() + header_words} {
    for (Words rest = module.subspan(header_words); !rest.empty(); rest = rest.subspan(rest[0] >> 16U)) {
      code_.push_back(rest.first(rest[0] >> 16U));
    }
  }

  static Op op_of(Words instruction) noexcept { return static_cast<Op>(instruction[0] & 0xFFFFU); }
  static std::string_view name_in(Words instruction) noexcept { return reinterpret_cast<const char*>(&instruction[2]); }
  Id new_id() noexcept { return out_[bound_word]++; }

  void add(Op op, std::initializer_list<Id> operands) {
    out_.push_back(static_cast<std::uint32_t>((operands.size() + 1) << 16U) | op);
    out_.insert(out_.end(), operands);
  }

  void add_with_callers(std::set<Id>& functions, Id function) const {
    if (functions.insert(function).second) {
      for (auto [call, end] = callers_.equal_range(function); call != end; ++call) {
        add_with_callers(functions, call->second);
      }
    }
  }

  void survey() {
    std::set<Id> with_barriers;
    Id function = 0;
    for (const Words instruction : code_) {
      const Op op = op_of(instruction);
      if (op == op_name && name_in(instruction) == "hetero_stopped") {
        stopped_ = instruction[1];
      } else if (op == op_name && name_in(instruction) == "hetero_group_stopped") {
        group_stopped_ = instruction[1];
      } else if (op == op_type_void) {
        void_ = instruction[1];
      } else if (op == op_function) {
        function = instruction[2];
        bool_ = function == stopped_ ? instruction[1] : bool_;
      } else if (op == op_call) {
        callers_.emplace(instruction[3], function);
      } else if (op == op_barrier) {
        with_barriers.insert(function);
      }
    }
    add_with_callers(may_fail_, stopped_);
    may_fail_.erase(stopped_);
    for (const Id one : with_barriers) {
      add_with_callers(of_group_, one);
    }
  }

  void rewrite() {
    std::map<Id, Id> last_part;        // of each block that has been split
    std::vector<std::size_t> parents;  // where a phi names a block
    Words function;
    Id block = 0;
    Id exit = 0;
    for (const Words instruction : code_) {
      const Op op = op_of(instruction);
      if (op == op_function_end && exit != 0) {
        add_exit(std::exchange(exit, 0), function[1]);
      }
      for (std::size_t place = 4; op == op_phi && place < instruction.size(); place += 2) {
        parents.push_back(out_.size() + place);
      }
      out_.insert(out_.end(), instruction.begin(), instruction.end());
      function = op == op_function ? instruction : function;
      block = op == op_label ? instruction[1] : block;
      if (op == op_call && may_fail_.contains(instruction[3])) {
        exit = exit != 0 ? exit : new_id();
        const Id answer = new_id();
        add(op_call, {bool_, answer, of_group_.contains(function[2]) ? group_stopped_ : stopped_});
        add(op_branch_if, {answer, exit, last_part[block] = new_id()});
        add(op_label, {last_part[block]});
      }
    }
    for (const std::size_t place : parents) {
      out_[place] = last_part.contains(out_[place]) ? last_part[out_[place]] : out_[place];
    }
  }

  void add_exit(Id label, Id type) {
    add(op_label, {label});
    if (type == void_) {
      add(op_return, {});
    } else {
      const Id value = new_id();
      add(op_undefined, {type, value});
      add(op_return_value, {value});
    }
  }

  std::vector<Words> code_;
  std::vector<std::uint32_t> out_;
  std::multimap<Id, Id> callers_;
  std::set<Id> may_fail_;
  std::set<Id> of_group_;
  Id stopped_ = 0;
  Id group_stopped_ = 0;
  Id bool_ = 0;
  Id void_ = 0;
};

}  // namespace hetero::detail::ze
