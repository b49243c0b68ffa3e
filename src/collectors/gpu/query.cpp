#include "collectors/gpu/query.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "collectors/gpu/gpu.hpp"
#include "fabricscope/text.hpp"
#include "formats/nvidia/address.hpp"
#include "inventory/state_dir.hpp"
#include "owners/resolver.hpp"

namespace fabricscope::gpu {
namespace {

using SteadyClock = std::chrono::steady_clock;

// The report lists every pair of clocks that each GPU supports.
constexpr size_t kMaxOutputBytes = 16 << 20;

bool has_active_link(const nvidia::NvlinksByUuid& all) {
  return std::ranges::any_of(all, [](const auto& gpu) {
    return std::ranges::any_of(gpu.second,
                               [](const auto& it) { return it.second.is_active.value_or(false); });
  });
}

// The runs of one reading, which share its deadline.
class Session {
 public:
  Session(const Settings& settings, Reading& reading)
      : settings_(settings),
        reading_(reading),
        program_(settings.get(kProgram)),
        root_(settings.get(settings.get(kRoot).empty() ? sys::kProgramRoot : kRoot)),
        deadline_(SteadyClock::now() + settings.get(kTimeout)) {}

  Result<void> read(std::vector<std::string> addresses) {
    if (!is_own_machine(settings_) && !settings_.is_set(kProgram)) {
      return failure(Cause::unsupported, "{} is set and {} is not, so nvidia-smi is not run",
                     kSysfs.key, kProgram.key);
    }
    auto report = ask_for_report({"-q", "-x"});
    // Older drivers give up at the first GPU that is lost.
    std::erase_if(addresses, [&](const auto& it) { return std::ranges::count(reading_.lost, it); });
    if (!report && !reading_.lost.empty() && !addresses.empty()) {
      std::ranges::transform(addresses, addresses.begin(), nvidia::bus_id);
      report = ask_for_report({"-q", "-x", "-i", fmt::to_string(fmt::join(addresses, ","))});
    }
    reading_.report = TRY(std::move(report));
    reading_.has_report = true;
    return read_links();
  }

 private:
  // The same program can reset a GPU and clear its counters, so no setting adds to the arguments.
  Result<sys::Exit> run(std::vector<std::string> arguments) const {
    auto exit = sys::run({.program = program_,
                          .arguments = std::move(arguments),
                          .timeout = deadline_ - SteadyClock::now(),
                          .max_output_bytes = kMaxOutputBytes,
                          .root = root_});
    if (!exit && exit.error().cause == Cause::timeout) {
      return failure(Cause::timeout, "{} did not answer in {:g}s and was killed", program_,
                     seconds(settings_.get(kTimeout)));
    }
    if (exit || exit.error().code != ENOENT) return exit;
    return failure(settings_.is_set(kProgram) ? Cause::missing : Cause::unsupported,
                   "{}; {} says where nvidia-smi is", exit.error().message, kProgram.key);
  }

  // It exits with an error too when only one GPU is missing from what it prints.
  Result<nvidia::Report> ask_for_report(std::vector<std::string> arguments) {
    const sys::Exit exit = TRY(run(std::move(arguments)));
    const std::string said = exit.errors + '\n' + exit.output;
    std::ranges::copy(nvidia::lost_gpus(said), std::back_inserter(reading_.lost));
    auto report = nvidia::decode_report(exit.output);
    if (report || exit.status == 0) return std::move(report).within(program_);
    if (is_own_machine(settings_) && access((root_ + "/dev/nvidiactl").c_str(), F_OK) != 0) {
      return failure(Cause::unsupported,
                     "{} sees no /dev/nvidiactl; the drop-in gpu.conf, or the chart's gpuAccess, "
                     "gives it",
                     program_);
    }
    const auto lines = split(said, '\n');
    return failure(Cause::failed, "{} exited with {}{}{:.200}", program_, exit.status,
                   lines.empty() ? "" : ": ", lines.empty() ? "" : printable(lines.front()));
  }

  // Its exit status says nothing here: to have no NVLink is an error to some versions.
  Result<void> read_links() {
    std::string text = TRY(run({"nvlink", "-s"})).output;
    reading_.links = TRY(nvidia::decode_nvlinks(text));
    if (!has_active_link(reading_.links)) return {};
    text += '\n' + TRY(run({"nvlink", "-e"})).output;
    text += '\n' + TRY(run({"nvlink", "-gt", "d"})).output;
    reading_.links = TRY(nvidia::decode_nvlinks(text));
    return {};
  }

  const Settings& settings_;
  Reading& reading_;
  const std::string program_;
  const std::string root_;
  const Instant deadline_;
};

// These files take the driver's lock, so they are left alone once it has hung.
void read_names(const Settings& settings, const std::vector<std::string>& addresses,
                Reading& reading) {
  if (reading.problem && reading.problem->cause == Cause::timeout) return;
  if (!is_own_machine(settings) && !settings.is_set(owners::kProcfs)) return;
  for (const std::string& address : addresses) {
    if (std::ranges::count(reading.report.gpus, address, &nvidia::Gpu::address) > 0) continue;
    const auto text = sys::read_file(
        fmt::format("{}/driver/nvidia/gpus/{}/information", settings.get(owners::kProcfs), address),
        4096);
    if (text) reading.names.emplace_back(nvidia::decode_information(*text)).address = address;
  }
}

Reading read(const Settings& settings, const std::vector<std::string>& addresses, Instant now) {
  Reading reading{.started = now};
  const Instant began = SteadyClock::now();
  if (const auto done = Session(settings, reading).read(addresses); !done) {
    reading.problem = done.error();
  }
  reading.took = SteadyClock::now() - began;
  reading.since_boot = owners::since_boot();
  read_names(settings, addresses, reading);
  return reading;
}

}  // namespace

void Query::start(const Settings& settings, std::vector<std::string> addresses, Instant now) {
  const std::lock_guard lock(mutex_);
  if (running_since_) return;
  std::thread([self = shared_from_this(), settings, addresses = std::move(addresses), now] {
    Reading reading = read(settings, addresses, now);
    const std::lock_guard ending(self->mutex_);
    self->reading_ = std::move(reading);
    self->running_since_.reset();
    self->ended_.notify_all();
  }).detach();
  running_since_ = now;
}

std::optional<Instant> Query::running_since() const {
  const std::lock_guard lock(mutex_);
  return running_since_;
}

std::optional<Reading> Query::take(Duration patience) {
  std::unique_lock lock(mutex_);
  ended_.wait_for(lock, patience, [&] { return !running_since_; });
  return std::exchange(reading_, std::nullopt);
}

}  // namespace fabricscope::gpu
