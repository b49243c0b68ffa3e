// From a slow job to its cause, out of what Prometheus has. docs/why.md has the reasoning.
#pragma once

#include "diagnose/why/subject.hpp"

namespace fabricscope::diagnose::why {

enum class Fault { link, congestion, pause_storm, switch_drops, pcie, setting, gpu };

struct Step {
  std::string step;
  std::string text;
  std::string query{};
};

// What is not known is empty.
struct Site {
  std::string node{};
  std::string device{};
  std::string port{};
  std::string netdev{};
  std::string switch_name{};
  std::string switch_port{};
  std::string module_serial{};
  std::string gpu{};

  std::string name() const;  // "gpu07 mlx5_3/1 (rail3)", "gpu07 GPU 2" or "leaf1 Ethernet8"
  std::string far_end() const;
};

struct Explanation {
  Fault fault = Fault::link;
  Site site;
  std::string summary;
  std::string next;
  std::vector<Step> evidence{};
  std::string check{};  // the daemon's finding that agrees
  std::vector<Owner> culprits{};
  std::vector<Owner> other_jobs{};
};

struct Report {
  std::string subject;
  Period period;
  std::vector<Explanation> causes;  // the likeliest first
  bool is_clean = false;
  std::string summary;
  std::vector<Step> chain;
  std::vector<std::string> noticed;  // odd, and not the cause
  std::vector<std::string> no_data;
  std::vector<std::string> warnings;
  size_t queries = 0;

  std::string_view cause() const;
};

struct Question {
  Subject subject;
  std::string at;
  std::string since;
  Sources sources;
};

std::string_view name_of(Fault fault);

Result<Report> explain(const prometheus_client::Server& server, const Question& question);

}  // namespace fabricscope::diagnose::why
