#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace pipeline_runtime {

/// Threads that sleep until there is a loop to share. Running one allocates nothing.
class ThreadPool {
 public:
  /// The cores that this process may use.
  static std::size_t available_cores();

  /// `workers` counts the caller, which works too.
  explicit ThreadPool(std::size_t workers);
  ~ThreadPool();

  [[nodiscard]] std::size_t workers() const { return threads_.size() + 1; }

  /// Calls `task(index, worker)` for each index below `count`, and rethrows what one of them threw.
  template <class Task>
  void for_each(std::size_t count, const Task& task) {
    run({count, &task, [](const void* erased, std::size_t index, std::size_t worker) {
           (*static_cast<const Task*>(erased))(index, worker);
         }});
  }

 private:
  struct Loop {
    std::size_t count = 0;
    const void* task = nullptr;
    void (*call)(const void*, std::size_t, std::size_t) = nullptr;
  };

  void run(const Loop& loop);
  void serve(std::size_t worker);
  void take_indices(std::size_t worker);

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable ended_;
  Loop loop_;
  std::atomic<std::size_t> next_ = 0;
  std::size_t helping_ = 0;
  bool is_stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace pipeline_runtime
