#include "evidence_fixture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "cli/config.hpp"
#include "collectors/catalog.hpp"
#include "diagnose/checks/words.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::test {
namespace {

using diagnose::Evidence;
using diagnose::Observation;
using Words = std::vector<std::string>;
using LabelMap = std::map<std::string, std::string, std::less<>>;

Words words_of(std::string_view line) {
  Words words(1);
  bool is_quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter != ' ' || is_quoted) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

std::pair<const CollectorType*, const Metric*> declaration_of(const std::string& name) {
  for (const CollectorType* type : catalog()) {
    for (const Metric& metric : type->metrics) {
      if (metric.name == name) return {type, &metric};
    }
  }
  throw std::invalid_argument("no collector declares " + name);
}

class Builder {
 public:
  void read(std::string_view line) {
    const Words words = words_of(line);
    const std::string& verb = words.front();
    if (verb == "window") {
      evidence_.window = std::chrono::seconds(std::stoi(words.at(1)));
    } else if (verb == "rails") {
      for (int rail = 0; rail < std::stoi(words.at(1)); ++rail) {
        read(fmt::format("adapter mlx5_{0} netdev=rail{0}", rail));
      }
    } else if (verb == "adapter") {
      add_adapter(words);
    } else if (verb == "source") {
      while (name_of(source(words).state) != words.at(3)) next_state(source(words).state);
    } else if (verb == "problem") {
      const auto cause =
          std::ranges::find(kCauses, words.at(3), [](Cause c) { return name_of(c); });
      source(words).problems.push_back(
          {kCauses.at(cause - kCauses.begin()),
           fmt::format("{}", fmt::join(words.begin() + 4, words.end(), " "))});
    } else if (verb == "*") {
      for (const std::string& device : adapters_) add_series(device, words);
    } else if (verb != "set") {
      add_series(verb, words);
    }
  }

  Evidence finish() {
    for (auto& [key, observation] : series_) {
      observation.span = evidence_.window;
      observation.peak_per_second = observation.per_second().value_or(0);
      evidence_.observations.push_back(observation);
    }
    return evidence_;
  }

 private:
  static void next_state(State& state) {
    state = state == State::off ? State::starting : static_cast<State>(static_cast<int>(state) + 1);
  }

  diagnose::SourceReport& source(const Words& words) {
    for (diagnose::SourceReport& known : evidence_.sources) {
      if (known.collector == words.at(1) && known.source == words.at(2)) return known;
    }
    evidence_.sources.push_back({words.at(1), words.at(2), State::up, {}});
    return evidence_.sources.back();
  }

  void add_adapter(const Words& words) {
    const std::string& name = words.at(1);
    Words device{name,
                 "rdma_device_info",
                 "driver=mlx5_core",
                 "model=MT4129",
                 "board=MT_0000000838",
                 "firmware=28.39.1002",
                 "function=pf",
                 fmt::format("guid=0200:0000:0000:{:04x}", adapters_.size() + 1),
                 fmt::format("pci_address=0000:{:02x}:00.0", adapters_.size() + 16)};
    Words port{name, "rdma_port_info", "link_layer=Ethernet"};
    for (const std::string& label : std::span(words).subspan(2)) {
      if (label.starts_with("netdev=")) netdevs_[name] = label.substr(7);
      (label.starts_with("netdev=") || label.starts_with("link_layer=") ? port : device)
          .push_back(label);
    }
    adapters_.push_back(name);
    add_series(name, device);
    add_series(name, port);
    read(name + " rdma_port_state 4");
    read(name + " rdma_port_physical_state 5");
    read(name + " rdma_port_speed_bytes_per_second 50e9");
    read(name + " rdma_port_width_lanes 4");
    read(fmt::format("node rdma_devices {}", adapters_.size()));
  }

  void add_series(const std::string& subject, const Words& words) {
    Observation observation{.name = "fabric_" + words.at(1), .first = 1, .last = 1};
    const auto [collector, metric] = declaration_of(observation.name);
    source({"", std::string(collector->name), "node"});

    LabelMap labels;
    if (subject != "node") {
      const auto parts = split(subject, '/');
      const std::string device(parts.front());
      labels = {{"device", device},
                {"port", std::string(parts.size() > 1 ? parts[1] : "1")},
                {"netdev", netdevs_[device]}};
    }
    for (const std::string& word : std::span(words).subspan(2)) {
      if (const size_t equals = word.find('='); equals != word.npos) {
        if (std::ranges::count(metric->labels, word.substr(0, equals)) == 0) {
          throw std::invalid_argument(observation.name + " has no such label: " + word);
        }
        labels[word.substr(0, equals)] = word.substr(equals + 1);
      } else if (word == "ended") {
        observation.current = false;
      } else {
        set_values(observation, word);
      }
    }
    for (const std::string_view name : metric->labels) {
      const auto given = labels.find(name);
      if (given != labels.end() && !given->second.empty()) observation.labels.emplace_back(*given);
    }
    series_.insert_or_assign({observation.name, observation.labels}, observation);
  }

  static void set_values(Observation& observation, const std::string& word) {
    const size_t dots = word.find("..");
    const double first = parse_real(word.substr(0, dots)).value();
    const double last = dots == word.npos ? first : parse_real(word.substr(dots + 2)).value();
    observation.first = first;
    observation.last = last;
    if (observation.is_counter()) {
      observation.resets = last < first ? 1 : 0;
      observation.rise = last < first ? last : last - first;
    } else {
      observation.least = std::min(first, last);
      observation.most = std::max(first, last);
      observation.changes = first != last ? 1 : 0;
    }
  }

  Evidence evidence_{.node = "gpu-1", .window = 60s};
  std::map<std::pair<std::string, diagnose::Labels>, Observation> series_;
  std::vector<std::string> adapters_;
  LabelMap netdevs_;
};

}  // namespace

Evidence evidence_from(std::string_view lines) {
  Builder builder;
  for (const std::string_view line : split(lines, '\n')) builder.read(line);
  return builder.finish();
}

diagnose::Verdict verdict_on(std::string_view lines, diagnose::Expectations expected) {
  for (const std::string_view line : split(lines, '\n')) {
    const Words words = words_of(line);
    if (words.front() != "set") continue;
    const auto options = cli::all_options();
    const auto option = std::ranges::find(options, words.at(1), &Option::key);
    if (option == options.end() || !expected.settings.set(**option, words.at(2))) {
      throw std::invalid_argument(std::string(line));
    }
  }
  return diagnose::judge(evidence_from(lines), expected);
}

std::string summary_of(const diagnose::Verdict& verdict) {
  Words lines;
  for (const diagnose::Finding& finding : verdict.findings) {
    lines.emplace_back(trim(
        fmt::format("{} {} {}", name_of(finding.severity), finding.check, name_of(finding.place))));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace fabricscope::test
