// One node against its rows of the sheet.
#include "diagnose/checks/rules.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/sheet/node.hpp"
#include "diagnose/sheet/strays.hpp"
#include "diagnose/sheet/values.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/layout.hpp"

namespace fabricscope::diagnose {
namespace {

using namespace sheet;

constexpr std::pair<std::string_view, std::string_view> kCuresForSilence[] = {
    {"", "It takes the neighbors collector; `fabricscope status` says why that is not up."},
    {"waiting",
     "A switch speaks about every 30 s: ask a running daemon, run lldpd, or use --window 65s."},
    {"not_listening",
     "Run as root or ask a running daemon; `fabricscope status` says what is in the way."},
    {"queries_off", "Set neighbors.infiniband: true."},
    {"not_sent", "Turn LLDP on at the switch's port."},
};

struct ModuleFact {
  std::string_view Row::* expected;
  const char* label;  // of fabric_optics_info
  const char* noun;
  const char* check;
  bool (*fits)(std::string_view expected, std::string_view found, const Observation& module);
};

// A part number, perhaps after its vendor, or words for its kind: "400G DR4", "OSFP".
bool is_that_part(std::string_view expected, std::string_view part, const Observation& module) {
  const std::string number = cabling::letters_of(part);
  std::string kind;
  for (const char* label : {"vendor", "form_factor", "media", "interface"}) {
    kind += cabling::letters_of(module.label(label)) + ' ';
  }
  std::string words(expected);
  if (cabling::letters_of(words) == number) return true;
  if (words.find(' ') == words.npos && words.find("G-") != words.npos)
    std::ranges::replace(words, '-', ' ');
  return std::ranges::all_of(split(words, ' '), [&](std::string_view written) {
    const std::string word = cabling::letters_of(written);
    return word == number || kind.find(word) != kind.npos;
  });
}

constexpr ModuleFact kModuleFacts[] = {
    {&Row::module, "part_number", "module", "wrong_module", is_that_part},
    {&Row::module_serial, "serial", "module's serial number", "wrong_module",
     [](std::string_view expected, std::string_view found, const Observation&) {
       return lower_case(expected) == lower_case(found);
     }},
    {&Row::module_firmware, "firmware", "module's firmware", "wrong_firmware",
     [](std::string_view expected, std::string_view found, const Observation&) {
       return is_same_version(expected, found);
     }},
};

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

class Comparison {
 public:
  Comparison(const Sheet& sheet, const NodeView& node, Report& report)
      : sheet_(sheet), node_(node), report_(report), sockets_(sockets_of(node)) {}

  void run() {
    std::vector<const Row*> rows;
    for (const Row& row : sheet_.rows) rows.push_back(&row);
    bindings_ = bind_rows(rows, sockets_);
    for (const Binding& binding : bindings_) {
      switch (binding.outcome) {
        case Binding::Outcome::found: compare(*binding.row, *binding.socket); break;
        case Binding::Outcome::absent: report_absent(*binding.row); break;
        default: report_.add(ambiguity_of(binding));
      }
    }
    for (Finding& finding : explain_strays(strays_, sheet_.rows, sheet_.others)) {
      report_.add(std::move(finding));
    }
    for (const Socket& socket : sockets_) {
      if (is_listed(socket) || node_.port_at(socket.place)->is_virtual()) continue;
      report_.omit({"sheet", socket.place, "the sheet has no row for it"});
    }
  }

 private:
  bool is_listed(const Socket& socket) const {
    return std::ranges::count(bindings_, &socket, &Binding::socket) > 0;
  }

  // Where the sheet says what is right, neither siblings nor a general setting do.
  void overrule(std::string_view check, const Place& place) {
    std::erase_if(report_.findings, [&](const Finding& finding) {
      const LinkView* link = node_.link_at(finding.place);
      return finding.check == check && finding.place.device == place.device &&
             (finding.place.port.empty() || (link != nullptr && link->place == place));
    });
  }

  void cannot_tell(const Row& row, const Place& place, std::string_view noun,
                   std::string_view expected, std::string_view cause, std::string_view next) {
    report_.add(
        {"sheet_unverified", Severity::unknown, place,
         fmt::format("The {} should be {} (line {}), but {}", noun, expected, row.line, cause),
         std::string(next)});
  }

  void compare(const Row& row, const Socket& socket) {
    const LinkView& link = *node_.link_at(socket.place);
    Cable cable{.label = std::string(row.label)};
    if (!link.is_up) {
      cable.switch_name = row.far.machine;
      cable.switch_port = row.far.port;
    }
    report_.cables.emplace_back(socket.place, std::move(cable));
    compare_firmware(row, socket.place);
    // A state that could not be read is reported as that.
    if (node_.port_at(socket.place)->find("fabric_rdma_port_state") == nullptr &&
        link.find("fabric_link_up") == nullptr) {
      return cannot_tell(row, socket.place, "link", "up", "its state was not read",
                         "See `fabricscope status`.");
    }
    if (!link.is_up) return report_down(row, link);
    compare_neighbor(row, socket, link);
    compare_speed(row, socket.place);
    compare_module(row, link);
  }

