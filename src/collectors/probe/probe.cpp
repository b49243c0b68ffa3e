#include "collectors/probe/probe.hpp"

#include "collectors/probe/mesh.hpp"
#include "collectors/probe/metrics.hpp"
#include "collectors/probe/surveyor.hpp"
#include "probe/responder.hpp"

namespace fabricscope::probe {
namespace {

class Answering : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    if (!responder_) {
      TRY(drop_privileges());
      responder_.emplace(TRY(Waiter::open()));
    }
    if (TRY(surveyor_.refresh(context))) {
      responder_->configure(surveyor_.rails(), context.settings,
                            static_cast<uint16_t>(context.settings.get(kUdpPort)));
    }
    for (const auto& [name, post] : responder_->posts()) {
      Surveyor::report(post.rail, post.problem, batch);
      if (post.station) add(post.rail, post.doorkeeper.tally(), batch);
    }
    return surveyor_.check_any();
  }

  int descriptor() const override { return responder_ ? responder_->descriptor() : -1; }

  void wake(const Context& context) override {
    if (responder_) responder_->serve(context.clock.now());
  }

 private:
  static void add(const Rail& rail, const Tally& tally, Batch& batch) {
    batch.add(metric("fabric_probe_answers_total"), {rail.device, rail.port}, tally.answered);
    for (size_t reason = 0; reason < kRefusalNames.size(); ++reason) {
      batch.add(metric("fabric_probe_refused_total"),
                {rail.device, rail.port, kRefusalNames[reason]}, tally.refused[reason]);
    }
  }

  Surveyor surveyor_;
  std::optional<Responder> responder_;
};

class Unconfigured : public Collector {
  Result<void> collect(const Context& /*context*/, Batch& /*batch*/) override {
    return failure(Cause::missing, "it has nobody to probe or to answer; set {} or {}", kPeers.key,
                   kAllow.key);
  }
};

// A thread each, so that this node's probing does not add to its peers' round trips.
std::vector<Source> sources(const Context& context) {
  if (!is_asked_for(context.settings)) return one_source<Unconfigured>(context);
  std::vector<Source> wanted;
  if (!context.settings.get(kPeers).empty()) wanted.push_back({"mesh", "mesh", make_mesh});
  if (!context.settings.get(kAllow).empty()) {
    wanted.push_back({"responder", "responder", [] { return std::make_unique<Answering>(); }});
  }
  return wanted;
}

}  // namespace

bool is_asked_for(const Settings& settings) {
  return !settings.get(kPeers).empty() || !settings.get(kAllow).empty();
}

const CollectorType kType{
    "probe",  "Loss, round trips and path MTU to peers, from real RDMA traffic",
    false,    kMetrics,
    kOptions, sources};

}  // namespace fabricscope::probe
