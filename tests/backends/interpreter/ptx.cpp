#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>

#include "module.hpp"

namespace soft_gpu {
namespace {

using Text = std::string_view;

template <class Value>
using Table = std::map<Text, Value>;

[[noreturn]] void refuse(Text what, Text token) {
  throw std::invalid_argument{std::string{what} + " '" + std::string{token} + "'"};
}

/// A type without its dot; of no bits if `word` is none.
Type type_named(Text word) {
  if (word == "pred") {
    return {'p', 1};
  }
  const Text size = word.substr(std::min<std::size_t>(word.size(), 1));
  const bool known = (size == "8" || size == "16" || size == "32" || size == "64") &&
                     Text{size.size() == 2 && size != "16" ? "busf" : "bus"}.find(word[0]) != Text::npos;
  return known ? Type{word[0], static_cast<unsigned>(std::stoul(std::string{size}))} : Type{};
}

const Table<Space>& spaces() {
  using enum Space;
  static const Table<Space> table{
      {"global", global}, {"const", constant}, {"shared", shared}, {"local", local}, {"param", param}};
  return table;
}

const Table<Op>& operations() {
  using enum Op;
  static const Table<Op> table{
      {"add", add},   {"sub", sub},           {"mul", mul},     {"mad", mad},   {"fma", fma},     {"div", div},
      {"rem", rem},   {"rcp", rcp},           {"sqrt", sqrt},   {"abs", abs},   {"neg", neg},     {"min", min},
      {"max", max},   {"copysign", copysign}, {"and", bit_and}, {"or", bit_or}, {"xor", bit_xor}, {"not", bit_not},
      {"shl", shl},   {"shr", shr},           {"shf", shf},     {"popc", popc}, {"clz", clz},     {"brev", brev},
      {"bfe", bfe},   {"bfi", bfi},           {"prmt", prmt},   {"setp", setp}, {"selp", selp},   {"mov", mov},
      {"cvta", mov},  {"cvt", cvt},           {"exch", exch},   {"cas", cas},   {"ld", ld},       {"st", st},
      {"atom", atom}, {"bra", bra},           {"call", call},   {"ret", ret},   {"exit", exit},   {"bar", bar},
      {"shfl", shfl}, {"trap", trap},         {"addc", addc},   {"subc", subc}, {"brx", brx},     {"vote", vote}};
  return table;
}

void modify(Instruction& instruction, Text word, Text whole) {
  static const Table<unsigned> comparisons{{"lt", 1},  {"lo", 1},   {"eq", 2},   {"le", 3},   {"ls", 3},   {"gt", 4},
                                           {"hi", 4},  {"ne", 5},   {"ge", 6},   {"hs", 6},   {"num", 7},  {"nan", 8},
                                           {"ltu", 9}, {"equ", 10}, {"leu", 11}, {"gtu", 12}, {"neu", 13}, {"geu", 14}};
  static const Table<bool Instruction::*> flags{{"hi", &Instruction::high},        {"wide", &Instruction::wide},
                                                {"l", &Instruction::left},         {"clamp", &Instruction::clamp},
                                                {"cc", &Instruction::sets_carry},  {"volatile", &Instruction::relaxed},
                                                {"relaxed", &Instruction::relaxed}};
  constexpr std::array<Text, 13> implied{"ballot", "red", "gpu", "sys",  "idx", "rn",  "lo",
                                         "uni",    "nc",  "to",  "sync", "r",   "wrap"};
  if (const Type type = type_named(word); type.bits != 0) {
    (instruction.type.bits == 0 ? instruction.type : instruction.from) = type;
  } else if (instruction.op == Op::setp && comparisons.contains(word)) {
    instruction.outcomes = comparisons.at(word);
  } else if (instruction.op == Op::bar && word == "warp") {
    instruction.op = Op::warp_bar;
  } else if ((instruction.op == Op::atom || (instruction.op == Op::bar && word == "or")) &&
             operations().contains(word)) {
    instruction.atomic = operations().at(word);
  } else if (spaces().contains(word)) {
    instruction.space = spaces().at(word);
  } else if (flags.contains(word)) {
    instruction.*flags.at(word) = true;
  } else if (word == "rni" || word == "rzi" || word == "rmi" || word == "rpi") {
    instruction.rounding = word[1];
  } else if (word == "v2" || word == "v4") {
    instruction.count = word == "v2" ? 2 : 4;
  } else if (std::ranges::count(implied, word) == 0) {
    refuse("unknown instruction", whole);
  }
}

Instruction decode(Text whole) {
  const Text name = whole.substr(0, whole.find('.'));
  if (!operations().contains(name)) {
    refuse("unknown instruction", whole);
  }
  if (name == "vote" && !whole.starts_with("vote.sync.")) {
    refuse("unknown instruction", whole);
  }
  Instruction instruction{.op = operations().at(name)};
  for (Text rest = whole.substr(name.size()); !rest.empty();) {
    const Text word = rest.substr(1, rest.find('.', 1) - 1);
    modify(instruction, word, whole);
    rest.remove_prefix(word.size() + 1);
  }
  return instruction;
}

class Reader {
 public:
  Reader(Module& module, Text text) : module_{module}, rest_{text} { advance(); }

