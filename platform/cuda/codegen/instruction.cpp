#include "platform/cuda/codegen/instruction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace pipeline_runtime::cuda {
namespace {

struct Form {
  std::string_view name;
  int operands;
  int cost;
  std::string_view text;
};

const Form& form_of(Opcode opcode) {
#define PIPELINE_RUNTIME_FORM(name, operands, cost, text) Form{#name, operands, cost, text},
  static constexpr std::array kForms = {PIPELINE_RUNTIME_OPCODES(PIPELINE_RUNTIME_FORM)};
#undef PIPELINE_RUNTIME_FORM
  return kForms.at(static_cast<std::size_t>(opcode));
}

bool opens_block(Opcode opcode) { return opcode >= Opcode::loop && opcode <= Opcode::otherwise; }
bool closes_block(Opcode opcode) { return opcode >= Opcode::otherwise; }

bool has_no_variable(const Instruction& instruction) {
  return is_pure(instruction.opcode) && form_of(instruction.opcode).cost == 0;
}

int words_of_result(const Instruction& instruction) {
  if (is_load(instruction.opcode)) return static_cast<int>((instruction.a + 3) / 4);
  if (instruction.kind == Kind::boolean) return 0;
  return instruction.kind == Kind::i32 || instruction.kind == Kind::f32 ? 1 : 2;
}

std::string_view type_of(Kind kind) {
  return std::array{"auto", "bool", "i32", "i64", "f32"}.at(static_cast<std::size_t>(kind));
}

std::string text_of(const Instruction& instruction, const std::vector<std::string>& names) {
  const std::string_view pattern = form_of(instruction.opcode).text;
  std::string text;
  std::size_t named = 0;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
      continue;
    }
    switch (const char key = pattern[++i]) {
      case 'a': text += std::to_string(instruction.a); break;
      case 'b': text += std::to_string(instruction.b); break;
      case 'x': text += fmt::format("{:#06x}", instruction.a); break;
      case 's': text += instruction.word; break;
      case 't': text += type_of(instruction.kind); break;
      case '*':
        for (std::size_t rest = named; rest < instruction.operands.size(); ++rest)
          text += (rest > named ? ", " : "") + names[instruction.operands[rest]];
        break;
      default: named = key - '0'; text += names[instruction.operands.at(named++)];
    }
  }
  return text;
}

}  // namespace

void check(const Code& code) {
  std::vector<bool> is_known(code.instructions.size());
  std::vector<std::vector<Id>> blocks(1);
  for (const Id id : code.order) {
    const Instruction& instruction = code.instructions.at(id);
    const Form& form = form_of(instruction.opcode);
    const auto require = [&](bool holds, std::string_view rule) {
      if (!holds) throw std::logic_error(fmt::format("the instruction {} breaks the rule that {}", form.name, rule));
    };
    require(!form.text.empty(), "a choice of bytes is made before printing");
    require(form.operands < 0 || form.operands == std::ssize(instruction.operands), "it has all its operands");
    for (const Id operand : instruction.operands) {
      require(is_known.at(operand), "an operand is computed earlier, in a block that is still open");
      const bool is_variable = code.instructions[operand].opcode == Opcode::variable;
      const bool wants_variable = instruction.opcode == Opcode::read || instruction.opcode == Opcode::assign;
      require(is_variable == (wants_variable && operand == instruction.operands[0]), "a variable is read or assigned");
    }
    if (closes_block(instruction.opcode)) {
      require(blocks.size() > 1, "a block is opened before it is closed");
      for (const Id inner : blocks.back()) is_known[inner] = false;
      blocks.pop_back();
    }
    if (opens_block(instruction.opcode)) blocks.emplace_back();
    is_known[id] = !is_statement(instruction.opcode);
    blocks.back().push_back(id);
  }
  if (blocks.size() != 1) throw std::logic_error("a block of instructions is never closed");
}

double count_instructions(const Code& code) {
  double count = 0;
  std::vector<double> runs = {1};
  for (const Id id : code.order) {
    const Instruction& instruction = code.instructions[id];
    count += runs.back() * form_of(instruction.opcode).cost;
    if (instruction.opcode == Opcode::end) {
      runs.pop_back();
    } else if (instruction.opcode == Opcode::otherwise) {
      runs.back() = 0;
    } else if (opens_block(instruction.opcode)) {
      runs.push_back(runs.back() * static_cast<double>(instruction.opcode == Opcode::loop ? instruction.a : 1));
    }
  }
  return count;
}

int count_live_words(const Code& code) {
  std::vector<bool> is_live(code.instructions.size());
  int live = 0;
  const auto use_operands = [&](const auto& self, Id id) -> void {
    for (const Id operand : code.instructions[id].operands) {
      if (has_no_variable(code.instructions[operand])) {
        self(self, operand);
      } else if (!is_live[operand]) {
        is_live[operand] = true;
        live += words_of_result(code.instructions[operand]);
      }
    }
  };
  int most = 0;
  for (auto id = code.order.rbegin(); id != code.order.rend(); ++id) {
    if (has_no_variable(code.instructions[*id])) continue;
    if (is_live[*id]) live -= words_of_result(code.instructions[*id]);
    use_operands(use_operands, *id);
    most = std::max(most, live);
  }
  return most;
}

std::string print(const Code& code, std::size_t indent) {
  std::vector<std::string> names(code.instructions.size());
  std::string text;
  std::size_t variables = 0;
  for (const Id id : code.order) {
    const Instruction& instruction = code.instructions[id];
    std::string line = text_of(instruction, names);
    if (has_no_variable(instruction)) {
      names[id] = std::move(line);
      continue;
    }
    if (!is_statement(instruction.opcode)) {
      const bool is_variable = instruction.opcode == Opcode::variable;
      names[id] = fmt::format("{}{}", is_variable ? "kept" : "v", variables++);
      line = fmt::format("{}{} {} = {};", is_variable ? "" : "const ", type_of(instruction.kind), names[id], line);
    }
    if (closes_block(instruction.opcode)) indent -= 2;
    const std::size_t start = line.find('\n') + 1;  // A pragma stays in the first column.
    text += line.insert(start, indent, ' ') + '\n';
    if (opens_block(instruction.opcode)) indent += 2;
  }
  return text;
}

}  // namespace pipeline_runtime::cuda
