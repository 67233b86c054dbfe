#include "runtime/support/thread_pool.hpp"

#include <sched.h>

#include <utility>

namespace pipeline_runtime {

std::size_t ThreadPool::available_cores() {
  cpu_set_t cores{};
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

ThreadPool::ThreadPool(std::size_t workers) {
  for (std::size_t worker = 1; worker < workers; ++worker) threads_.emplace_back([this, worker] { serve(worker); });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(const Loop& loop) {
  std::unique_lock lock(mutex_);
  loop_ = loop;
  next_ = 0;
  lock.unlock();
  if (loop.count > 1) started_.notify_all();
  take_indices(0);
  lock.lock();
  ended_.wait(lock, [&] { return helping_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(std::size_t worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    started_.wait(lock, [&] { return is_stopping_ || next_ < loop_.count; });
    if (is_stopping_) return;
    ++helping_;
    lock.unlock();
    take_indices(worker);
    lock.lock();
    if (--helping_ == 0) ended_.notify_one();
  }
}

void ThreadPool::take_indices(std::size_t worker) {
  for (std::size_t index = next_++; index < loop_.count; index = next_++) {
    try {
      loop_.call(loop_.task, index, worker);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
  }
}

}  // namespace pipeline_runtime
