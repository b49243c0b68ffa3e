#include "diagnose/sheet/write.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "diagnose/natural_order.hpp"
#include "diagnose/sheet/node.hpp"
#include "diagnose/sheet/values.hpp"
#include "fabricscope/text.hpp"
#include "formats/cabling/hostlist.hpp"
#include "formats/cabling/identity.hpp"
#include "formats/cabling/lines.hpp"

namespace fabricscope::diagnose::sheet {
namespace {

// Without it, Excel takes UTF-8 for the local code page.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

void add_row(std::span<const std::string_view> cells, std::string& csv) {
  for (const std::string_view cell : cells) {
    const std::string text = guarded(cell);
    if (text.find_first_of(",;\"") == text.npos) {
      csv += text;
    } else {
      csv += '"';
      for (const char letter : text) csv.append(letter == '"' ? 2 : 1, letter);
      csv += '"';
    }
    csv += ',';
  }
  csv.back() = '\n';
}

// A replaced switch has another id, so that is written only where the name is not enough.
class SharedNames {
 public:
  void add(std::string_view name, std::string_view id) {
    auto& [first_id, is_shared] =
        ids_.try_emplace(cabling::short_name(name), id, false).first->second;
    if (first_id != id) is_shared = any_ = true;
  }

  bool any() const { return any_; }
  std::string_view id_for(std::string_view name, std::string_view id) const {
    return any_ && ids_.at(cabling::short_name(name)).second ? id : "";
  }

 private:
  std::map<std::string, std::pair<std::string_view, bool>> ids_;
  bool any_ = false;
};

FirstSheet finished(FirstSheet sheet) {
  const bool is_ascii = std::ranges::all_of(sheet.csv, [](uint8_t byte) { return byte < 0x80; });
  if (!is_ascii) sheet.csv.insert(0, kByteOrderMark);
  return sheet;
}

// A name from the wire may hold what a sheet cannot, such as a line's end.
bool is_writable(const End& end) {
  const auto is_plain = [](std::string_view text) {
    return trim(text) == text && text.size() <= cabling::kMaxNameBytes &&
           text.find('\n') == text.npos &&
           cabling::plain_text('.' + std::string(text)).substr(1) == text;
  };
  return is_plain(end.machine) && is_plain(end.port);
}

}  // namespace

FirstSheet sheet_of(const Evidence& evidence) {
  const NodeView node(evidence);
  const std::vector<Socket> sockets = sockets_of(node);
  SharedNames shared;
  for (const Socket& socket : sockets) {
    if (!socket.heard.empty()) shared.add(socket.heard[0].machine, socket.heard[0].id);
  }
  FirstSheet sheet{
      "host,port,switch,switch_port,speed,module,module_serial,module_firmware,firmware,label"};
  sheet.csv += shared.any() ? ",switch_id\n" : "\n";
  std::map<std::string, std::string> taken;
  for (const Socket& socket : sockets) {
    if (node.port_at(socket.place)->is_virtual()) continue;
    const LinkView& link = *node.link_at(socket.place);
    const std::string port = port_name(socket.place);
    if (!link.is_up) {
      sheet.gaps.push_back(port + " is down, and has no row");
      continue;
    }
    End far = socket.heard.empty() ? End() : End(socket.heard[0]);
    if (!far.is_named()) {
      const std::string_view cause = link.label("fabric_neighbor_silent", "cause");
      sheet.gaps.push_back(fmt::format("{} hears no neighbour ({}), so its row has no switch", port,
                                       cause.empty() ? "not_listening" : cause));
    } else if (far.id = shared.id_for(far.machine, far.id); !is_writable(far)) {
      far = {};
      sheet.gaps.push_back(port +
                           " hears a name that a sheet cannot hold, so its row has no switch");
    } else if (const auto [first, is_new] = taken.emplace(key_of(far), port); !is_new) {
      far.port = {};
      sheet.gaps.push_back(
          fmt::format("{} hears the same port as {}, so its row has none", port, first->second));
    }
    const std::optional<double> gigabits = gigabits_at(socket.place, node);
    const std::string speed = gigabits ? fmt::format("{:g}G", *gigabits) : "";
    const DeviceView* device = node.device_at(socket.place);
    const auto module = [&link](const char* label) {
      return link.label("fabric_optics_info", label);
    };
    std::vector<std::string_view> cells{evidence.node,
                                        port,
                                        far.machine,
                                        far.port,
                                        speed,
                                        module("part_number"),
                                        module("serial"),
                                        module("firmware"),
                                        device != nullptr ? device->info("firmware") : "",
                                        ""};
    if (shared.any()) cells.push_back(far.id);
    add_row(cells, sheet.csv);
    ++sheet.cables;
  }
  return finished(std::move(sheet));
}

FirstSheet sheet_of(const cabling::Cabling& fabric) {
  SharedNames shared;
  for (const cabling::Switch& each : fabric.switches) shared.add(each.name, each.id);
  const bool has_trunks = !fabric.switch_links.empty();
  FirstSheet sheet{fmt::format("host,port,switch,switch_port,label{}{}{}\n",
                               shared.any() ? ",switch_id" : "",
                               has_trunks ? ",peer_switch,peer_switch_port" : "",
                               has_trunks && shared.any() ? ",peer_switch_id" : "")};
  const auto add = [&](const End& host, const cabling::Link& link, const cabling::Switch* peer) {
    const cabling::Switch& at = fabric.switches[link.at];
    std::vector<std::string_view> cells{host.machine, host.port, at.name, link.port, ""};
    if (shared.any()) cells.push_back(shared.id_for(at.name, at.id));
    if (has_trunks) cells.resize(cells.size() + (shared.any() ? 3 : 2));
    if (peer != nullptr) {
      const auto last = std::span(cells).last(shared.any() ? 3 : 2);
      last[0] = peer->name;
      last[1] = link.peer_port;
      if (shared.any()) last[2] = shared.id_for(peer->name, peer->id);
    }
    add_row(cells, sheet.csv);
    ++sheet.cables;
  };

  std::vector<std::vector<const cabling::Link*>> links_of(fabric.hosts.size());
  for (const cabling::Link& link : fabric.host_links) links_of[link.peer].push_back(&link);
  std::vector<uint32_t> hosts(fabric.hosts.size());
  std::iota(hosts.begin(), hosts.end(), 0);
  std::ranges::sort(hosts, NaturalOrder(),
                    [&](uint32_t at) -> const std::string& { return fabric.hosts[at]; });
  for (const uint32_t host : hosts) {
    auto& links = links_of[host];
    std::ranges::sort(links, NaturalOrder(), &cabling::Link::peer_port);
    for (size_t at = 0; at < links.size(); ++at) {
      const std::string& port = links[at]->peer_port;
      if (at > 0 && !port.empty() && port == links[at - 1]->peer_port &&
          port.find("bond") == port.npos) {
        sheet.gaps.push_back(fmt::format("{} {} hears two switches, and its row has the first",
                                         fabric.hosts[host], port));
      } else {
        add({fabric.hosts[host], port}, *links[at], nullptr);
      }
    }
  }
  for (const cabling::Link& link : fabric.switch_links) add({}, link, &fabric.switches[link.peer]);
  if (!fabric.oddities.empty()) {
    sheet.gaps.push_back(
        fmt::format("the map has {} oddities, and the sheet takes the cables as they are; "
                    "`topology export --format text` lists them",
                    fabric.oddities.size()));
  }
  return finished(std::move(sheet));
}

}  // namespace fabricscope::diagnose::sheet
