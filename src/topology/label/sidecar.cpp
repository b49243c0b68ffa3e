#include "topology/label/sidecar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "sys/log.hpp"
#include "sys/process.hpp"
#include "sys/program_pages.hpp"
#include "topology/label/condition.hpp"
#include "topology/label/verdict.hpp"
#include "topology/label/waits.hpp"

namespace fabricscope::topology::label {
namespace {

using kubernetes::Node;
using kubernetes::NodePatch;
using sys::Severity;
using From = kubernetes::NodeClient::From;

constexpr int kTriesOfACommand = 5;

Instant now() {
  return std::chrono::steady_clock::now();
}

// Those that have a key.
std::vector<Subject> subjects_of(const Options& options) {
  std::vector<Subject> subjects;
  for (const Tree& tree : kTrees) {
    const auto has_key = [&](const Level& level) { return options.keys.contains(level.name); };
    if (std::ranges::none_of(tree.levels, has_key)) continue;
    const auto rails = options.rails.find(tree.network);
    subjects.push_back({tree, options.keys, rails == options.rails.end() ? 0 : rails->second});
  }
  return subjects;
}

// As kubectl takes them: KEY=VALUE sets, and KEY- removes.
std::string spell(const NodePatch::Changes& changes, std::string_view separator = " ") {
  std::vector<std::string> words;
  for (const auto& [key, value] : changes) words.push_back(key + (value ? "=" + *value : "-"));
  return fmt::to_string(fmt::join(words, separator));
}

std::string spell(const NodePatch& patch) {
  return patch.labels.empty() ? "the annotation " + spell(patch.annotations) : spell(patch.labels);
}

std::string source_of(const Evidence& evidence, const Options& options) {
  if (std::holds_alternative<Placement>(evidence)) return "going by the map " + options.map_path;
  return fmt::format("there is no map{}{}; going by what the node's own rails hear",
                     options.map_path.empty() ? "" : " at ", options.map_path);
}

std::string holding(const Error& doubt) {
  return doubt.message + "; the labels stay as they are";
}

// The Node as it was last seen, and the way to change it.
class Target {
 public:
  explicit Target(const Options& options)
      : options_(options), api_(options.cluster, options.node) {}

  bool is_known() const { return is_known_; }
  const Node& seen() const { return seen_; }

  Result<void> read(From from) {
    seen_ = kubernetes::has_server(options_.cluster) ? TRY(api_.read(from)) : Node();
    pretended_.apply_to(seen_);
    is_known_ = true;
    return {};
  }

  Result<void> write(const NodePatch& changes) {
    if (options_.dry_run) return pretend(changes);
    seen_ = TRY(api_.patch(seen_, changes));
    sys::log(Severity::info, fmt::format("Node {}: wrote {}", options_.node, spell(changes)));
    return {};
  }

  bool may_work_soon() const { return kubernetes::is_passing(api_.last_refusal()); }

  // Says what failed, and returns how long to wait.
  Duration back_off(const Error& error, int failures) const {
    return wait_after_failure(error, api_.last_refusal(), failures, options_.resync);
  }

 private:
  Result<void> pretend(const NodePatch& changes) {
    changes.apply_to(seen_);
    pretended_.add(changes);
    sys::log(Severity::info, fmt::format("Node {}: would write {}", options_.node, spell(changes)));
    return changes.labels.empty() ? Result<void>()
                                  : sys::write_to_stdout(spell(changes.labels, "\n") + "\n");
  }

  const Options& options_;
  kubernetes::NodeClient api_;
  Node seen_;
  bool is_known_ = false;
  NodePatch pretended_;  // a dry run goes on as if it had written, or it would not vote alike
};

// A line of the log that is not repeated while it stays true.
class Remark {
 public:
  void say(Severity severity, const std::string& text) {
    if (text != std::exchange(said_, text) && !text.empty()) sys::log(severity, text);
  }

 private:
  std::string said_;
};

// One network's wish for a change, and how long that has lasted.
class Watch {
 public:
  Watch(Subject subject, const Options& options) : subject_(subject), options_(options) {}

  NodePatch due(const Evidence& evidence, const Node& node, Instant looked) {
    const Result<Verdict> verdict = judge(subject_, evidence, node);
    if (!verdict) {
      interrupt();
      state_.say(Severity::warning, holding(verdict.error()));
      return {};
    }
    oddity_.say(Severity::warning, verdict->oddity);
    NodePatch changes = verdict->wanted.missing_from(node);
    if (changes != std::exchange(pending_, changes)) since_ = looked;
    state_.say(Severity::info, fmt::format("{}: {}", subject_.tree.network, state_of(*verdict)));
    return looked - since_ >= options_.settle ? changes : NodePatch();
  }

  // What was not seen has not lasted.
  void interrupt() { pending_ = {}; }

 private:
  std::string state_of(const Verdict& verdict) const {
    if (!pending_.empty()) {
      return fmt::format("{} is due once it has lasted {:g}s", spell(pending_),
                         seconds(options_.settle));
    }
    const bool has_domain = std::ranges::any_of(
        verdict.wanted.labels, [](const auto& label) { return label.second.has_value(); });
    if (!has_domain) return "this node is not on that network";
    return options_.dry_run ? "the labels would be right" : "the labels are right";
  }

