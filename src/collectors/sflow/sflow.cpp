#include "collectors/sflow/sflow.hpp"

#include <thread>

#include "collectors/sflow/ledger.hpp"
#include "collectors/sflow/receiver.hpp"
#include "sys/capabilities.hpp"
#include "sys/log.hpp"
#include "sys/socket.hpp"

namespace fabricscope::sflow {
namespace {

// After this many reads the worker gets its turn, so that no flood keeps a pass from being made.
constexpr int kMostReads = 64;
// Waking costs more than a datagram does, so the next ones are left to gather for this long.
constexpr Duration kGather = 2ms;
// A queue of this size holds five times what 50,000 datagrams a second bring meanwhile.
constexpr size_t kRoomToGather = 1 << 20;

class Listener : public Collector {
 public:
  explicit Listener(std::string endpoint) : endpoint_(std::move(endpoint)) {}

  Result<void> collect(const Context& context, Batch& batch) override {
    if (!receiver_) TRY(start());
    ledger_.configure(context.settings);
    drain(context.clock);
    add_overruns(batch);
    ledger_.emit(context.clock.now(), batch);
    return {};
  }

  int descriptor() const override { return receiver_ ? receiver_->socket().get() : -1; }

  void wake(const Context& context) override {
    if (drain(context.clock) && receiver_->queue_bytes() >= kRoomToGather) {
      std::this_thread::sleep_for(kGather);
    }
  }

 private:
  // No datagram is read by a thread that still has a capability.
  Result<void> start() {
    Receiver opened = TRY(Receiver::open(endpoint_));
    TRY(sys::drop_thread_capabilities());
    receiver_ = std::move(opened);
    sys::log(sys::Severity::info,
             fmt::format("sflow: listening on {}", sys::local_endpoint(receiver_->socket())));
    return {};
  }

  // Whether nothing is left.
  bool drain(const Clock& clock) {
    const Instant now = clock.now();
    const WallTime wall = clock.wall();
    for (int reads = 0; reads < kMostReads; ++reads) {
      const auto received = receiver_->receive();
      for (const auto& [sender, bytes] : received) ledger_.take(sender, bytes, now, wall);
      if (received.size() < Receiver::kAtOnce) return true;
    }
    return false;
  }

  void add_overruns(Batch& batch) {
    const uint64_t before = std::exchange(overruns_, receiver_->overruns());
    batch.add(metric("fabric_sflow_overrun_datagrams_total"), {}, overruns_);
    if (overruns_ == before) return;
    const bool is_small = receiver_->queue_bytes() < Receiver::kWantedQueueBytes;
    batch.report(failure(Cause::limit, "datagrams overran the socket's queue of {} KiB; {}",
                         receiver_->queue_bytes() >> 10,
                         is_small ? fmt::format("raise net.core.rmem_max to {} or grant "
                                                "CAP_NET_ADMIN, and restart",
                                                Receiver::kWantedQueueBytes / 2)
                                  : "have the switches sample less, or give it more CPU"));
  }

  std::string endpoint_;
  std::optional<Receiver> receiver_;
  Ledger ledger_{Settings()};
  uint64_t overruns_ = 0;
};

class Unconfigured : public Collector {
  Result<void> collect(const Context& /*context*/, Batch& /*batch*/) override {
    return failure(Cause::missing, "it has no address to listen on; give --sflow-listen :{}",
                   kUsualPort);
  }
};

// Another address is another source, whose new thread has the capabilities to size its queue.
std::vector<Source> sources(const Context& context) {
  const std::string endpoint = context.settings.get(kListen);
  if (endpoint.empty()) return one_source<Unconfigured>(context);
  return {{endpoint, "node", [endpoint] { return std::make_unique<Listener>(endpoint); }}};
}

constexpr const Option* kOptions[] = {&kListen,      &kAllow,    &kSwitchAliases, &kPortAliases,
                                      &kMaxSwitches, &kMaxPorts, &kMaxFlows,      &kExpiry};

}  // namespace

Result<void> check_listen(std::string_view text) {
  if (text.empty() || sys::parse_endpoint(text)) return {};
  return failure(Cause::malformed,
                 R"("{0}" is not an address such as :{1}, 10.0.0.1:{1} or [::1]:{1})", text,
                 kUsualPort);
}

const CollectorType kType{"sflow",  "Drops, counters and RoCE traffic of switches, from sFlow",
                          false,    kMetrics,
                          kOptions, sources};

}  // namespace fabricscope::sflow
