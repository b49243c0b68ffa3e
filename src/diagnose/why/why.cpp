#include "diagnose/why/why.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnose/checks/words.hpp"
#include "diagnose/why/case.hpp"

namespace fabricscope::diagnose::why {
namespace {

constexpr size_t kMostCauses = 4;
constexpr size_t kMostNoticed = 6;
constexpr double kSkewSeconds = 5;

struct FaultNaming {
  std::string_view name;
  std::string_view title;
};

constexpr FaultNaming kFaults[] = {
    {"link", "A bad link"},
    {"congestion", "Congestion"},
    {"pause_storm", "A pause storm"},
    {"switch_drops", "Switch drops"},
    {"pcie", "A PCIe fault"},
    {"setting", "A wrong setting"},
    {"gpu", "A sick GPU"},
};

// By the first word of the daemon's metrics, or the preset's kind.
constexpr FaultNaming kLayers[] = {
    {"steps", "steps"},   {"nccl", "nccl"},     {"dcgm", "dcgm"},
    {"gpu", "gpu"},       {"pci", "pci"},       {"rdma", "rdma"},
    {"link", "link"},     {"optics", "optics"}, {"neighbor", "neighbors"},
    {"switch", "switch"},
};

bool is_cause(const Suspicion& suspicion, const Case& known, Pace pace) {
  // What was there before cannot have slowed the job now.
  if (!suspicion.is_new && pace == Pace::slower) return false;
  // Who asks about a node wants what the daemon finds there, unless it is both old and harmless.
  if (known.job.is_node() && !suspicion.check.empty())
    return suspicion.is_new || suspicion.harm != Harm::none;
  if (!suspicion.is_new) return suspicion.harm == Harm::certain;
  if (suspicion.harm == Harm::none)
    return known.job.is_node() && pace != Pace::steady && suspicion.depth >= Depth::setting;
  return suspicion.harm == Harm::certain || pace != Pace::steady;
}

// What is new before what is old, what hurts before what may not, and then causes before symptoms.
auto standing_of(const Suspicion& suspicion, const Case& known) {
  const bool is_of_the_period = suspicion.onset >= known.period().start;
  // A finding outlasts its fault by the daemon's window.
  const bool is_earlier = !is_of_the_period && suspicion.weight == 0;
  const bool is_leftover =
      known.job.is_node() ? is_earlier || suspicion.is_over : is_earlier && suspicion.is_over;
  // Bare loss is what any fault of the port would bring about.
  const bool hurts = suspicion.harm != Harm::none && suspicion.depth > Depth::loss;
  return std::tuple(suspicion.is_new, !is_leftover, !(is_leftover && suspicion.is_over), hurts,
                    suspicion.depth, suspicion.harm, suspicion.weight, is_of_the_period);
}

bool is_same(const Suspicion& a, const Suspicion& b) {
  return a.site.name() == b.site.name() ||
         (!a.site.device.empty() && a.site.node == b.site.node && a.site.device == b.site.device) ||
         (a.fault == Fault::gpu && b.fault == Fault::gpu && a.site.node == b.site.node &&
          b.site.gpu.empty());
}

// Loss, congestion and pauses all over follow from any fault of the network that lies deeper.
bool explains(const Suspicion& cause, const Suspicion& symptom) {
  return cause.harm != Harm::none && cause.fault != Fault::gpu && symptom.depth > Depth::hint &&
         ((symptom.depth <= Depth::switch_drops && cause.depth > symptom.depth) ||
          (symptom.depth == Depth::congestion && cause.depth == symptom.depth));
}

std::string sentence_of(const Suspicion& suspicion) {
  const Site& site = suspicion.site;
  std::string text(kFaults[static_cast<size_t>(suspicion.fault)].title);
  if (!site.name().empty()) text += " at " + site.name();
  if (!site.node.empty() && !site.far_end().empty()) text += ", to " + site.far_end();
  if (suspicion.fault == Fault::link && !site.module_serial.empty())
    text += ", module " + site.module_serial;
  return text + ": " + suspicion.summary;
}

Suspicions choose(Suspicions all, const Case& known, Pace pace, Report& report) {
  std::ranges::sort(all, [&](const Suspicion& a, const Suspicion& b) {
    return std::tuple(is_cause(b, known, pace), standing_of(b, known), a.site.name(), a.summary) <
           std::tuple(is_cause(a, known, pace), standing_of(a, known), b.site.name(), b.summary);
  });
  Suspicions causes;
  Names noticed;
  for (Suspicion& suspicion : all) {
    const auto same = std::ranges::find_if(
        causes, [&](const Suspicion& cause) { return is_same(cause, suspicion); });
    if (same != causes.end()) {
      if (!is_cause(suspicion, known, pace)) continue;
      if (same->check.empty()) same->check = suspicion.check;
      for (Step& step : suspicion.evidence) {
        if (std::ranges::count(same->evidence, step.query, &Step::query) == 0)
          same->evidence.push_back(std::move(step));
      }
    } else if (std::ranges::any_of(
                   causes, [&](const Suspicion& cause) { return explains(cause, suspicion); })) {
      continue;
    } else if (is_cause(suspicion, known, pace) && causes.size() < kMostCauses) {
      causes.push_back(std::move(suspicion));
    } else if (noticed.size() < kMostNoticed && noticed.insert(suspicion.site.name()).second) {
      const char* reason = is_cause(suspicion, known, pace) ? "a further cause"
                           : !suspicion.is_new              ? "as it was before"
                           : suspicion.harm == Harm::none   ? "with no sign of harm"
                                                            : "but the job is no slower";
      report.noticed.push_back(fmt::format(
          "{}: {}{}, {}", suspicion.site.name().empty() ? "The fabric" : suspicion.site.name(),
          suspicion.summary, suspicion.check.empty() ? "" : " (" + suspicion.check + ")", reason));
    }
  }
  return causes;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(static_cast<double>(count)), noun,
                     count == 1 ? "" : "s");
}

Step footprint_step(const Case& known) {
  Names switches;
  for (const auto& [adapter, far_end] : known.survey.cables) switches.insert(far_end.first);
  size_t gpus = 0;
  for (const auto& [node, names] : known.job.gpus) gpus += names.size();
  std::string text = known.job.is_node() ? known.job.title + " has "
                                         : fmt::format("{} had {} with ", known.job.title,
                                                       counted(known.job.nodes.size(), "node"));
  if (gpus > 0) text += counted(gpus, "GPU") + " and ";
  text += counted(known.survey.ports, "adapter");
  if (!switches.empty()) text += ", cabled to " + some_of(switches, 3);
  return {known.job.is_node() ? "node" : "job", text, known.job.query};
}

void add_chain(const Case& known, const Suspicion& cause, std::vector<Step>& chain) {
  const Site& site = cause.site;
  if (!site.name().empty())
    chain.push_back(
        {"suspect", fmt::format("{} has stood out {}", site.name(), known.since(cause.onset))});
  if (const Part* port = known.port_at({site.node, site.device});
      port != nullptr && !site.device.empty()) {
    const std::string range = known.period().whole_range();
    if (const Series* neighbor = port->latest("neighbor", site.netdev)) {
      chain.push_back({"cable", "Its cable leads to " + site.far_end(),
                       fmt::format("last_over_time({}{})", neighbor->selector, range)});
    }
    if (const Series* module = port->latest("module", site.netdev);
        module != nullptr && cause.fault == Fault::link) {
      chain.push_back({"module",
                       fmt::format("Its module is {} {}, serial {}", (*module)["vendor"],
                                   (*module)["part_number"], site.module_serial),
                       fmt::format("last_over_time({}{})", module->selector, range)});
    }
  }
  chain.insert(chain.end(), cause.evidence.begin(), cause.evidence.end());
}

// "Clean" takes counters that would have shown a fault, from every node.
void conclude_without_cause(const Case& known, Pace pace, bool has_gaps, Report& report) {
  const bool has_counters = std::ranges::any_of(known.history.ports, [&](const Part& port) {
    return known.is_ours(port) &&
           (port.rise("lost_inbound") || port.rise("lost_outbound") || port.rise("errors"));
  });
  const char* doubt = has_gaps                             ? "Prometheus did not answer in full"
                      : !known.survey.silent_nodes.empty() ? "not every node's ports have data"
                      : !has_counters
                          ? "the period has no two samples of the ports' loss or error counters"
                          : nullptr;
  report.is_clean = doubt == nullptr;
  if (!report.is_clean) {
    report.summary = fmt::format("Could not tell: no cause shows, but {}", doubt);
    return;
  }
  std::vector<std::string_view> layers;
  for (const auto& [layer, title] : std::span(kLayers).subspan(3)) {
    if (known.history.layers.contains(std::string(layer))) layers.push_back(title);
  }
  report.summary =
      fmt::format("The network is clean, in the layers that had data: {}", fmt::join(layers, ", "));
  if (pace == Pace::slower)
    report.summary += ". Look at the job itself: its input, storage, processors and code";
}

void warn(const Case& known, const Asker& asker, Report& report) {
  report.warnings = asker.gaps();
  report.warnings.insert(report.warnings.end(), known.survey.warnings.begin(),
                         known.survey.warnings.end());
  if (!known.survey.silent_nodes.empty()) {
    report.warnings.push_back(fmt::format("The ports of {} have no data at the end of the period",
                                          some_of(known.survey.silent_nodes)));
  }
  if (known.period().start - known.period().past < known.history.interval) {
    report.warnings.emplace_back(
        "There is no past to compare with, since the job or its data begins within the period");
  }
  for (const auto& [layer, title] : kLayers) {
    if (!known.history.layers.contains(std::string(layer))) report.no_data.emplace_back(title);
  }
}

}  // namespace

