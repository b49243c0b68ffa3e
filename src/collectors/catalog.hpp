// Every collector, and which of them are on.
#pragma once

#include <span>

#include "fabricscope/collector.hpp"

namespace fabricscope {

std::span<const CollectorType* const> catalog();

Result<void> check_collector_name(std::string_view name);

// Names, "default" for those that are on unless told otherwise, and "-name" to leave one out.
inline constexpr Setting<TextList> kCollectors{
    "collectors", "default", {.check = check_collector_name}};

bool is_on(const CollectorType& type, const Settings& settings);

}  // namespace fabricscope
