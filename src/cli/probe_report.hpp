// What `probe` prints.
#pragma once

#include "diagnose/probe/run.hpp"
#include "probe/responder.hpp"

namespace fabricscope::cli {

std::string probe_text(const probe::Run& run, bool colour);
std::string probe_json(const probe::Run& run);

std::string responder_text(const probe::Responder& responder, bool colour);
std::string responder_json(const probe::Responder& responder);

}  // namespace fabricscope::cli
