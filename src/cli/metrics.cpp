#include "core/metrics.hpp"

#include <fmt/format.h>

#include "cli/collection.hpp"
#include "cli/commands.hpp"
#include "cli/configured.hpp"
#include "collectors/catalog.hpp"
#include "collectors/rdma/node_exporter.hpp"
#include "diagnose/checks/watch.hpp"
#include "diagnose/peaks.hpp"
#include "serve/page.hpp"
#include "sys/process.hpp"

namespace fabricscope::cli {
namespace {

struct MetricsFlags {
  bool open_metrics = false;
  bool reference = false;
};

std::string section(std::string_view title, std::string_view summary,
                    std::span<const Metric> metrics) {
  std::string text = fmt::format(
      "\n## {}\n\n{}\n\n| metric | type | labels | meaning |\n|---|---|---|---|\n", title, summary);
  for (const Metric& metric : metrics) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", metric.name, name_of(metric.type),
                        fmt::join(metric.labels, ", "), metric.help);
  }
  return text;
}

Result<void> metrics(const ConfigSources& config, const MetricsFlags& flags) {
  Collection collection(TRY(sys::Bell::open()), log_announcement, kPatience);
  TRY(collection.configure(TRY(load_settings(config))));
  const auto format = flags.open_metrics ? serve::Format::open_metrics : serve::Format::prometheus;
  return sys::write_to_stdout(serve::render_page(*collection.await_first_pass(), format));
}

Result<void> metric_reference() {
  std::string text =
      "# Metrics\n\n"
      "Made by `fabricscope metrics --reference`. What could not be read has no series, and a "
      "label\n"
      "with no value is left out.\n";
  for (const CollectorType* type : catalog())
    text += section(type->name, type->summary, type->metrics);
  const CollectorType& checks = diagnose::kChecksType;
  text += section(checks.name, checks.summary, checks.metrics);
  text += section("Peaks",
                  "The highest rate of one interval within `recorder.peak_window`, on physical "
                  "functions. Only `run` has them.",
                  diagnose::kPeakMetrics);
  text += section("The daemon", "What it says of itself.", own::kMetrics);
  text +=
      section("node_exporter's names",
              "Added by `--compat node_exporter`. The meaning is the file, below a port's folder.",
              rdma::node_exporter::kMetrics);
  return sys::write_to_stdout(text);
}

}  // namespace

Command metrics_command() {
  const auto flags = std::make_shared<MetricsFlags>();
  return configured_command(
      "metrics", "Make one pass and print its metrics", Listens::no,
      {
          {"--openmetrics", &flags->open_metrics, "", "Print OpenMetrics"},
          {"--reference", &flags->reference, "", "Describe every metric instead, in Markdown"},
      },
      [flags](const ConfigSources& config) {
        return flags->reference ? metric_reference() : metrics(config, *flags);
      });
}

}  // namespace fabricscope::cli
