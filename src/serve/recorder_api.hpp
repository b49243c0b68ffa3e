// /api/v1/history, evidence and checks. An error that is `malformed` is the client's.
#pragma once

#include "core/registry.hpp"
#include "serve/api.hpp"

namespace fabricscope::serve {

Result<std::string> render_history(const Registry& registry, const Query& query);
Result<std::string> render_evidence(const Registry& registry, const Query& query);
Result<std::string> render_checks(const Registry& registry, const Query& query);

}  // namespace fabricscope::serve
