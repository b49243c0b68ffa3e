// Whose a series is, whatever its source calls the labels.
#pragma once

#include <utility>

#include "diagnose/why/subject.hpp"

namespace fabricscope::diagnose::why {

// A node and its device or GPU, or a switch and its port.
using Address = std::pair<std::string, std::string>;

// The labels of a source's series, under the daemon's names and without those of the scrape.
Labels own_labels(const Source& source, const Labels& theirs);
Address address_of(Level level, const Labels& labels);

// Selects a source's series of these nodes, and for a rank's of this job.
Matchers on_nodes(const Source& source, const Names& nodes, const Owner& owner);

}  // namespace fabricscope::diagnose::why
