#include "diagnose/checks/port_memory.hpp"

#include <unistd.h>

#include "diagnose/checks/judge.hpp"
#include "diagnose/checks/known_ports.hpp"
#include "fabricscope/text.hpp"
#include "formats/json_parse.hpp"
#include "inventory/inventory.hpp"
#include "inventory/state_dir.hpp"
#include "sys/directory.hpp"
#include "sys/draft.hpp"

namespace fabricscope::diagnose {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kFormat = "fabricscope-ports";
constexpr int kPortsVersion = 1;
constexpr size_t kMostPortsBytes = 1 << 20;

template <class Port>
auto fields_of(Port& port) {
  return std::array{std::pair{"device", &port.place.device},
                    std::pair{"port", &port.place.port},
                    std::pair{"netdev", &port.place.netdev},
                    std::pair{"pci_address", &port.pci_address},
                    std::pair{"guid", &port.guid},
                    std::pair{"switch", &port.cable.switch_name},
                    std::pair{"switch_port", &port.cable.switch_port},
                    std::pair{"module_serial", &port.cable.module_serial}};
}

bool is_of_this_machine(const Evidence& evidence) {
  return evidence.boot_id == boot_id();
}

// The file's path, or why these ports are not for remembering.
Result<std::string> path_for(const Evidence& evidence, const Settings& settings) {
  const std::string folder = TRY(state_folder(settings));
  if (!is_of_this_machine(evidence)) {
    return failure(Cause::unsupported, "the evidence is another machine's");
  }
  return fmt::format("{}/{}", folder, kPortsFile);
}

Result<std::vector<KnownPort>> recall(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::vector<KnownPort>();
  return decode_known_ports(TRY(sys::read_file(path, kMostPortsBytes))).within(path);
}

// Such a function is still on the bus, and its driver is VFIO's or keeps an RDMA device for it.
bool is_lent(const KnownPort& port, const std::string& sysfs) {
  if (port.pci_address.empty()) return false;
  const auto function = sys::Directory::open(sysfs + "/bus/pci/devices/" + port.pci_address);
  return function && (function->folder("infiniband") ||
                      function->link_name("driver").value_or("").find("vfio") != std::string::npos);
}

}  // namespace

std::string encode_known_ports(std::span<const KnownPort> ports) {
  Json document{{"format", kFormat}, {"version", kPortsVersion}, {"ports", Json::array()}};
  for (const KnownPort& port : ports) {
    Json& entry = document["ports"].emplace_back(Json::object());
    for (const auto& [key, text] : fields_of(port)) {
      if (!text->empty()) entry[key] = *text;
    }
  }
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

Result<std::vector<KnownPort>> decode_known_ports(std::string_view text) {
  try {
    const Json document = parse_json<Json>(text);
    if (document.at("format") != kFormat)
      return failure(Cause::malformed, "is not a list of ports");
    if (const int version = whole_number<int>(document.at("version")); version != kPortsVersion) {
      return failure(Cause::unsupported, "has version {}, and this fabricscope reads {}", version,
                     kPortsVersion);
    }
    std::vector<KnownPort> ports;
    for (const Json& entry : document.at("ports")) {
      for (const auto& [key, field] : fields_of(ports.emplace_back()))
        *field = entry.value(key, "");
    }
    return ports;
  } catch (const Json::exception& error) {
    return failure(Cause::malformed, "is damaged: {:.200}", printable(error.what()));
  }
}

Verdict judge_and_remember(const Evidence& evidence, Expectations expected, Learning learning) {
  const Result<std::string> path = path_for(evidence, expected.settings);
  const Result<std::vector<KnownPort>> known = path ? recall(*path) : path.error();
  if (known) expected.known_ports = *known;
  if (path && !known) expected.memory_problem = known.error().message;
  const NodeView node(evidence);
  expected.known_ports = with_vanished(std::move(expected.known_ports), node);
  for (const KnownPort* missing : missing_ports(expected.known_ports, node)) {
    expected.known_ports[missing - expected.known_ports.data()].is_lent =
        is_of_this_machine(evidence) && is_lent(*missing, expected.settings.get(kSysfs));
  }
  Verdict verdict = judge(node, expected);

  Result<void> kept = path ? Result<void>() : path.error();
  if (known && learning == Learning::yes) {
    const std::vector<KnownPort> learnt = learn_ports(*known, node, expected.settings);
    if (learnt != *known) kept = sys::replace_file(*path, encode_known_ports(learnt));
    if (kept && learnt.size() >= kMostKnownPorts) {
      kept = failure(Cause::limit, "{}: is full at {} ports, and takes no new one", *path,
                     kMostKnownPorts);
    }
  }
  if (!kept) {
    verdict.not_checked.push_back(
        {"device_gone", {}, "ports are not remembered over a reboot: " + kept.error().message});
  }
  return verdict;
}

}  // namespace fabricscope::diagnose