  void report_down(const Row& row, const LinkView& link) {
    const PortView& port = *node_.port_at(link.place);
    std::erase(report_.spare_ports, port.place);
    std::erase_if(report_.not_checked, [&](const Omission& one) {
      return one.check == "link_down" && one.place == link.place;
    });
    std::erase_if(report_.findings, [](const Finding& one) { return one.check == "no_devices"; });
    const bool is_known = std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      return finding.check == "link_down" &&
             (finding.place == link.place || finding.place == port.place);
    });
    if (is_known) return;
    const std::string_view reason = link.label("fabric_link_down_reason_info", "reason");
    report_.add({"link_down", row.is_management ? Severity::warning : Severity::critical,
                 link.place,
                 fmt::format("The link is down{}{}, and line {} of the sheet has a cable here",
                             reason.empty() ? "" : ": ", reason, row.line),
                 "See that the cable is seated at both ends, and that both ports are enabled."});
  }

  void compare_neighbor(const Row& row, const Socket& socket, const LinkView& link) {
    if (!row.far.is_named() || socket.hears(row.far)) return;
    if (!socket.heard.empty()) return strays_.push_back({&row, {}, socket.place, socket.heard[0]});
    const std::string_view cause = link.label("fabric_neighbor_silent", "cause");
    const auto* const cure =
        std::ranges::find(kCuresForSilence, cause, [](auto pair) { return pair.first; });
    cannot_tell(row, socket.place, "neighbour", title_of(row.far),
                cause.empty() ? "nothing listens for it" : fmt::format("none is heard ({})", cause),
                cure != std::end(kCuresForSilence)
                    ? cure->second
                    : "`fabricscope status` says why the port hears nothing.");
  }

  void compare_speed(const Row& row, const Place& place) {
    const std::optional<double> expected = gigabits_of(row.speed);
    if (!expected) return;
    const std::optional<double> found = gigabits_at(place, node_);
    if (!found) {
      return cannot_tell(row, place, "speed", row.speed, "the driver gives none",
                         "Ask ethtool, or empty that cell.");
    }
    overrule("link_speed", place);
    overrule("odd_speed", place);
    if (is_same_speed(*found, *expected)) return;
    const bool is_slow = *found < *expected;
    report_.add({"link_speed", is_slow ? Severity::critical : Severity::warning, place,
                 fmt::format("The link runs at {:g} Gb/s, and line {} of the sheet has {:g} Gb/s",
                             *found, row.line, *expected),
                 is_slow ? "Compare the speed that both ends are set to with what the module "
                           "supports; then reseat the cable."
                         : "Correct the sheet, or the speed that both ends are set to."});
  }

  void compare_module(const Row& row, const LinkView& link) {
    const Observation* module = link.find("fabric_optics_info");
    std::string_view reported;
    for (const ModuleFact& fact : kModuleFacts) {
      const std::string_view expected = row.*fact.expected;
      if (expected.empty()) continue;
      const std::string_view found = module != nullptr ? module->label(fact.label) : "";
      if (found.empty()) {
        return cannot_tell(
            row, link.place, fact.noun, expected,
            module != nullptr ? "the module does not say" : "no module can be read",
            module != nullptr
                ? "Empty that cell."
                : "Run as root or ask a running daemon, with the optics collector on.");
      }
      if (fact.fits(expected, found, *module) || reported == fact.check) continue;
      reported = fact.check;
      report_.add(
          {fact.check, Severity::warning, link.place,
           fmt::format("The {} is {}, and line {} of the sheet has {}", fact.noun, found, row.line,
                       expected),
           "If the module was changed on purpose, correct the sheet; else put that right."});
    }
  }

  void compare_firmware(const Row& row, const Place& place) {
    if (row.firmware.empty()) return;
    const DeviceView* device = node_.device_at(place);
    const std::string_view found = device != nullptr ? device->info("firmware") : "";
    if (found.empty()) {
      return cannot_tell(row, place, "firmware", row.firmware, "the adapter does not say",
                         "Empty that cell.");
    }
    overrule("odd_firmware", place);
    const bool is_known = std::ranges::count(stale_devices_, device) > 0;
    if (is_known || is_same_version(row.firmware, found)) return;
    stale_devices_.push_back(device);
    report_.add({"wrong_firmware", Severity::warning, place,
                 fmt::format("The adapter runs firmware {}, and line {} of the sheet has {}", found,
                             row.line, row.firmware),
                 "Flash that version and restart the adapter, or correct the sheet."});
  }

