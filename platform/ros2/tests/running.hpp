// A runner with a real pipeline, on the CPU or on the back end that TEST_BACKEND names.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <tuple>

#include "logic/runner.hpp"
#include "support.hpp"

namespace pipeline_runtime::ros {

inline ImageFields gray(std::int64_t stamp, std::uint32_t width = 4, const std::string& frame_id = "optical") {
  Bytes bytes(width);
  std::iota(bytes.begin(), bytes.end(), stamp);
  return {{stamp, frame_id}, "mono8", width, 1, width, false, payload(bytes)};
}

inline TensorFields reals(const Shape& shape, const std::vector<float>& values) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
  return {{}, "f32", shape, payload({bytes, bytes + sizeof(float) * values.size()})};
}

struct Published {
  Route route;
  Header header;
  Bytes bytes;
  std::optional<Calibration> calibration;
  TensorInfo tensor;

  [[nodiscard]] View view() const { return View::dense(bytes.data(), tensor); }
};

class Running : public testing::Test {
 protected:
  ~Running() override {
    open();
    runner_.reset();
    std::filesystem::remove(settings_.config);
  }

  void start(const std::string& text) {
    const char* backend = std::getenv("TEST_BACKEND");
    std::ofstream(settings_.config) << text
                                    << "\nruntime: {in_flight: 1, backend: " << (backend != nullptr ? backend : "cpu")
                                    << "}";
    runner_ = std::make_unique<Runner>(settings_, hooks());
  }

  Hooks hooks() {
    return {.built =
                [this](const std::vector<Route>&, const std::vector<LiveParameter>& parameters) {
                  std::unique_lock lock(mutex_);
                  news_ = parameters;
                  opened_.wait(lock, [&] { return !holds_builds_; });
                },
            .publish =
                [this](const Output& output) {
                  std::unique_lock lock(mutex_);
                  if (std::exchange(refuses_once_, false)) throw std::runtime_error("the transport is full");
                  published_.push_back(
                      {output.route, output.header, packed(output.view), output.calibration, output.tensor});
                  opened_.wait(lock, [&] { return !holds_results_; });
                },
            .log =
                [this](LogLevel, const char* message) {
                  const std::lock_guard lock(mutex_);
                  log_.emplace_back(message);
                },
            .look_up =
                [this](const std::string& frame, const Header& sensor) {
                  const std::lock_guard lock(mutex_);
                  ++look_ups_;
                  const auto found = transforms_.find({frame, sensor.frame_id, sensor.stamp_ns});
                  if (found == transforms_.end()) throw Error("not at " + std::to_string(sensor.stamp_ns));
                  return found->second;
                }};
  }

  void open() {
    const std::lock_guard lock(mutex_);
    holds_builds_ = holds_results_ = false;
    opened_.notify_all();
  }

  template <class Condition>
  static void await(const Condition& is_met) {
    for (const auto end = Clock::now() + std::chrono::minutes(1); !is_met();
         std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      if (Clock::now() > end) throw std::runtime_error("it never happened");
    }
  }

  Published result(std::size_t index) {
    await([&] { return locked(published_).size() > index; });
    return locked(published_)[index];
  }

  Published run(const ImageFields& image) {
    const std::size_t index = locked(published_).size();
    runner_->receive(0, image);
    return result(index);
  }

  template <class Value>
  Value locked(const Value& value) {
    const std::lock_guard lock(mutex_);
    return value;
  }

  std::uint64_t dropped(Drop cause) { return runner_->health().dropped(cause); }

  Settings settings_{.config = testing::TempDir() + "runner_test_" + std::to_string(getpid()) + ".yaml"};
  std::mutex mutex_;
  std::condition_variable opened_;
  bool holds_builds_ = false;
  bool holds_results_ = false;
  bool refuses_once_ = false;
  std::vector<Published> published_;
  std::vector<LiveParameter> news_;
  std::vector<std::string> log_;
  std::map<std::tuple<std::string, std::string, std::int64_t>, Transform> transforms_;
  int look_ups_ = 0;
  std::unique_ptr<Runner> runner_;
};

}  // namespace pipeline_runtime::ros
