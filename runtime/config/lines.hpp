#pragma once

#include "runtime/config/setting.hpp"

namespace pipeline_runtime {

/// A list of texts as it is, or the lines of the file that the setting names as such a list.
Setting read_lines(const Setting& setting, const std::string& folder);

}  // namespace pipeline_runtime
