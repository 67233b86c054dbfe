#include "logic/runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace pipeline_runtime::ros {
namespace {

std::size_t fresh_samples(const Match& frame) {
  return std::count(frame.is_reused.begin(), frame.is_reused.end(), false);
}

/// A message holds only the rows that a list has.
TensorInfo as_sent(const TensorInfo& list, const View& rows) {
  return {.name = list.name,
          .type = list.type,
          .shape = {static_cast<std::int64_t>(rows.rows), list.shape[1]},
          .transforms = list.transforms,
          .columns = list.columns,
          .labels = list.labels};
}

}  // namespace

Runner::Runner(const Settings& settings, Hooks hooks)
    : description_(settings.description()),
      options_(description_.options()),
      feeds_(description_, settings.poses),
      route_rules_{settings.clouds, settings.map_frame.empty() ? feeds_.common_frame() : settings.map_frame},
      tf_timeout_(settings.tf_timeout()),
      hooks_(std::move(hooks)),
      matcher_(inputs().size(), settings.match_rules()),
      calibrations_(inputs().size()) {
  description_.set("runtime.when_full", "wait");  // Frames are dropped here, where they are counted.
  for (const InputDeclaration& input : inputs()) health_.inputs.push_back({.name = input.name});
  worker_ = std::thread([this] { work(); });
}

Runner::~Runner() {
  Lock lock(mutex_);
  is_stopping_ = true;
  changed_.notify_all();
  lock.unlock();
  worker_.join();
}

void Runner::receive(std::size_t input, const ImageFields& image) { admit(input, image); }
void Runner::receive(std::size_t input, const CompressedImageFields& image) { admit(input, image); }
void Runner::receive(std::size_t input, const CloudFields& cloud) { admit(input, cloud); }
void Runner::receive(std::size_t input, const TensorFields& tensor) { admit(input, tensor); }

void Runner::receive(std::size_t input, const CameraInfoFields& info) {
  const Lock lock(mutex_);
  std::string& complaint = health_.inputs.at(input).camera_complaint;
  try {
    calibrations_[input] = read_calibration(info);
    if (!calibrations_[input]) complaint.clear();
  } catch (const Error& refusal) {
    calibrations_[input].reset();
    complain(complaint, fmt::format("input '{}': {}", inputs()[input].name, refusal.what()));
  }
}

void Runner::count_lost(std::size_t input, std::uint64_t count) {
  const Lock lock(mutex_);
  health_.inputs.at(input).lost += count;
}

template <class Fields>
void Runner::admit(std::size_t input, const Fields& fields) {
  std::optional<Sample> sample;
  std::string cause;
  try {
    sample = read_sample(inputs().at(input), fields);  // Decoding takes too long to hold the lock.
  } catch (const Error& refusal) {
    cause = refusal.what();
  }
  Lock lock(mutex_);
  if (options_.when_full == Options::WhenFull::wait) changed_.wait(lock, [&] { return !waiting_; });
  InputHealth& health = health_.inputs.at(input);
  ++health.received;
  std::optional<Match> frame;
  if (sample) {
    frame = matcher_.add(input, std::move(*sample), Clock::now());
    health.complaint.clear();
  } else {
    ++health_.dropped(Drop::malformed);
    complain(health.complaint, fmt::format("input '{}': {}", health.name, cause));
  }
  if (frame && (!waiting_ || options_.when_full != Options::WhenFull::drop_newest)) std::swap(frame, waiting_);
  if (frame) health_.dropped(health_.is_building ? Drop::building : Drop::full) += fresh_samples(*frame);
  changed_.notify_all();
}

void Runner::change(const Changes& changes) {
  Lock lock(mutex_);
  ++tuners_;
  changed_.wait(lock, [&] { return !is_submitting_; });
  --tuners_;
  changed_.notify_all();
  if (!assembly_) throw ConfigError("there is no pipeline until the first messages have arrived");
  tuning_.change(assembly_->pipeline, changes);
}

