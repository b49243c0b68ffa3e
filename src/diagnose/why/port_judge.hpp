// What the rules about one of the job's own ports have in common.
#pragma once

#include <algorithm>

#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {

class PortJudge {
 public:
  PortJudge(const Case& known, const Part& port, Suspicions& found)
      : known_(known),
        port_(port),
        far_(known.far_end(port)),
        loss_(known.loss_at(port)),
        found_(found) {}

 protected:
  Suspicion& add(Fault fault, Harm harm, const Series& series, std::string summary,
                 std::string next, double onset) {
    Suspicion suspicion{
        {fault, known_.site_of(port_, series["netdev"]), std::move(summary), std::move(next)}};
    suspicion.depth = fault == Fault::link   ? Depth::link
                      : fault == Fault::pcie ? Depth::pcie
                                             : Depth::setting;
    suspicion.harm = harm;
    suspicion.onset = onset;
    suspicion.is_new = known_.is_new(onset);
    return found_.emplace_back(std::move(suspicion));
  }

  // What the job's other ports of this name have, or else all its others.
  std::optional<double> usual(std::string_view signal) const {
    std::vector<double> rail;
    std::vector<double> all;
    for (const Part& peer : known_.history.ports) {
      const Course theirs = peer.course(signal);
      if (&peer == &port_ || !known_.is_ours(peer) || !theirs) continue;
      all.push_back(theirs.now);
      if (peer.address.second == port_.address.second) rail.push_back(theirs.now);
    }
    // A node's adapters need not be alike, and the daemon knows better which should be.
    if (known_.job.is_node() || all.size() < 2) return std::nullopt;
    return median(rail.size() >= 2 ? rail : all);
  }

  // "since 14:05:15", and whether it has passed.
  std::string spell(const Course& course, double onset) const {
    return known_.since(onset) + (course.odd == course.last ? "" : ", for a time");
  }

  void add_loss(Suspicion& suspicion) const {
    if (loss_) suspicion.evidence.push_back(known_.tell(loss_));
  }

  const Case& known_;
  const Part& port_;
  const Part* far_;
  Rise loss_;

 private:
  Suspicions& found_;
};

}  // namespace fabricscope::diagnose::why
