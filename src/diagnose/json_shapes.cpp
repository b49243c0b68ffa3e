#include "diagnose/json_shapes.hpp"

namespace fabricscope::diagnose {

JsonTree json_of(std::span<const Error> problems) {
  JsonTree list = JsonTree::array();
  for (const Error& problem : problems) {
    list.push_back({{"reason", name_of(problem.cause)}, {"message", problem.message}});
  }
  return list;
}

JsonTree json_of(const SourceReport& source) {
  return {{"collector", source.collector},
          {"source", or_null(source.source)},
          {"state", name_of(source.state)},
          {"problems", json_of(source.problems)}};
}

JsonTree json_of(const Finding& finding) {
  return {
      {"check", finding.check},
      {"severity", name_of(finding.severity)},
      {"scope", name_of(finding.scope)},
      {"node", or_null(finding.node)},
      {"gpu", or_null(finding.gpu)},
      {"device", or_null(finding.place.device)},
      {"port", or_null(finding.place.port)},
      {"netdev", or_null(finding.place.netdev)},
      {"switch", or_null(finding.cable.switch_name)},
      {"switch_port", or_null(finding.cable.switch_port)},
      {"module_serial", or_null(finding.cable.module_serial)},
      {"cable_label", or_null(finding.cable.label)},
      {"owners", finding.owners},
      {"evidence", finding.evidence},
      {"next", finding.next},
      {"symptoms", finding.symptoms},
  };
}

}  // namespace fabricscope::diagnose
