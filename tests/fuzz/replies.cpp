// Each client, with the input in its server's place: this file defines http::exchange(), so the
// linker passes over the real one and no connection is made.
#include <mutex>

#include "cli/commands.hpp"
#include "clients/kubernetes_config_map.hpp"
#include "clients/kubernetes_node.hpp"
#include "clients/kubernetes_pods.hpp"
#include "replies_properties.hpp"
#include "topology/discover.hpp"
#include "topology/label/health.hpp"
#include "topology/label/verdict.hpp"
#include "topology_properties.hpp"

namespace fabricscope::fuzz {
namespace {

// The bodies that are still to be sent, with a NUL between them. One that starts with "!" is a
// refusal's.
std::string_view bodies;

// `drops` asks several daemons at once.
std::string_view next_body() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const auto [body, rest] = halves_of(bodies);
  bodies = rest;
  return body;
}

constexpr const char* kServer = "https://127.0.0.1:1";

Settings cluster() {
  Settings settings;
  *settings.set(kubernetes::kServer, kServer);
  return settings;
}

// A list, and then a watch.
bool check_pods(std::string_view /*bodies*/) {
  const kubernetes::PodWatch watch(cluster(), "gpu01");
  watch.await_list(1h);
  const auto pod = watch.find("u1");
  demand(!pod || (pod->name.size() <= 253 && pod->workload.size() <= 2 * 253 + 1),
         "a Pod's names are bounded");
  return pod.has_value();
}

// Its labels and annotations go on to the sidecar, which keeps its memory in them.
bool check_node(std::string_view /*bodies*/) {
  using namespace topology::label;
  kubernetes::NodeClient client(cluster(), "gpu01");
  const auto node = client.read(kubernetes::NodeClient::From::cache);
  is_taken(client.read_condition(kConditionType));
  const auto rails = hear_rails({kServer});
  if (!is_taken(node) || !is_taken(rails)) return false;
  static const Keys kKeys = *choose_keys(preset_names().front());
  for (const Tree& tree : kTrees) {
    for (const auto& [key, value] :
         judge({tree, kKeys, 0}, *rails, *node).value_or({}).wanted.labels) {
      demand(!value || topology::is_domain_name(*value), "only a domain becomes a label");
    }
  }
  return true;
}

bool check_config_map(std::string_view reply) {
  const auto bytes = kubernetes::ConfigMapEntry(cluster(), {"fabricscope", "map"}, "map").read();
  demand(!bytes || bytes->size() <= reply.size(), "a value is from the reply");
  return is_taken(bytes);
}

bool check_health(std::string_view /*bodies*/) {
  const auto [status, reason, message] = topology::label::ask_health({kServer});
  demand(status == "True" || status == "False" || status == "Unknown", "a condition has a status");
  demand(is_utf8(message), "a condition can be written as JSON");
  return reason != "NoVerdict";
}

bool check_discovery(std::string_view input) {
  const auto fabric = topology::discover({kServer}, "");
  // Prometheus takes no label that is not UTF-8, and a map would not keep one as it is.
  if (fabric && is_utf8(input)) check_wiring(*fabric);
  return is_taken(fabric);
}

// A whole command, up to what it prints.
bool run_against_server(const cli::Command& command, std::initializer_list<const char*> flags) {
  for (const char* name : flags) {
    const cli::Flag& flag = *std::ranges::find(command.flags, name, &cli::Flag::name);
    if (const auto* given = std::get_if<bool*>(&flag.target)) {
      **given = true;
    } else {
      demand(static_cast<bool>(cli::assign(flag, kServer)), "the flag takes a URL");
    }
  }
  return is_taken(command.run().code);
}

bool check_top(std::string_view /*bodies*/) {
  return run_against_server(cli::top_command(), {"--url"});
}

// The daemon's drops, Prometheus's addresses, and then other daemons' queue pairs.
bool check_drops(std::string_view /*bodies*/) {
  return run_against_server(cli::drops_command(), {"--url", "--prometheus"});
}

bool check_verdict(std::string_view /*bodies*/) {
  return run_against_server(cli::check_command(), {"--url", "--daemon-verdict", "--verbose"});
}

}  // namespace
}  // namespace fabricscope::fuzz

namespace fabricscope::http {

Result<void> exchange(const Url& /*url*/, const Credentials& /*credentials*/,
                      const Request& /*request*/, const Handlers& handlers) {
  const std::string_view body = fuzz::next_body();
  if (body.starts_with('!')) return handlers.refusal(400, std::string(body.substr(1)));
  TRY(handlers.receive({}));
  return fuzz::feed_in_pieces(body, 100, handlers.receive);
}

}  // namespace fabricscope::http

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace fabricscope::fuzz;
  if (size > 0) bodies = text_of({data + 1, size - 1});
  return run_one_of({{'c', check_config_map},
                     {'d', check_discovery},
                     {'h', check_health},
                     {'l', check_drops},
                     {'n', check_node},
                     {'p', check_pods},
                     {'q', check_prometheus},
                     {'t', check_top},
                     {'v', check_verdict}},
                    {data, size});
}
