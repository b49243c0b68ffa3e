#include "collectors/flows/flows.hpp"

#include "collectors/flows/metrics.hpp"
#include "collectors/flows/session.hpp"
#include "fabricscope/backoff.hpp"
#include "fabricscope/text.hpp"
#include "sys/process.hpp"

namespace fabricscope::flows {
namespace {

constexpr const char* kKernelTypes = "/sys/kernel/btf/vmlinux";

Result<std::unique_ptr<Session>> load_probes(const Settings& settings) {
  if (access(kKernelTypes, R_OK) < 0) {
    return failure(Cause::unsupported, "{}: {}; the kernel needs CONFIG_DEBUG_INFO_BTF",
                   kKernelTypes, system_failure(errno).message);
  }
  const Mechanism best = TRY(best_mechanism().within("cannot load a BPF program"));
  auto program = TRY(Program::load(settings.get(kMechanism) == "perf" ? Mechanism::perf : best,
                                   static_cast<uint32_t>(settings.get(kMaxQueuePairs))));
  Calibrator calibrator = TRY(Calibrator::start(*program));
  return std::make_unique<Session>(std::move(program), std::move(calibrator), settings);
}

Error with_cure(Error error) {
  if (error.cause != Cause::denied) return error;
  error.message +=
      "; it needs CAP_BPF, CAP_PERFMON, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and "
      "CAP_CHECKPOINT_RESTORE, and for perf uprobes CAP_SYS_ADMIN: install systemd/flows.conf, "
      "and before Linux 6.6 uncomment its last lines";
  return error;
}

class FlowsCollector : public Collector {
 public:
  Result<void> collect(const Context& context, Batch& batch) override {
    if (!session_) TRY(start(context));
    session_->collect(context, batch);
    return {};
  }

  int descriptor() const override { return session_ ? session_->descriptor() : -1; }
  void wake(const Context& /*context*/) override { session_->wake(); }

 private:
  Result<void> start(const Context& context) {
    if (!backoff_.due(context.clock.now())) return *backoff_.error();
    auto session = load_probes(context.settings);
    sys::return_free_memory();  // libbpf has read all the kernel's types
    if (!session) {
      backoff_.failed(with_cure(session.error()), context.clock.now(),
                      context.settings.get(kInterval));
      return *backoff_.error();
    }
    session_ = *std::move(session);
    return {};
  }

  Backoff backoff_;
  std::unique_ptr<Session> session_;
};

constexpr const Option* kOptions[] = {&kBudget,        &kCommands, &kMaxPeers,       &kMaxOwners,
                                      &kMaxQueuePairs, &kLinger,   &kSurveyInterval, &kMechanism};

}  // namespace

Result<double> parse_budget(std::string_view text) {
  const auto percent = text.ends_with('%') ? parse_real(text.substr(0, text.size() - 1)) : 0;
  if (percent >= 0.01 && percent <= 100) return *percent / 100;
  return failure(Cause::malformed, R"("{}" is not a share from 0.01% to 100%)", printable(text));
}

Result<void> check_budget(std::string_view text) {
  TRY(parse_budget(text));
  return {};
}

Result<void> check_mechanism(std::string_view text) {
  return check_choice(text, std::array<std::string_view, 2>{"auto", "perf"});
}

const CollectorType kType{"flows",  "RDMA traffic by owner, peer and operation, from eBPF probes",
                          false,    kMetrics,
                          kOptions, one_source<FlowsCollector>};

}  // namespace fabricscope::flows
