#include "topology/label/rails.hpp"

#include <algorithm>
#include <map>

#include "topology/label/keys.hpp"

namespace fabricscope::topology::label {
namespace {

constexpr size_t kMaxSeries = 4096;

using Labels = std::map<std::string_view, std::string>;

// Those of `name{key="value",…} 1`.
Result<Labels> labels_in(std::string_view line) {
  Labels labels;
  size_t at = line.find('{');
  while (at < line.size() && line[at] != '}') {
    const size_t equals = line.find("=\"", at);
    if (equals == line.npos) break;
    const std::string_view key = line.substr(at + 1, equals - at - 1);
    std::string value;
    for (at = equals + 2; at < line.size() && line[at] != '"'; ++at) {
      const bool is_escaped = line[at] == '\\' && at + 1 < line.size();
      if (is_escaped) ++at;
      value += is_escaped && line[at] == 'n' ? '\n' : line[at];
    }
    labels[key] = std::move(value);
    ++at;
  }
  if (at < line.size() && line[at] == '}') return labels;
  return failure(Cause::failed, "this is not a series: {}", line.substr(0, 100));
}

class Listener {
 public:
  Result<void> take(std::string_view line) {
    static constexpr std::pair<std::string_view, void (Listener::*)(Labels&)> kReaders[] = {
        {"fabric_collector_state{", &Listener::take_state},
        {"fabric_neighbor_entries{", &Listener::take_port},
        {"fabric_neighbor_silent{", &Listener::take_silence},
        {"fabric_neighbor_info{", &Listener::take_neighbor},
        {"fabric_gpu_nvlink_domain_info{", &Listener::take_nvlink_domain},
    };
    for (const auto& [start, read] : kReaders) {
      if (!line.starts_with(start)) continue;
      if (++series_ > kMaxSeries) {
        return failure(Cause::limit, "has over {} series of neighbours", kMaxSeries);
      }
      Labels labels = TRY(labels_in(line));
      (this->*read)(labels);
    }
    return {};
  }

  Result<std::vector<Rail>> rails() && {
    if (state_.empty()) return failure(Cause::failed, "has no `neighbors` collector");
    if (state_ != "up") return failure(Cause::failed, "its `neighbors` collector is {}", state_);
    std::vector<Rail> rails;
    rails.reserve(rails_.size());
    for (auto& [key, rail] : rails_) rails.push_back(std::move(rail));
    return rails;
  }

 private:
  // The worst of its sources. One with nothing to read hides no port.
  void take_state(Labels& labels) {
    if (labels["collector"] != "neighbors" || (!state_.empty() && state_ != "up")) return;
    state_ = labels["state"] == "unsupported" ? "up" : labels["state"];
  }

  void take_port(Labels& labels) { rail_of(labels).network = labels["network"]; }
  void take_silence(Labels& labels) { rail_of(labels).silence = labels["cause"]; }

  void take_neighbor(Labels& labels) {
    if (labels["kind"] != "switch") return;
    const cabling::Switch heard{labels["switch"], labels["switch_id"]};
    std::vector<cabling::Switch>& switches = rail_of(labels).switches;
    if (std::ranges::count(switches, heard) == 0) switches.push_back(heard);
  }

  void take_nvlink_domain(Labels& labels) {
    const std::string& domain = labels["domain"];
    if (is_domain_name(domain)) rails_[{"", domain}] = {domain, std::string(kScaleUp)};
  }

  // Ports can share a netdev, and a bond's netdevs share a port.
  Rail& rail_of(Labels& labels) {
    const std::string port = fmt::format("{}/{}", labels["device"], labels["port"]);
    Rail& rail = rails_[{labels["netdev"], port}];
    rail.name = labels["netdev"].empty() ? port : labels["netdev"];
    return rail;
  }

  std::map<std::pair<std::string, std::string>, Rail> rails_;
  std::string state_;
  size_t series_ = 0;
};

}  // namespace

Result<std::vector<Rail>> hear_rails(const daemon_client::Address& daemon) {
  Listener listener;
  TRY(daemon_client::scrape(daemon, [&](std::string_view line) { return listener.take(line); }));
  return std::move(listener).rails().within(daemon.url);
}

}  // namespace fabricscope::topology::label
