#include "tests/standin/grid.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <vector>

namespace standin {
namespace {

constexpr int kWarpSize = 32;
constexpr std::size_t kMostThreads = 1024;
constexpr std::size_t kBytesOfAllStacks = 256 << 20;
constexpr std::size_t kMostStackBytes = 1 << 20;

enum class State : std::uint8_t { at_shuffle, at_barrier, done };

struct Fiber {
  ucontext_t context{};
  State state = State::done;  ///< Where it last paused.
  unsigned long long value = 0;
};

struct Block {
  const Grid& grid;
  Lane lane;
  std::vector<Fiber> fibers;
  ucontext_t scheduler{};
  bool has_faulted = false;
  std::array<unsigned long long, kWarpSize> exchanged{};  ///< By the lanes of the warp that is running.
  int counted = 0;                                        ///< At the last barrier.
};

/// makecontext passes no pointers, and the driver runs one launch at a time.
Block* running = nullptr;

Fiber& current() { return running->fibers[running->lane.thread]; }

/// Each switch is a system call, so a lane hands over to the next of its warp, and only the last to the scheduler.
void pause_in(State state) {
  Fiber& paused = current();
  paused.state = state;
  const unsigned next = ++running->lane.thread;
  const bool is_last = next % kWarpSize == 0 || next == running->fibers.size() || running->has_faulted;
  swapcontext(&paused.context, is_last ? &running->scheduler : &running->fibers[next].context);
}

const unsigned long long* exchange(unsigned long long value) {
  current().value = value;
  pause_in(State::at_shuffle);
  return running->exchanged.data();
}

int sync_block(bool holds) {
  current().value = holds ? 1 : 0;
  pause_in(State::at_barrier);
  return running->counted;
}

void check_access(const void* address, unsigned long bytes, bool is_write) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes == 0 && running->grid.access(address, bytes, is_write)) return;
  std::fprintf(stderr, "stand-in driver: bad access of %lu bytes at %p\n", bytes, address);
  running->has_faulted = true;
  pause_in(State::done);
}

void note_write(const void* address, unsigned long bytes) { running->grid.access(address, bytes, true); }

void run_lane_of_each_block() {
  while (true) {
    running->grid.kernel->run(&running->lane, running->grid.argument);
    pause_in(State::done);
  }
}

bool all_in(const Fiber* first, std::size_t count, State state) {
  return std::all_of(first, first + count, [&](const Fiber& fiber) { return fiber.state == state; });
}

/// Runs a warp until it reaches a barrier or its end, so that warps drift as far apart as they legally can.
void run_warp(Block& block, unsigned first) {
  const int lanes = std::min<int>(kWarpSize, static_cast<int>(block.fibers.size() - first));
  Fiber* warp = &block.fibers[first];
  while (!block.has_faulted) {
    block.lane.thread = first;
    swapcontext(&block.scheduler, &warp->context);
    if (!all_in(warp, lanes, State::at_shuffle)) return;
    block.exchanged = {};
    for (int lane = 0; lane < lanes; ++lane) block.exchanged[lane] = warp[lane].value;
  }
}

bool run_block(Block& block) {
  while (true) {
    for (unsigned warp = (block.grid.threads + kWarpSize - 1) / kWarpSize; warp-- > 0;)
      run_warp(block, warp * kWarpSize);
    if (!all_in(block.fibers.data(), block.fibers.size(), State::at_barrier)) break;
    block.counted = 0;
    for (const Fiber& fiber : block.fibers) block.counted += static_cast<int>(fiber.value);
  }
  return !block.has_faulted && all_in(block.fibers.data(), block.fibers.size(), State::done);
}

void prepare(Fiber& fiber, char* stack, std::size_t bytes) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {stack, 0, bytes};
  makecontext(&fiber.context, run_lane_of_each_block, 0);
  fiber.context.uc_stack = {};  // Or AddressSanitizer clears the whole stack's shadow at each switch.
}

}  // namespace

bool run_grid(const Grid& grid) {
  if (grid.threads > kMostThreads) return false;
  Block block{grid,
              {0, 0, grid.blocks, grid.shared_bytes, sync_block, exchange, check_access, note_write, grid.nanoseconds},
              std::vector<Fiber>(grid.threads)};
  // Kept from launch to launch, since faulting its pages in takes longer than a small kernel.
  // They are mapped, since LeakSanitizer would read all of them on the heap.
  static char* const stacks =
      static_cast<char*>(mmap(nullptr, kBytesOfAllStacks, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::size_t stack_bytes = std::min(kMostStackBytes, kBytesOfAllStacks / std::bit_ceil(grid.threads));
  for (std::size_t thread = 0; thread < grid.threads; ++thread)
    prepare(block.fibers[thread], stacks + thread * stack_bytes, stack_bytes);
  running = &block;
  bool is_sound = true;
  for (; is_sound && block.lane.block < grid.blocks; ++block.lane.block) is_sound = run_block(block);
  running = nullptr;
  return is_sound;
}

}  // namespace standin