  void read_all() {
    add_region(Space::shared, most_shared_on_request);
    while (!token_.empty()) {
      if (accept(".version")) {
        module_.version = static_cast<unsigned>(std::lround(std::stod(std::string{take()}) * 10));
      } else if (accept(".target")) {
        module_.target = static_cast<unsigned>(std::stoul(std::string{take().substr(3)}));
      } else if (accept(".address_size")) {
        expect("64");
      } else if (token_ == ".entry" || token_ == ".func") {
        read_function();
      } else if (!accept(".visible") && !accept(".weak") && !accept(".extern")) {
        read_variable();
      }
    }
    for (const auto& [name, function] : module_.functions) {
      if (function.code.empty()) {
        refuse("unresolved function", name);
      }
    }
  }

 private:
  struct Declaration {
    Text name;
    Type type;
    std::size_t alignment = 1;
    std::size_t bytes = 0;
  };

  void advance() {
    const auto in_word = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || Text{"_$%."}.find(static_cast<char>(letter)) != Text::npos;
    };
    for (rest_.remove_prefix(token_.size());; rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()))) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (!rest_.starts_with("//")) {
        break;
      }
    }
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin());
    token_ = rest_.substr(0, std::max<std::size_t>(length, 1));
  }

  Text take() {
    const Text token = token_;
    if (token.empty()) {
      refuse("the text ends early", token);
    }
    advance();
    return token;
  }

  bool accept(Text token) { return token_ == token && (advance(), true); }

  void expect(Text token) {
    if (!accept(token)) {
      refuse("syntax error near", token_);
    }
  }

  /// A number, or the address of a variable of the module.
  Bits constant() {
    Bits value = 0;
    if (accept("-")) {
      return -constant();
    }
    if (accept("generic")) {
      expect("(");
      value = constant();
      expect(")");
    } else if (const Text word = take(); addresses_.contains(word)) {
      value = addresses_.at(word);
    } else if (std::isdigit(static_cast<unsigned char>(word[0])) == 0) {
      refuse("unknown name", word);
    } else {
      const bool floating = word.size() > 2 && word[0] == '0' && Text{"fFdD"}.find(word[1]) != Text::npos;
      value = std::stoull(std::string{word.substr(floating ? 2 : 0)}, nullptr, floating ? 16 : 0);
    }
    return accept("+") ? value + constant() : value;
  }

  Declaration declaration() {
    Declaration found;
    while (token_.starts_with('.')) {
      if (token_.starts_with(".v2") || token_.starts_with(".v4")) {
        refuse("a variable that is a vector, at", token_);
      } else if (accept(".align")) {
        found.alignment = constant();
      } else if (const Type type = type_named(take().substr(1)); type.bits != 0) {
        found.type = type;
      }
    }
    found.name = take();
    found.bytes = found.type.bits / 8;
    found.alignment = std::max(found.alignment, found.bytes);
    if (accept("[")) {
      found.bytes *= token_ != "]" ? constant() : 0;
      expect("]");
    }
    return found;
  }

  std::byte* add_region(Space space, std::size_t bytes) {
    module_.regions.push_back({space, bytes, std::vector<Chunk>((bytes / sizeof(Chunk)) + 1)});
    return module_.regions.back().storage[0].bytes.data();
  }

  void read_variable() {
    if (!spaces().contains(token_.substr(1))) {
      refuse("syntax error near", token_);
    }
    const Space space = spaces().at(token_.substr(1));
    const Declaration variable = declaration();
    std::byte* place =
        variable.bytes != 0 ? add_region(space, variable.bytes) : module_.regions[0].storage[0].bytes.data();
    addresses_[variable.name] = reinterpret_cast<Bits>(place);
    module_.shared_bytes += space == Space::shared ? variable.bytes : 0;
    if (accept("=")) {
      accept("{");
      for (std::size_t done = 0; done < variable.bytes && (done == 0 || accept(",")); done += variable.type.bits / 8) {
        const Bits value = constant();
        std::memcpy(place + done, &value, variable.type.bits / 8);
      }
      accept("}");
    }
    expect(";");
  }

  Slot new_slot(Bits value = 0xDEAD'BEEF'DEAD'BEEF) {
    function_.slots.push_back(value);
    return static_cast<Slot>(function_.slots.size() - 1);
  }

  void place(std::vector<Variable>& variables, std::size_t& end) {
    const Declaration variable = declaration();
    end += -end % variable.alignment;
    variables.push_back({names_.back()[variable.name] = new_slot(), end, variable.bytes});
    end += variable.bytes;
  }

  void read_parameters() {
    if (accept("(")) {
      while (!accept(")")) {
        if (token_ != ".param") {
          refuse("a parameter that is a register, at", token_);
        }
        place(function_.parameters, function_.parameter_bytes);
        accept(",");
      }
    }
  }

  void read_function() {
    function_ = {.is_kernel = take() == ".entry"};
    names_.resize(1);
    names_[0] = {{"%tid.x", 1},   {"%tid.y", 2},     {"%tid.z", 3},     {"%ntid.x", 4},
                 {"%ntid.y", 5},  {"%ntid.z", 6},    {"%ctaid.x", 7},   {"%ctaid.y", 8},
                 {"%ctaid.z", 9}, {"%nctaid.x", 10}, {"%nctaid.y", 11}, {"%nctaid.z", 12}};
    read_parameters();
    Function& entry = module_.functions[std::string{take()}];
    read_parameters();
    while (token_ == ".reqntid" || token_ == ".maxntid") {
      const bool required = take() == ".reqntid";
      std::array<unsigned, 3> sides{1, 1, 1};
      for (std::size_t axis = 0; axis < 3 && (axis == 0 || accept(",")); ++axis) {
        sides[axis] = static_cast<unsigned>(constant());
      }
      function_.most_threads = sides[0] * sides[1] * sides[2];
      function_.required_block = required ? sides : function_.required_block;
    }
    if (accept(".minnctapersm")) {
      constant();
    }
    if (!accept(";")) {
      read_body();
      entry = std::move(function_);
    }
  }

  void read_body() {
    Table<std::size_t> labels;
    std::vector<std::pair<std::size_t, Text>> branches;
    expect("{");
    for (names_.emplace_back(); names_.size() > 1;) {
      if (accept("{")) {
        names_.emplace_back();
      } else if (accept("}")) {
        names_.pop_back();
      } else if (accept(".branchtargets")) {
        // It becomes a branch for each target, after one that passes over them.
        const std::size_t table = function_.code.size();
        for (function_.code.push_back({.op = Op::bra}); !accept(";"); accept(",")) {
          branches.emplace_back(function_.code.size(), take());
          function_.code.push_back({.op = Op::bra});
        }
        function_.code[table].offset = function_.code.size();
      } else if (token_.starts_with('.')) {
        read_directive();
      } else {
        const bool guarded = accept("@");
        const bool negated = guarded && accept("!");
        const Slot guard = guarded ? operand() : 0;
        const Text word = take();
        if (accept(":")) {
          labels[word] = function_.code.size();
          continue;
        }
        Instruction instruction = decode(word);
        instruction.guard = guard;
        instruction.negated = negated;
        if (instruction.op == Op::brx) {
          instruction.slots.push_back(operand());
          expect(",");
        }
        if (instruction.op == Op::bra || instruction.op == Op::brx) {
          branches.emplace_back(function_.code.size(), take());
        }
        function_.loads_atomically |= instruction.relaxed && instruction.op == Op::ld;
        function_.stores_atomically |= instruction.relaxed && instruction.op == Op::st;
        read_operands(instruction);
        function_.code.push_back(std::move(instruction));
      }
    }
    function_.code.push_back({.op = Op::ret});
    for (const auto& [from, label] : branches) {
      function_.code[from].offset = labels.contains(label) ? labels[label] : (refuse("unknown label", label), 0);
    }
  }

  void read_directive() {
    if (token_ == ".shared") {
      read_variable();
      return;
    }
    if (token_ == ".local" || token_ == ".param") {
      place(function_.locals, function_.frame_bytes);
    } else if (token_ == ".reg") {
      const Text name = declaration().name;
      if (accept("<")) {
        for (Bits number = 0, count = constant(); number < count; ++number) {
          names_.back()[numbered_.emplace_back(std::string{name} + std::to_string(number))] = new_slot();
        }
        expect(">");
      } else {
        for (names_.back()[name] = new_slot(); accept(",");) {
          names_.back()[take()] = new_slot();
        }
      }
    } else {
      expect(".pragma");
      while (token_ != ";") {
        take();
      }
    }
    expect(";");
  }

  Slot operand() {
    for (std::size_t depth = names_.size(); depth-- != 0;) {
      if (names_[depth].contains(token_)) {
        return names_[depth].at(take());
      }
    }
    return accept("_") ? new_slot() : new_slot(constant());
  }

  void read_operands(Instruction& instruction) {
    while (!accept(";")) {
      if (accept("[")) {
        instruction.slots.push_back(operand());
        instruction.offset = accept("+") ? constant() : 0;
        expect("]");
      } else if (accept("{")) {
        if (instruction.op == Op::mov) {
          instruction.op = instruction.slots.empty() ? Op::unpack : Op::pack;
        }
      } else if (instruction.op == Op::call && module_.functions.contains(token_)) {
        instruction.callee = &module_.functions.find(take())->second;
      } else if (!accept(",") && !accept("}") && !accept("(") && !accept(")")) {
        instruction.slots.push_back(operand());
      }
    }
    if (instruction.op == Op::pack || instruction.op == Op::unpack) {
      instruction.count = static_cast<unsigned>(instruction.slots.size() - 1);
    } else if (instruction.op == Op::call && instruction.callee == nullptr) {
      refuse("a call through a pointer, before", token_);
    } else if (instruction.op != Op::call) {
      instruction.slots.resize(5);
    }
  }

  Module& module_;
  Text rest_;
  Text token_;
  Table<Bits> addresses_;
  Function function_;
  std::vector<Table<Slot>> names_;  // of each block that is open
  std::deque<std::string> numbered_;
};

}  // namespace

void read_ptx(Module& module, std::string_view text) { Reader{module, text}.read_all(); }

}  // namespace soft_gpu
