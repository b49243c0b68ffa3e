// What one network's labels should be. It is a pure function of the evidence and the Node.
#pragma once

#include <string>

#include "clients/kubernetes_node.hpp"
#include "topology/label/evidence.hpp"
#include "topology/label/keys.hpp"

namespace fabricscope::topology::label {

struct Subject {
  const Tree& tree;
  const Keys& keys;
  uint64_t rails;  // how many must hear a switch; 0 means all that the daemon watches
};

struct Verdict {
  kubernetes::NodePatch wanted;  // whole, with what is so already
  std::string oddity;            // for the operator, where a rail was outvoted
};

// An error says why the labels must stay as they are.
Result<Verdict> judge(const Subject& subject, const Evidence& evidence,
                      const kubernetes::Node& node);

// Takes away all that judge() can write.
kubernetes::NodePatch removal(const Subject& subject);

}  // namespace fabricscope::topology::label
