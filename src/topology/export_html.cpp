// web/fabric.js has the shape of the data.
#include "topology/export_html.hpp"

#include <fmt/format.h>

#include <map>

#include "formats/cabling/identity.hpp"
#include "formats/json_text.hpp"

namespace fabricscope::topology {
namespace {

using json_text::array;
using json_text::quote;

constexpr std::pair<std::string_view, std::string_view> kPages[] = {
#include "map_page.inc"
};
constexpr std::string_view kPage = kPages[0].second;
constexpr std::string_view kPlaceOfData = "<!-- data -->";

// Numbers the hosts, then the switches, and then the nodes that only Prometheus knows.
class Machines {
 public:
  explicit Machines(const cabling::Cabling& cabling) : cabling_(cabling) {
    for (const std::string& host : cabling.hosts) hosts_.add(host, count_++);
    for (const cabling::Switch& each : cabling.switches) switches_.add(each.name, count_++);
  }

  size_t of_switch(uint32_t at) const { return cabling_.hosts.size() + at; }

  std::optional<uint32_t> find(const std::string& name) const {
    if (const auto known = known_.find(name); known != known_.end()) return known->second;
    const auto host = hosts_.find(name);
    return host ? host : switches_.find(name);
  }

  uint32_t find_or_add(const std::string& name) {
    const auto number = find(name);
    if (!number) strangers_.push_back(name);
    return known_[name] = number ? *number : count_++;
  }

  // As the map spells it.
  std::string_view switch_name(std::string_view heard) const {
    const std::string_view name = cabling::switch_name_in(heard);
    const auto number = switches_.find(name);
    return number ? cabling_.switches[*number - of_switch(0)].name : name;
  }

  const std::vector<std::string>& strangers() const { return strangers_; }

 private:
  const cabling::Cabling& cabling_;
  cabling::NameIndex hosts_;
  cabling::NameIndex switches_;
  std::map<std::string, uint32_t> known_;
  std::vector<std::string> strangers_;
  uint32_t count_ = 0;
};

std::string hosts_json(const Map& map) {
  size_t host = 0;
  return array(map.seats, [&](const Seat& seat) {
    std::string row = fmt::format("[{},{}", quote(map.cabling.hosts[host++]), seat.absent_since);
    for (const Level& level : kLevels) row += "," + quote(seat.placement.*level.domain);
    return row += ']';
  });
}

std::string cables_json(const cabling::Cabling& cabling, const Machines& machines) {
  std::vector<std::string> rows;
  const auto add = [&](const cabling::Link& link, size_t peer) {
    rows.push_back(fmt::format("[{},{},{},{}]", machines.of_switch(link.at), quote(link.port), peer,
                               quote(link.peer_port)));
  };
  for (const cabling::Link& link : cabling.host_links) add(link, link.peer);
  for (const cabling::Link& link : cabling.switch_links) add(link, machines.of_switch(link.peer));
  return array(rows, std::identity());
}

std::string answer_json(const Answer& answer, Machines& machines) {
  const std::string rows = array(answer.rows, [&](const Answer::Row& row) {
    std::string text = fmt::format("[{},{:.4g}", machines.find_or_add(row.node), row.value);
    for (size_t at = 0; at < row.labels.size(); ++at) {
      const std::string_view label = row.labels[at];
      text += "," + quote(answer.labels[at] == "switch" ? machines.switch_name(label) : label);
    }
    return text += ']';
  });
  return fmt::format(R"({}:{{"labels":{},"rows":{}}})", quote(answer.name),
                     array(answer.labels, quote), rows);
}

std::string data_json(const Map& map, const std::optional<Readings>& readings) {
  Machines machines(map.cabling);
  std::vector<std::string> answers;
  if (readings) {
    for (const Answer& answer : readings->answers) answers.push_back(answer_json(answer, machines));
  }
  const auto a_switch = [](const cabling::Switch& it) {
    return fmt::format("[{},{}]", quote(it.name), quote(it.id));
  };
  const auto domain = [&](const Domain& it) {
    const auto number = [&](uint32_t at) { return fmt::to_string(machines.of_switch(at)); };
    return fmt::format("[{},{},{}]", quote(it.level), quote(it.name), array(it.switches, number));
  };
  const auto oddity = [&](const cabling::Oddity& it) {
    const auto number = machines.find(it.node);
    return fmt::format("[{},{},{},{},{}]", number ? fmt::to_string(*number) : quote(it.node),
                       quote(it.kind), quote(it.port), quote(it.peer), quote(it.detail));
  };

  return fmt::format(
      R"({{"levels":{},"hosts":{},"switches":{},"strangers":{},"domains":{},"cables":{},)"
      R"("oddities":{},"at":{},"readings":{{{}}}}})",
      array(kLevels, [](const Level& it) { return quote(it.name); }), hosts_json(map),
      array(map.cabling.switches, a_switch), array(machines.strangers(), quote),
      array(map.domains, domain), cables_json(map.cabling, machines),
      array(map.cabling.oddities, oddity),
      readings ? fmt::format("{:.3f}", seconds(readings->at.time_since_epoch())) : "null",
      fmt::join(answers, ","));
}

}  // namespace

std::string to_html(const Map& map, const std::optional<Readings>& readings) {
  const size_t place = kPage.find(kPlaceOfData);
  std::string page(kPage.substr(0, place));
  page += R"(<script type="application/json" id="data">)";
  // Only a `<` could end the element, and in JSON it stands only within a string.
  for (const char letter : data_json(map, readings)) {
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
  return page.append("</script>").append(kPage.substr(place + kPlaceOfData.size()));
}

}  // namespace fabricscope::topology
