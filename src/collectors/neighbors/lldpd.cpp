#include "collectors/neighbors/lldpd.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/neighbors/settings.hpp"
#include "fabricscope/text.hpp"
#include "formats/lldpcli.hpp"
#include "inventory/netdevs.hpp"
#include "sys/capabilities.hpp"
#include "sys/fd.hpp"

namespace fabricscope::neighbors {
namespace {

constexpr Duration kTimeout = 5s;
constexpr Duration kAgeResolution = 1s;
constexpr size_t kMaxOutputBytes = 8 << 20;  // a neighbour takes about 4 KiB

// "2026-01-05T10:00:00 [WARN/control] unable to connect to socket /run/lldpd.socket: ...". The time
// would make it a new problem on every pass.
std::string complaint_in(std::string_view errors) {
  std::string_view line = errors.substr(0, errors.find('\n'));
  if (const size_t tag = line.find("] "); tag != line.npos) line.remove_prefix(tag + 2);
  return printable(trim(line).substr(0, 200));
}

// The socket as lldpcli will find it: /var/run is often a link to /run, which is the root's own.
Result<struct stat> find_socket(const Settings& settings) {
  const std::string root = settings.get(sys::kProgramRoot);
  const std::string path = settings.get(kLldpdSocket);
  struct stat socket{};
  if (const auto folder = sys::Fd::adopt(open(root.c_str(), O_PATH | O_CLOEXEC))) {
    const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    const auto found = sys::Fd::adopt(
        static_cast<int>(syscall(SYS_openat2, folder->get(), path.c_str(), &how, sizeof how)));
    if (found && fstat(found->get(), &socket) == 0) return socket;
  }
  // With no root, or before Linux 5.6.
  if (stat((root + path).c_str(), &socket) == 0) return socket;
  const int code = errno;
  return system_failure(code, printable(root + path));
}

// The same program can reconfigure lldpd, so no setting adds to its arguments.
Result<std::string> show(const Settings& settings, const std::vector<std::string>& what) {
  sys::Command command{
      .program = settings.get(kLldpcli),
      .arguments = {"-u", settings.get(kLldpdSocket), "-f", "json0", "show"},
      .timeout = kTimeout,
      .max_output_bytes = kMaxOutputBytes,
      // Debian gives the program and the socket to other users, so even root needs this.
      .capabilities = sys::capabilities(CAP_DAC_OVERRIDE),
      .root = settings.get(sys::kProgramRoot),
  };
  command.arguments.insert(command.arguments.end(), what.begin(), what.end());
  auto exit = sys::run(command);
  if (!exit) return Error{exit.error().cause, exit.error().message};
  if (exit->status == 0) return std::move(exit->output);
  const std::string complaint = complaint_in(exit->errors);
  const bool is_denied = complaint.find("Permission denied") != complaint.npos;
  return failure(is_denied ? Cause::denied : Cause::failed, "{}: {}", command.program,
                 complaint.empty() ? fmt::format("exited with {}", exit->status) : complaint);
}

Result<Lldpd::Answer> read(const Context& context) {
  const Settings& settings = context.settings;
  TRY(find_socket(settings));

  const std::string program = settings.get(kLldpcli);
  const std::string chassis = TRY(show(settings, {"chassis"}));
  const std::string table = TRY(show(settings, {"neighbors", "details"}));
  Lldpd::Answer answer{TRY(lldpcli::decode_chassis(chassis).within(program))};
  const Instant now = context.clock.now();
  for (auto& [netdev, said, age] : TRY(lldpcli::decode_neighbors(table).within(program))) {
    answer.by_netdev[netdev].push_back(
        {std::move(said), age ? std::optional(now - *age) : std::nullopt, "lldpd"});
  }
  return answer;
}

// lldpd makes its socket anew when it starts.
std::string identity_of_socket(const Settings& settings) {
  const struct stat socket = find_socket(settings).value_or({});
  return fmt::format("{} {} {}", settings.get(kLldpcli), socket.st_ino, socket.st_ctime);
}

// lldpd can miss a short loss of carrier, and then keeps the switch that the cable was taken from
// until its TTL is over. One that has appeared since then has taken its place.
void drop_replaced(std::vector<Neighbor>& neighbors, Instant carrier_changed, Instant now) {
  std::optional<Instant> newest;
  for (const Neighbor& neighbor : neighbors) {
    if (neighbor.said.is_switch()) newest = std::max(newest, neighbor.since);
  }
  if (newest < carrier_changed - kAgeResolution) return;
  std::erase_if(neighbors, [&](const Neighbor& neighbor) {
    const std::chrono::seconds ttl(neighbor.said.seconds_to_live);
    return neighbor.said.is_switch() && neighbor.since < newest && now < *newest + ttl;
  });
}

}  // namespace

Result<void> Lldpd::refresh(const Machine& machine, const Context& context) {
  const Instant now = context.clock.now();
  const std::string socket = identity_of_socket(context.settings);
  if (any_carrier_changed(machine, now) || socket != socket_) paced_ = {};
  socket_ = socket;
  answer_ = TRY(paced_.get(now, query_interval(context.settings), [&] { return read(context); }));
  return {};
}

bool Lldpd::any_carrier_changed(const Machine& machine, Instant now) {
  bool any = false;
  std::map<std::string, Carrier> carriers;
  for (const Port& port : machine.ports) {
    const auto known = carriers_.find(port.netdev.name);
    const bool is_known = known != carriers_.end();
    Carrier carrier{carrier_changes(port.path, is_known ? known->second.changes : 0)};
    if (is_known) {
      const bool has_changed = known->second.changes != carrier.changes;
      carrier.changed_after = has_changed ? last_pass_ : known->second.changed_after;
      any = any || has_changed;
    }
    carriers.emplace(port.netdev.name, carrier);
  }
  carriers_ = std::move(carriers);
  last_pass_ = now;
  return any;
}

Hearing Lldpd::hearing(const Port& port, Instant now) const {
  const std::optional<Instant> changed = carriers_.at(port.netdev.name).changed_after;
  Hearing hearing{.silence = changed > now - kPatience ? Silence::waiting : Silence::not_sent};
  if (const auto known = answer_.by_netdev.find(port.netdev.name);
      known != answer_.by_netdev.end()) {
    hearing.neighbors = known->second;
  }
  if (changed) drop_replaced(hearing.neighbors, *changed, now);
  return hearing;
}

}  // namespace fabricscope::neighbors