  Subject subject_;
  const Options& options_;
  NodePatch pending_;
  Instant since_;
  Remark state_;
  Remark oddity_;
};

class Sidecar {
 public:
  explicit Sidecar(const Options& options)
      : options_(options),
        witness_(options.node, options.map_path, options.daemon),
        target_(options) {
    for (const Subject& subject : subjects_of(options)) watches_.emplace_back(subject, options);
  }

  // Returns when the next turn is due. It goes on looking while the API server is away.
  Instant turn() {
    const Result<Evidence> evidence = witness_.look();
    const Instant looked = now();
    if (evidence) {
      source_.say(Severity::info, source_of(*evidence, options_));
    } else {
      source_.say(Severity::warning, holding(evidence.error()));
    }
    const bool has_changes = !due(evidence, looked).empty();
    if (looked >= read_at_ || (has_changes && failures_ == 0)) {
      note(reconcile(has_changes ? From::storage : From::cache, evidence, looked));
    }
    return std::min(looked + options_.interval, read_at_);
  }

 private:
  NodePatch due(const Result<Evidence>& evidence, Instant looked) {
    NodePatch changes;
    for (Watch& watch : watches_) {
      if (evidence && target_.is_known()) {
        changes.add(watch.due(*evidence, target_.seen(), looked));
      } else {
        watch.interrupt();
      }
    }
    return changes;
  }

  Result<void> reconcile(From from, const Result<Evidence>& evidence, Instant looked) {
    TRY(target_.read(from));
    const NodePatch changes = due(evidence, looked);
    if (changes.empty()) return {};
    TRY(target_.write(changes));
    due(evidence, looked);  // so that the same change, if it is undone, must last anew
    return {};
  }

  void note(const Result<void>& outcome) {
    if (!outcome) {
      read_at_ = now() + target_.back_off(outcome.error(), ++failures_);
      return;
    }
    if (std::exchange(failures_, 0) > 0) sys::log(Severity::info, "the API server answers again");
    read_at_ = now() + wait_after_success(options_.resync);
  }

  const Options& options_;
  Witness witness_;
  Target target_;
  std::vector<Watch> watches_;
  Remark source_;
  Instant read_at_;  // after a failure, not even a change is written sooner
  int failures_ = 0;
};

// Someone is waiting, so only what passes by itself is tried again.
Result<void> change_now(const Options& options,
                        const std::function<NodePatch(const Node&)>& wanted) {
  Target target(options);
  const auto attempt = [&]() -> Result<void> {
    TRY(target.read(From::storage));
    const NodePatch changes = wanted(target.seen()).missing_from(target.seen());
    if (!changes.empty()) return target.write(changes);
    sys::log(Severity::info, fmt::format("Node {}: nothing to change", options.node));
    return {};
  };
  for (int tries = 1;; ++tries) {
    Result<void> outcome = attempt();
    if (outcome || tries == kTriesOfACommand || !target.may_work_soon()) return outcome;
    std::this_thread::sleep_for(target.back_off(outcome.error(), tries));
  }
}

}  // namespace

void keep_labelled(const Options& options) {
  Sidecar sidecar(options);
  ConditionKeeper condition(options);
  const auto turn = [&] {
    const Instant next = sidecar.turn();
    if (options.condition) condition.turn();
    return next;
  };
  for (Instant next = now();; next = turn()) {
    // Most of what is resident is code that ran once, or that TLS needs every few minutes.
    sys::release_program_pages();
    std::this_thread::sleep_until(next);
  }
}

Result<void> label_once(const Options& options) {
  if (options.condition) TRY(ConditionKeeper(options).write_once());
  const Evidence evidence = TRY(Witness(options.node, options.map_path, options.daemon).look());
  sys::log(Severity::info, source_of(evidence, options));
  std::vector<std::string> doubts;
  TRY(change_now(options, [&](const Node& node) {
    doubts.clear();
    NodePatch wanted;
    for (const Subject& subject : subjects_of(options)) {
      const Result<Verdict> verdict = judge(subject, evidence, node);
      if (verdict) {
        wanted.add(verdict->wanted);
        if (!verdict->oddity.empty()) sys::log(Severity::warning, verdict->oddity);
      } else {
        doubts.push_back(verdict.error().message);
      }
    }
    if (wanted.empty() && doubts.empty()) sys::log(Severity::info, "this node has no rails");
    return wanted;
  }));
  if (doubts.empty()) return {};
  return failure(Cause::failed, "{}", fmt::join(doubts, "\n"));
}

Result<void> remove_labels(const Options& options) {
  if (options.condition) TRY(ConditionKeeper(options).remove());
  NodePatch wanted;
  for (const Subject& subject : subjects_of(options)) wanted.add(removal(subject));
  return change_now(options, [&](const Node&) { return wanted; });
}

}  // namespace fabricscope::topology::label
