#include "platform/cuda/codegen/stream.hpp"

#include <algorithm>
#include <span>

namespace pipeline_runtime::cuda {
namespace {

/// Enough to keep the memory busy, in few registers.
constexpr std::int64_t kBytesAhead = 64;

/// Reorders instructions that have no barrier among them.
void stream_run(const Code& code, std::span<Id> run) {
  constexpr std::int64_t kOnDemand = -1;
  // When each can run, in bytes loaded so far. What needs no load waits until it is wanted.
  std::vector<std::int64_t> ready(code.instructions.size(), kOnDemand);
  std::vector<bool> is_pending(code.instructions.size());
  std::vector<std::pair<std::int64_t, Id>> due;
  std::int64_t loaded = 0;
  for (const Id id : run) {
    const Instruction& instruction = code.instructions[id];
    is_pending[id] = true;
    for (const Id operand : instruction.operands) ready[id] = std::max(ready[id], ready[operand]);
    if (is_load(instruction.opcode)) {
      const std::int64_t ahead = instruction.opcode == Opcode::load_shared ? kBytesAhead / 4 : kBytesAhead;
      const std::int64_t address = ready[id];
      // A lookup follows its index, and any other load takes its turn.
      if (address == kOnDemand) ready[id] = loaded += std::max<std::int64_t>(instruction.a, 4);
      due.emplace_back(address == kOnDemand ? loaded - ahead : address, id);
    } else if (ready[id] != kOnDemand || is_statement(instruction.opcode)) {
      due.emplace_back(ready[id], id);
    }
  }
  std::ranges::sort(due);

  std::vector<Id> order;
  const auto place = [&](const auto& self, Id id) -> void {
    if (!is_pending[id]) return;
    is_pending[id] = false;
    for (const Id operand : code.instructions[id].operands) self(self, operand);
    order.push_back(id);
  };
  for (const auto& [time, id] : due) place(place, id);
  for (const Id id : run) place(place, id);
  std::ranges::copy(order, run.begin());
}

}  // namespace

void stream_loads(Code& code) {
  for (auto first = code.order.begin(); first != code.order.end();) {
    const auto last =
        std::find_if(first, code.order.end(), [&](Id id) { return is_barrier(code.instructions[id].opcode); });
    if (last - first > 1) stream_run(code, {first, last});
    first = last == code.order.end() ? last : last + 1;
  }
}

}  // namespace pipeline_runtime::cuda