Health Runner::health() const {
  const Lock lock(mutex_);
  Health health = health_;
  health.dropped(Drop::unmatched) = matcher_.unmatched();
  if (assembly_) health.report = assembly_->pipeline.report();
  return health;
}

void Runner::work() {
  Lock lock(mutex_);
  while (await_frame(lock)) {
    const Setup setup = setup_for(*waiting_);
    const bool fits = is_usable_ && assembly_->setup == setup;
    if (!fits && failed_ != setup) {
      build(setup, lock);  // The frame goes on waiting, so `when_full` applies to it.
      continue;
    }
    Match frame = *std::exchange(waiting_, std::nullopt);
    changed_.notify_all();
    if (fits && add_poses(frame, lock)) {
      submit(frame, lock);
    } else {
      health_.dropped(fits ? Drop::no_transform : Drop::failed) += fresh_samples(frame);
    }
  }
  changed_.wait(lock, [&] { return in_flight_.empty(); });
}

/// Until a frame waits and there is room for it. False if the runner stops first.
bool Runner::await_frame(Lock& lock) {
  while (!is_stopping_) {
    if (!waiting_) waiting_ = matcher_.expire(Clock::now());
    if (waiting_ && tuners_ == 0 && std::ssize(in_flight_) < options_.in_flight) return true;
    if (const auto deadline = matcher_.deadline(); deadline && !waiting_) {
      changed_.wait_until(lock, *deadline);
    } else {
      changed_.wait(lock);
    }
  }
  return false;
}

Setup Runner::setup_for(const Match& frame) {
  Setup setup;
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    InputSetup& input = setup.emplace_back(InputSetup{inputs()[i].name, frame.samples[i].form, calibrations_[i]});
    if (!input.calibration) continue;
    const Shape& shape = input.form.shape;
    std::string& complaint = health_.inputs[i].camera_complaint;
    if (input.calibration->height == shape.at(0) && input.calibration->width == shape.at(1)) {
      complaint.clear();
      continue;
    }
    complain(complaint,
             fmt::format("input '{}': its camera_info is for {}x{} and its images are {}x{}, so it is not used",
                         input.name, input.calibration->width, input.calibration->height, shape[1], shape[0]));
    input.calibration.reset();
  }
  for (const PoseInput& pose : feeds_.poses) setup.push_back({pose.name, pose.form});
  return setup;
}

void Runner::build(const Setup& setup, Lock& lock) {
  health_.is_building = true;
  changed_.wait(lock, [&] { return in_flight_.empty(); });
  lock.unlock();
  std::optional<std::string> failure;
  try {
    // The old pipeline stays until the new one works, and checks the changes to parameters meanwhile.
    auto assembly = std::make_unique<Assembly>(description_, setup, route_rules_, hooks_.log);
    assembly->pipeline.on_result(
        [this, built = assembly.get()](Status status, Result result) { finish(*built, status, std::move(result)); });
    Lock swapping(mutex_);
    const std::vector<LiveParameter> news = tuning_.carry_over(assembly->pipeline, hooks_.log);
    std::swap(assembly, assembly_);
    swapping.unlock();
    hooks_.built(assembly_->routes, news);
    hooks_.log(LogLevel::info, ("built for " + describe(setup)).c_str());
  } catch (const std::exception& error) {
    failure = fmt::format("{} (building for {})", error.what(), describe(setup));
  }
  lock.lock();
  health_.is_building = false;
  if (failure) return fail(setup, *failure);
  ++health_.builds;
  is_usable_ = true;
  failed_.reset();
  health_.failure.clear();
}

