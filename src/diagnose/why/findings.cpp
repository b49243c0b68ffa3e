// The daemon's own verdicts. It sees what has no series, such as the cabling sheet, and knows each
// module's limits.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/checks/table.hpp"
#include "diagnose/why/case.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::diagnose::why {
namespace {

struct Meaning {
  std::string_view checks;  // names before groups, since the first row that fits is taken
  Fault fault;
  Depth depth;
  Harm harm;  // where the raw series do not say
  std::string_view summary;
};

constexpr Meaning kMeanings[] = {
    {"fec_mode", Fault::setting, Depth::behind_link, Harm::possible, "its FEC mode does not fit"},
    {"subnet_manager", Fault::setting, Depth::behind_link, Harm::certain,
     "no subnet manager has set it up"},
    {"device_gone", Fault::pcie, Depth::behind_link, Harm::certain, "the adapter is gone"},
    {"adapter_health adapter_hung", Fault::pcie, Depth::pcie, Harm::possible,
     "the adapter has failed"},
    {"adapter_temperature", Fault::pcie, Depth::pcie, Harm::none, "the adapter is hot"},
    {"adapter_errors pcie_errors", Fault::pcie, Depth::pcie, Harm::none,
     "the adapter or its PCIe link has errors"},
    {"pcie_link", Fault::pcie, Depth::pcie, Harm::none, "its PCIe link has trained down"},
    {"link_down missing_port", Fault::link, Depth::link, Harm::certain, "the link is down"},
    {"link_flap", Fault::link, Depth::link, Harm::possible, "the link went down and came back"},
    {"link_speed link_width odd_speed", Fault::link, Depth::link, Harm::possible,
     "the link runs below its speed"},
    {"lane_power odd_lane", Fault::link, Depth::link, Harm::none, "a lane's signal is weak"},
    {"module_fault module_temperature module_voltage", Fault::link, Depth::link, Harm::none,
     "the module is outside its limits"},
    {"saturated_counter", Fault::link, Depth::hint, Harm::none,
     "an error counter is stuck, and hides new errors"},
    {"icrc_errors", Fault::link, Depth::loss, Harm::none,
     "packets arrive damaged from further away"},
    {"link odd_error_rate", Fault::link, Depth::link, Harm::none, "the link has errors"},
    {"swapped_cables miswired", Fault::setting, Depth::behind_link, Harm::possible,
     "the cable is not where the sheet has it"},
    {"wrong_module wrong_firmware odd_firmware numa", Fault::setting, Depth::hint, Harm::none,
     "it is not built like its peers"},
    {"mtu_mismatch odd_mtu", Fault::setting, Depth::setting, Harm::possible,
     "its MTU does not fit"},
    {"probe_mtu_black_hole", Fault::setting, Depth::setting, Harm::possible,
     "large packets vanish on the way"},
    {"vlan_mismatch", Fault::setting, Depth::setting, Harm::possible,
     "its VLAN is not the switch's"},
    {"pfc_mismatch", Fault::setting, Depth::setting, Harm::possible,
     "PFC is not set as at the switch"},
    {"missing_gid gid_index", Fault::setting, Depth::setting, Harm::possible,
     "its GID is missing or misplaced"},
    {"settings", Fault::setting, Depth::setting, Harm::possible, "a setting is wrong"},
    {"probe_unreachable", Fault::link, Depth::switch_drops, Harm::possible,
     "its peers do not answer"},
    {"probe_path_loss probe_loss", Fault::link, Depth::loss, Harm::possible,
     "probes are lost on this rail"},
    {"kernel_drops retransmits retries_exceeded", Fault::link, Depth::loss, Harm::none,
     "packets are lost on the way to or from this port"},
    {"pause_storm", Fault::pause_storm, Depth::paused, Harm::none,
     "the port is paused for most of the time"},
    {"pause_sent", Fault::pause_storm, Depth::congestion, Harm::none,
     "this adapter pauses its switch"},
    {"congestion", Fault::congestion, Depth::congestion, Harm::none,
     "more arrives than is taken in"},
    {"gpu_lost", Fault::gpu, Depth::gpu, Harm::certain, "it is lost"},
    {"gpu_hung gpu_nvswitch gpu_nvlink_down", Fault::gpu, Depth::gpu, Harm::possible,
     "the GPU's driver or its NVLinks have failed"},
    {"gpu", Fault::gpu, Depth::gpu, Harm::none, "a GPU is sick"},
};

const Meaning* meaning_of(const std::string& name) {
  const Check* check = find_check(name);
  const std::string_view group = name.starts_with("gpu_") ? "gpu"
                                 : check != nullptr       ? check->group
                                                          : "";
  const auto* found = std::ranges::find_if(kMeanings, [&](const Meaning& meaning) {
    return std::ranges::any_of(split(meaning.checks, ' '), [&](std::string_view word) {
      return word == name || word == group;
    });
  });
  return found == std::end(kMeanings) ? nullptr : found;
}

Site site_of(const Case& known, const Part& port, const Series& finding, Fault fault) {
  if (fault != Fault::gpu) return known.site_of(port, finding["netdev"]);
  return {.node = port.address.first, .gpu = finding["gpu"]};
}

bool is_at(const Suspicion& suspicion, const Site& site) {
  return suspicion.site.node == site.node && suspicion.site.device == site.device &&
         (site.gpu.empty() || suspicion.site.gpu == site.gpu);
}

void weigh(const Case& known, const Part& port, const Series& finding, Suspicions& found) {
  const Meaning* meaning = meaning_of(finding["check"]);
  const Presence held = presence_of(finding, known.period(), known.history.interval);
  if (meaning == nullptr || held.share == 0) return;
  const Site site = site_of(known, port, finding, meaning->fault);
  if (meaning->fault == Fault::gpu ? !known.job.has_gpu(site.node, site.gpu) : !known.is_ours(port))
    return;
  const Step step = known.tell(
      course_of(finding, known.period()),
      fmt::format("The daemon found {} ({}) {}{}", finding["check"], finding["severity"],
                  known.since(held.onset),
                  held.is_over ? ", until " + clock_text(finding.points.back().time) : ""));
  // It is a suspicion by itself too, since it may be new where the series show nothing new.
  Suspicion own{
      {meaning->fault,
       site,
       std::string(meaning->summary),
       fmt::format("`fabricscope check` on {} has the details, and what to do.", site.node),
       {step},
       finding["check"]},
      meaning->depth,
      meaning->harm,
      !held.is_old,
      held.onset,
      0,
      held.is_over};
  for (Suspicion& other : found) {
    if (other.fault != meaning->fault || !is_at(other, site) || !other.check.empty()) continue;
    other.check = finding["check"];
    other.is_over = held.is_over;
    other.evidence.push_back(step);
  }
  found.push_back(std::move(own));
}

}  // namespace

void finding_rules(const Case& known, Suspicions& found) {
  for (const Part& port : known.history.ports) {
    // The one that stands and began last comes first, and so is the one that agrees.
    std::vector<const Series*> findings = port.all("finding");
    std::ranges::sort(findings, {}, [&](const Series* finding) {
      const Presence held = presence_of(*finding, known.period(), known.history.interval);
      return std::tuple(held.is_over, held.onset < known.period().start,
                        find_check((*finding)["check"]), finding);
    });
    for (const Series* finding : findings) weigh(known, port, *finding, found);
  }
}

}  // namespace fabricscope::diagnose::why