  // A sheet also has ports that no collector watches, under names that only their owner knows. So
  // one is called missing only where its name is like those that are here.
  bool is_surely_missing(const Row& row) const {
    const bool is_all_read =
        std::ranges::none_of(node_.evidence.sources, [](const SourceReport& source) {
          return source.collector == "rdma" && source.state != State::up &&
                 source.state != State::unsupported;
        });
    const std::string shape = without_digits(host_port_key(row.port()));
    const auto is_alike = [&](const Socket& socket) {
      return std::ranges::count(socket.names, shape, without_digits) > 0;
    };
    return is_all_read && (sounds_like_rdma_device(row.port()) || is_pci_address(row.port()) ||
                           std::ranges::any_of(sockets_, is_alike));
  }

  void report_unreached(const Row& row) {
    const bool is_all_heard =
        !sockets_.empty() && std::ranges::none_of(sockets_, [this](const Socket& socket) {
          return socket.heard.empty() && node_.link_at(socket.place)->is_up &&
                 !node_.port_at(socket.place)->is_virtual();
        });
    report_.add(
        {is_all_heard ? "miswired" : "sheet_unverified",
         is_all_heard ? Severity::critical : Severity::unknown,
         {},
         fmt::format("No port is heard to lead to {} ({})", title_of(row.far), source_of(row)),
         "Look at that cable. With the node's port in the row, more can be told.",
         {.label = std::string(row.label)}});
  }

  void report_absent(const Row& row) {
    if (row.is_management || sounds_like_management(row.port())) {
      return report_.omit(
          {"sheet", {}, fmt::format("{} of line {} is a management port", row.port(), row.line)});
    }
    if (row.port().empty()) return report_unreached(row);
    const Cable cable{
        std::string(row.far.machine), std::string(row.far.port), {}, std::string(row.label)};
    const auto renamed = std::ranges::find_if(sockets_, [&](const Socket& socket) {
      return row.far.is_named() && !is_listed(socket) && socket.hears(row.far);
    });
    if (renamed != sockets_.end()) {
      return report_.add(
          {"sheet_unclear", Severity::unknown, renamed->place,
           fmt::format("Line {} of the sheet calls the port to {} {}, which no port here is called",
                       row.line, title_of(row.far), row.port()),
           fmt::format("If that is this port, call it {} in the sheet.", port_name(renamed->place)),
           cable});
    }
    if (!is_surely_missing(row)) {
      return report_.add(
          {"sheet_unclear",
           Severity::unknown,
           {},
           fmt::format("Line {} of the sheet has {}, which is none of the ports that were read",
                       row.line, row.port()),
           "Name it by its netdev, RDMA device or PCI address; or give it the network "
           "`management`.",
           cable});
    }
    report_missing(row, cable);
  }

  void report_missing(const Row& row, const Cable& cable) {
    const std::string name = host_port_key(row.port());
    for (Finding& gone : report_.findings) {
      const Place& place = gone.place;
      if (gone.check != "device_gone" || (name != place.netdev && name != place.device &&
                                          name != place.device + '/' + place.port)) {
        continue;
      }
      gone.cable.label = row.label;
      return;
    }
    const bool is_device = sounds_like_rdma_device(name);
    report_.add({"missing_port", Severity::critical,
                 is_device ? Place{name.substr(0, name.find('/'))} : Place{{}, {}, name},
                 fmt::format("Line {} of the sheet has {}, and this node has no such port",
                             row.line, row.port()),
                 "See whether lspci shows the adapter, and what the kernel's log says of it; or "
                 "correct the sheet.",
                 cable});
  }

  const Sheet& sheet_;
  const NodeView& node_;
  Report& report_;
  std::vector<Socket> sockets_;
  std::vector<Binding> bindings_;
  std::vector<Stray> strays_;
  std::vector<const DeviceView*> stale_devices_;
};

}  // namespace

void sheet_rules(const NodeView& node, const Expectations& expected, Report& report) {
  if (!expected.sheet) return;
  const Sheet& sheet = *expected.sheet;
  if (!sheet.ignored.empty()) {
    report.omit(
        {"sheet", {}, fmt::format("not read from the sheet: {}", fmt::join(sheet.ignored, ", "))});
  }
  if (!sheet.rows.empty()) return Comparison(sheet, node, report).run();
  report.add({"sheet_unclear",
              Severity::unknown,
              {},
              fmt::format("The sheet has no row for {}{}{}", node.evidence.node,
                          sheet.like_node.empty() ? "" : ", but has ", sheet.like_node),
              "Add this node's rows, or give its name in the sheet with --node-name."});
}

}  // namespace fabricscope::diagnose