std::string_view name_of(Fault fault) {
  return kFaults[static_cast<size_t>(fault)].name;
}

std::string_view Report::cause() const {
  return !causes.empty() ? name_of(causes[0].fault) : is_clean ? "clean" : "unknown";
}

Result<Report> explain(const prometheus_client::Server& server, const Question& question) {
  Asker asker(server);
  const double asked = seconds(Clock().wall().time_since_epoch());
  const double now = TRY(asker.now());
  const double answered = seconds(Clock().wall().time_since_epoch());
  const Period period = TRY(period_of(question.at, question.since, std::floor(now)));
  asker.look_at(period.end);

  const Footprint job = TRY(find_footprint(asker, question.subject, period, question.sources));
  const Survey surveyed = TRY(survey(asker, job, period, question.sources));
  const History history = TRY(fetch_history(asker, job, period, surveyed, question.sources));
  const Case known{job, surveyed, history};

  Report report{.subject = job.title, .period = history.period, .chain = {footprint_step(known)}};
  const Pace pace = pace_of(known, report.chain);
  Suspicions found;
  for (const auto rules :
       {link_rules, host_rules, traffic_rules, switch_rules, gpu_rules, finding_rules})
    rules(known, found);
  Suspicions causes = choose(std::move(found), known, pace, report);

  const auto crowded = std::ranges::find_if(causes, [](const Suspicion& cause) {
    return cause.fault == Fault::congestion || cause.fault == Fault::switch_drops;
  });
  // A failure here costs the names and not the cause, and leaves a warning.
  if (crowded != causes.end()) std::ignore = find_culprits(asker, known, *crowded);
  for (Suspicion& cause : causes) {
    std::ignore = find_other_jobs(asker, known, cause);
    cause.summary = sentence_of(cause);
    report.causes.push_back(cause);
  }
  warn(known, asker, report);
  if (const double skew = now - std::clamp(now, asked, answered); std::abs(skew) > kSkewSeconds) {
    report.warnings.push_back(
        fmt::format("Clock skew: this machine is {:.0f} s {} Prometheus, whose times these are",
                    std::abs(skew), skew > 0 ? "behind" : "ahead of"));
  }
  if (causes.empty()) {
    conclude_without_cause(known, pace, !asker.gaps().empty(), report);
  } else {
    add_chain(known, causes[0], report.chain);
    report.summary = causes[0].summary;
  }
  report.chain.push_back({"cause", report.summary});
  report.queries = asker.count();
  return report;
}

}  // namespace fabricscope::diagnose::why
