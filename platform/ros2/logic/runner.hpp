#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "logic/assembly.hpp"
#include "logic/health.hpp"
#include "logic/matcher.hpp"
#include "logic/poses.hpp"
#include "logic/settings.hpp"
#include "logic/tuning.hpp"

namespace pipeline_runtime::ros {

/// One output of one frame. It is valid during the call that gets it.
struct Output {
  const Route& route;
  const Header& header;
  const TensorInfo& tensor;
  const View& view;
  std::optional<Calibration> calibration;
};

/// `built` and `publish` run on threads of the runner's, never at the same time, and may call it. The others may not.
struct Hooks {
  /// Before a pipeline's first frame, with the live parameters that are new or have gone back to the file's value.
  std::function<void(const std::vector<Route>&, const std::vector<LiveParameter>&)> built;
  std::function<void(const Output&)> publish;
  Logger log;
  /// From a sensor's frame to another, at its stamp. It throws Error if that is not known yet, and is then tried again.
  std::function<Transform(const std::string& frame, const Header& sensor)> look_up;
};

/// All of the node that needs no ROS. Messages are matched on the caller's thread, and one frame then waits for a
/// worker, which builds a pipeline that fits it and submits it. Any thread may call the runner.
class Runner {
 public:
  Runner(const Settings& settings, Hooks hooks);
  /// Publishes the frames in flight, and abandons those that wait.
  ~Runner();

  /// Those that come from topics.
  [[nodiscard]] const std::vector<InputDeclaration>& inputs() const { return feeds_.topics; }

  /// These decode the message, and wait for nothing unless `when_full` is `wait`.
  void receive(std::size_t input, const ImageFields& image);
  void receive(std::size_t input, const CompressedImageFields& image);
  void receive(std::size_t input, const CloudFields& cloud);
  void receive(std::size_t input, const TensorFields& tensor);
  void receive(std::size_t input, const CameraInfoFields& info);
  /// Counts messages that never arrived.
  void count_lost(std::size_t input, std::uint64_t count);

  /// Changes live parameters for the same frame, or throws ConfigError and changes none.
  void change(const Changes& changes);

  [[nodiscard]] Health health() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// What is kept of a frame in flight.
  struct Ticket {
    std::vector<Header> headers;
    std::size_t first_fresh = 0;
    std::size_t fresh = 0;
  };

  template <class Fields>
  void admit(std::size_t input, const Fields& fields);
  void work();
  bool await_frame(Lock& lock);
  Setup setup_for(const Match& frame);
  void build(const Setup& setup, Lock& lock);
  bool add_poses(Match& frame, Lock& lock);
  void submit(const Match& frame, Lock& lock);
  void finish(const Assembly& assembly, Status status, Result result);
  bool publish(const Assembly& assembly, const Ticket& ticket, const Result& result) const;
  void fail(const Setup& setup, const std::string& cause);
  void complain(std::string& complaint, const std::string& text);

  Description description_;
  const Options options_;
  const Feeds feeds_;
  const RouteRules route_rules_;
  const std::chrono::nanoseconds tf_timeout_;
  const Hooks hooks_;

  mutable std::mutex mutex_;  ///< For all below. It is never held while a frame runs or a pipeline is built.
  std::condition_variable changed_;
  Matcher matcher_;
  std::vector<std::optional<Calibration>> calibrations_;
  std::optional<Match> waiting_;
  std::deque<Ticket> in_flight_;
  std::optional<Setup> failed_;  ///< It is not tried again.
  bool is_usable_ = false;       ///< There is an assembly, and it has not failed.
  bool is_stopping_ = false;
  bool is_submitting_ = false;
  int tuners_ = 0;  ///< The calls of `change` that wait for the gap between two frames.
  Health health_;
  Tuning tuning_;
  std::unique_ptr<Assembly> assembly_;  ///< Only the worker replaces it.
  std::thread worker_;
};

}  // namespace pipeline_runtime::ros
