// What a file of rules is given, and where it leaves what it finds. To add one, declare its
// function here, and give it and its checks their rows in table.cpp.
#pragma once

#include "diagnose/checks/expectations.hpp"
#include "diagnose/checks/view.hpp"

namespace fabricscope::diagnose {

// Series that several files of rules read.
inline constexpr std::string_view kState = "fabric_rdma_port_state";
inline constexpr std::string_view kAddress = "fabric_link_address_info";

// A rule reports all that it sees. judge() drops what is to be skipped, folds symptoms into their
// causes and adds the cable and the owners.
struct Report {
  std::vector<Finding> findings;
  std::vector<Omission> not_checked;
  std::vector<Place> spare_ports;  // down on purpose, so that nothing about them is a fault
  std::vector<std::pair<Place, Cable>> cables;  // what the sheet adds to every finding at a link

  // What cannot be measured is a finding too, of Severity::unknown.
  void add(Finding finding) { findings.push_back(std::move(finding)); }
  // For what this hardware does not have. It leaves the status alone.
  void omit(Omission omission) { not_checked.push_back(std::move(omission)); }
};

// A pure function.
using Rules = void(const NodeView& node, const Expectations& expected, Report& report);

Rules source_rules;
Rules adapter_rules;
Rules link_rules;
Rules optics_rules;
Rules counter_rules;
Rules pause_rules;
Rules sibling_rules;
Rules neighbor_rules;
Rules address_rules;
Rules bus_rules;
Rules sheet_rules;  // after those of links and siblings, which it may overrule
Rules probe_rules;

}  // namespace fabricscope::diagnose