/// A transform often comes a little after the message that needs it. False if one does not come in time.
bool Runner::add_poses(Match& frame, Lock& lock) {
  constexpr std::chrono::milliseconds kPause(1);
  const Clock::time_point deadline = Clock::now() + tf_timeout_;
  for (auto pose = feeds_.poses.begin(); pose != feeds_.poses.end();) {
    const Header sensor = frame.samples[pose->sensor].header;
    try {
      frame.samples.push_back(pose->sample(sensor, hooks_.look_up(pose->frame, sensor)));
      ++pose;
    } catch (const Error& absence) {
      if (Clock::now() < deadline && !changed_.wait_for(lock, kPause, [&] { return is_stopping_; })) continue;
      const std::string text = fmt::format("input '{}': there is no transform from '{}' to '{}': {}", pose->name,
                                           sensor.frame_id, pose->frame, absence.what());
      // The cause names the stamp, so it differs each time.
      if (std::exchange(health_.pose_complaint, text).empty()) hooks_.log(LogLevel::warning, text.c_str());
      return false;
    }
  }
  health_.pose_complaint.clear();
  return true;
}

void Runner::submit(const Match& frame, Lock& lock) {
  const Frame views = assembly_->frame_of(frame.samples);
  Ticket ticket{.fresh = fresh_samples(frame)};
  ticket.first_fresh = std::find(frame.is_reused.begin(), frame.is_reused.end(), false) - frame.is_reused.begin();
  for (const Sample& sample : frame.samples) ticket.headers.push_back(sample.header);
  for (std::size_t i = 0; i < inputs().size(); ++i) {
    if (frame.is_reused[i]) ++health_.inputs[i].reused;
  }
  in_flight_.push_back(std::move(ticket));
  is_submitting_ = true;
  lock.unlock();
  const Status status = assembly_->pipeline.submit(views);  // On the CPU this computes the frame.
  lock.lock();
  is_submitting_ = false;
  changed_.notify_all();
  if (status == Status::ok) return;
  in_flight_.pop_back();
  health_.dropped(Drop::failed) += fresh_samples(frame);
  fail(assembly_->setup, assembly_->pipeline.error());
}

void Runner::finish(const Assembly& assembly, Status status, Result result) {
  Lock lock(mutex_);
  const Ticket ticket = in_flight_.front();
  lock.unlock();
  const bool is_bad = result.has_bad_parameters();
  const bool is_published = status == Status::ok && !is_bad && publish(assembly, ticket, result);
  result.release();
  lock.lock();
  if (status != Status::ok) fail(assembly.setup, assembly.pipeline.error());
  if (is_published) {
    ++health_.frames;
  } else {
    health_.dropped(is_bad ? Drop::bad_parameters : Drop::failed) += ticket.fresh;
  }
  in_flight_.pop_front();
  changed_.notify_all();
}

bool Runner::publish(const Assembly& assembly, const Ticket& ticket, const Result& result) const try {
  for (std::size_t i = 0; i < assembly.routes.size(); ++i) {
    const Route& route = assembly.routes[i];
    const std::size_t input = route.input.value_or(ticket.first_fresh);
    const TensorInfo& tensor = result.tensors()[i];
    const View& view = result.outputs()[i];
    const std::optional<TensorInfo> list = tensor.is_list() ? std::optional(as_sent(tensor, view)) : std::nullopt;
    Output output{route, ticket.headers[input], list ? *list : tensor, view};
    const std::optional<Calibration>& calibration = assembly.setup[input].calibration;
    if (route.has_camera && calibration) {
      output.calibration = output_calibration(output.tensor, *calibration);
    }
    hooks_.publish(output);
  }
  return true;
} catch (const std::exception& error) {
  hooks_.log(LogLevel::error, error.what());  // The next frame may get through.
  return false;
}

void Runner::fail(const Setup& setup, const std::string& cause) {
  is_usable_ = false;
  failed_ = setup;
  if (std::exchange(health_.failure, cause) != cause) hooks_.log(LogLevel::error, cause.c_str());
}

/// Logs a complaint when it starts, and not for each message.
void Runner::complain(std::string& complaint, const std::string& text) {
  if (std::exchange(complaint, text) != text) hooks_.log(LogLevel::warning, text.c_str());
}

}  // namespace pipeline_runtime::ros
